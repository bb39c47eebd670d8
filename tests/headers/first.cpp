#include "every_header.hpp"
#include "support/catch.hpp"

const double* infinity_in_second_unit();
void validate_in_second_unit(const recourse::ilp::Program& program);

TEST_CASE("two translation units share the library's constants and types") {
  CHECK(infinity_in_second_unit() == &recourse::infinity);
  CHECK_THROWS_AS(validate_in_second_unit({.variables = {{.cost = recourse::missing}}}), recourse::Error);
}
