#include "recourse/ilp/program.hpp"

#include "recourse/ilp/detail/prepare.hpp"
#include "support/catch.hpp"

namespace program_test {

using namespace recourse;
using namespace recourse::ilp;

Program sample() { return {{{"loan", 0, 5, 1}, {"job", 0, 1, 2}}, {{"score", {{0, 1}, {1, 3}}, 2}}}; }

TEST_CASE("validation names the variable or constraint at fault") {
  Program program = sample();
  CHECK_NOTHROW(validate(program));
  const double bad = GENERATE(values<double>({missing, infinity, -infinity}));
  SECTION("cost") {
    program.variables[1].cost = bad;
    CHECK_THROWS_WITH(validate(program), contains("variable 1 'job' has cost"));
  }
  SECTION("variable bounds") {
    program.variables[0].lower = program.variables[0].upper = bad;
    CHECK_THROWS_WITH(validate(program), contains("variable 0 'loan' has bounds"));
  }
  SECTION("constraint bounds") {
    program.constraints[0].lower = program.constraints[0].upper = bad;
    CHECK_THROWS_WITH(validate(program), contains("constraint 0 'score' has bounds"));
  }
  SECTION("coefficient") {
    program.constraints[0].terms[1].coefficient = bad;
    CHECK_THROWS_WITH(validate(program), contains("constraint 0 'score' has coefficient"));
  }
  SECTION("position") {
    program.constraints[0].terms[1].variable = 2;
    CHECK_THROWS_WITH(validate(program), contains("uses variable 2"));
  }
}

TEST_CASE("preparation shrinks a big M to the range that it guards") {
  const detail::PreparedProgram prepared{{{"", 0, 100, 1, false}, {"", 0, 1, 1}},
                                         {{"", {{0, 1}, {1, -1e9}}, -infinity, 0}}};
  const auto& terms = prepared.reduced().constraints.at(0).terms;
  CHECK(terms.at(1).coefficient / terms.at(0).coefficient == -100);
}

TEST_CASE("preparation turns one-variable rows into bounds and drops rows that always hold") {
  const detail::PreparedProgram prepared{
      sample().variables, {{"", {{0, 1}, {1, 1}, {0, 1}, {1, -1}}, 3}, {"", {{0, 1}, {1, 1}}, 2}}};
  CHECK(prepared.reduced().constraints.empty());
  CHECK(prepared.variables()[0].lower == 2);
}

}  // namespace program_test
