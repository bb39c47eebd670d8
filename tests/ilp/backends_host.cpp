#include <unistd.h>

#include <cstdio>

#include "ilp/random_programs.hpp"
#include "support/catch.hpp"

#ifdef RECOURSE_HAS_GLPK
#include "recourse/ilp/glpk.hpp"
#endif
#ifdef RECOURSE_HAS_HIGHS
#include "recourse/ilp/highs.hpp"
#endif

namespace backends_host_test {

using namespace recourse;
using namespace recourse::ilp;

/// How many bytes `work` writes to standard output and standard error.
template <class Work>
long bytes_printed(const Work& work) {
  std::FILE* const sink = std::tmpfile();
  REQUIRE(sink != nullptr);
  std::fflush(nullptr);
  const int out = dup(STDOUT_FILENO);
  const int err = dup(STDERR_FILENO);
  dup2(fileno(sink), STDOUT_FILENO);
  dup2(fileno(sink), STDERR_FILENO);
  work();
  std::fflush(nullptr);
  dup2(out, STDOUT_FILENO);
  dup2(err, STDERR_FILENO);
  close(out);
  close(err);
  const long size = lseek(fileno(sink), 0, SEEK_END);
  std::fclose(sink);
  return size;
}

#ifdef RECOURSE_HAS_GLPK

TEST_CASE("GLPK prints nothing and leaves no environment behind") {
  CHECK(bytes_printed([] { std::puts("x"); }) == 2);
  Answer answer;
  CHECK(bytes_printed([&] { answer = Glpk{}.solve(random_programs::fixed_charges(1)); }) == 0);
  CHECK(answer.outcome == Outcome::optimal);
  CHECK(glp_free_env() == 1);
}

TEST_CASE("GLPK leaves the host's problems, memory and hook alone") {
  int lines = 0;
  glp_term_hook([](void* count, const char*) { return ++*static_cast<int*>(count); }, &lines);
  glp_prob* const own = glp_create_prob();
  glp_add_cols(own, 3);
  int blocks_before = 0;
  glp_mem_usage(&blocks_before, nullptr, nullptr, nullptr);

  CHECK(Glpk{}.solve(random_programs::fixed_charges(1)).outcome == Outcome::optimal);

  int blocks_after = 0;
  glp_mem_usage(&blocks_after, nullptr, nullptr, nullptr);
  CHECK(blocks_after == blocks_before);
  CHECK(glp_get_num_cols(own) == 3);
  glp_printf("the host's line\n");
  CHECK(lines == 1);
  glp_free_env();
}

TEST_CASE("an error inside GLPK is an outcome, not the end of the process") {
  // Given straight to the engine: preparation would have merged the repeated variable.
  const Program repeated{{{}, {}}, {{"", {{0, 1}, {0, 1}}, 1}}};
  Answer answer;
  CHECK(bytes_printed([&] { answer = detail::run_glpk(repeated, {}); }) == 0);
  CHECK(answer.outcome == Outcome::failed);
  CHECK(Glpk{}.solve(random_programs::fixed_charges(1)).outcome == Outcome::optimal);
}

#endif
#ifdef RECOURSE_HAS_HIGHS

HighsInt run_host_highs_on_two_threads() {
  void* const highs = Highs_create();
  Highs_setBoolOptionValue(highs, "output_flag", 0);
  Highs_setIntOptionValue(highs, "threads", 2);
  Highs_addVar(highs, 0, 1);
  const HighsInt status = Highs_run(highs);
  Highs_destroy(highs);
  return status;
}

TEST_CASE("HiGHS prints nothing and leaves the host's number of threads alone") {
  for (int round = 0; round < 2; ++round) {
    Answer answer;
    CHECK(bytes_printed([&] { answer = ilp::Highs{}.solve(random_programs::fixed_charges(1)); }) == 0);
    CHECK(answer.outcome == Outcome::optimal);
    CHECK(run_host_highs_on_two_threads() == kHighsStatusOk);
  }
}

#endif

}  // namespace backends_host_test
