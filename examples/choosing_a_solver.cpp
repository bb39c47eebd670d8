// One made-up problem on the native solver and on GLPK, and as a file for any other solver.

#include <array>
#include <iostream>

#include "recourse/ilp/glpk.hpp"
#include "recourse/ilp/lp_format.hpp"
#include "recourse/method/exact.hpp"
#include "recourse/model/linear.hpp"

int main() {
  using namespace recourse;

  const Catalog foods{
      {.name = "oats", .cost = 0.3, .effects = {Effect::add("fibre", 10), Effect::add("salt", 0.1)}},
      {.name = "beans", .cost = 0.4, .effects = {Effect::add("fibre", 7), Effect::add("salt", 0.6)}},
      {.name = "crisps", .cost = 0.9, .effects = {Effect::add("salt", 1.5)}, .is_signed = true}};
  const Problem problem{LinearModel{{"fibre", "salt"}, {0.1, -0.5}, 0.2}, foods};
  const std::array person{12.0, 6.0};

  const Exact native{problem};                       // the default
  const Exact glpk{problem, ilp::Glpk{}};            // links recourse::glpk
  const Exact both{problem, Fallback{ilp::Glpk{}}};  // native first, GLPK for what that finds hard
  ilp::write_lp(std::cout, native.program(person));  // for a solver of your own

  const double cost = native(person).plan.value().cost;
  std::cout << "\\ The least cost is " << cost << '\n';
  return glpk(person).plan.value().cost == cost && both(person).plan.value().cost == cost ? 0 : 1;
}
