#include "recourse/ilp/lp_format.hpp"

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "ilp/random_programs.hpp"
#include "support/catch.hpp"

#ifdef RECOURSE_HAS_GLPK
#include <glpk.h>
#endif

namespace lp_format_test {

using namespace recourse;
using namespace recourse::ilp;

TEST_CASE("LP format keeps names readable and numbers exact") {
  std::ostringstream out;
  write_lp(out, {{{"pay off", 0, 3, 0.1}, {"", -infinity, 2.5, -1e-20, false}},
                 {{"score", {{1, -2}, {0, 1}}, 1, 4}}});
  CHECK(out.str() ==
        "Minimize\n cost: + 0.1 x0_pay_off - 1e-20 x1\n"
        "Subject To\n c0_score_min: + 1 x0_pay_off - 2 x1 >= 1\n c0_score_max: + 1 x0_pay_off - 2 x1 <= 4\n"
        "Bounds\n 0 <= x0_pay_off <= 3\n -inf <= x1 <= 2.5\n"
        "General\n x0_pay_off\nEnd\n");
  CHECK_THROWS_AS(write_lp(out, {{{.cost = missing}}, {}}), Error);
}

#ifdef RECOURSE_HAS_GLPK

/// What GLPK alone makes of the file. Infinite if it finds no solution.
double optimum_read_back(const Program& program) {
  const auto path = std::filesystem::temp_directory_path() / detail::text("recourse-", getpid(), ".lp");
  {
    std::ofstream file{path};
    write_lp(file, program);
  }
  glp_term_out(GLP_OFF);
  glp_prob* const problem = glp_create_prob();
  CHECK(glp_read_lp(problem, nullptr, path.c_str()) == 0);
  CHECK(glp_simplex(problem, nullptr) == 0);
  if (glp_get_status(problem) == GLP_OPT) glp_intopt(problem, nullptr);
  const double optimum = glp_mip_status(problem) == GLP_OPT ? glp_mip_obj_val(problem) : infinity;
  glp_free_env();
  std::filesystem::remove(path);
  return optimum;
}

TEST_CASE("GLPK reads LP format back to the same optimum, whatever the names") {
  const std::vector<std::string> names{"",   "End",         "e5",       "1 + x >= 2",          "a\nBounds\n",
                                       "x1", "\\ comment:", "käse \t€", std::string(999, 'n'), "min"};
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    CAPTURE(seed);
    Program program = random_programs::make(random_programs::kinds[seed % 2], seed);
    detail::Random random{seed};
    for (Variable& variable : program.variables) variable.name = names[random.index(names.size())];
    for (Constraint& row : program.constraints) row.name = names[random.index(names.size())];
    CHECK(optimum_read_back(program) == Approx(random_programs::brute_force(program)).margin(1e-9));
  }
}

TEST_CASE("GLPK reads back programs that are empty, unbounded on one side or contradictory") {
  CHECK(optimum_read_back({}) == 0);
  CHECK(optimum_read_back({{}, {{.lower = 1}}}) == infinity);
  CHECK(optimum_read_back({{{"", 0.5, 7.5, -1}}, {{"free row", {{0, 1}}}}}) == -7);
  CHECK(optimum_read_back({{{"", -infinity, infinity, 1, false}}, {{"", {{0, 2}}, -3}}}) == -1.5);
  CHECK(optimum_read_back({{{"", 2, 1}}, {}}) == infinity);
}

#endif

}  // namespace lp_format_test
