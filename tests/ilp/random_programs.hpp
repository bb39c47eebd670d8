#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "recourse/core/detail/random.hpp"
#include "recourse/ilp/program.hpp"

/// Seeded programs whose optimum brute force can find: a few small integers, and a last variable of any
/// range.
namespace random_programs {

using recourse::infinity;
using recourse::detail::Random;
using recourse::ilp::Constraint;
using recourse::ilp::Program;

enum class Kind { whole, real, scaled, spread_costs, margins, wide_integer, big_m };
inline constexpr Kind kinds[]{Kind::whole,   Kind::real,         Kind::scaled, Kind::spread_costs,
                              Kind::margins, Kind::wide_integer, Kind::big_m};

inline double power_of_ten(Random& random, int low, int high) {
  return std::pow(10.0, random.integer(low, high));
}

inline double activity(const Constraint& row, const std::vector<double>& values) {
  double sum = 0;
  for (const auto& term : row.terms) sum += term.coefficient * values[term.variable];
  return sum;
}

inline double cost(const Program& program, const std::vector<double>& values) {
  double sum = 0;
  for (std::size_t j = 0; j < values.size(); ++j) sum += program.variables[j].cost * values[j];
  return sum;
}

/// The worst miss of a row, in units of its largest coefficient or term.
inline double violation(const Program& program, const std::vector<double>& values) {
  double worst = 0;
  for (const Constraint& row : program.constraints) {
    double size = 1e-300;
    for (const auto& term : row.terms) {
      size = std::max(size, std::abs(term.coefficient) * std::max(1.0, std::abs(values[term.variable])));
    }
    worst = std::max(
        {worst, (row.lower - activity(row, values)) / size, (activity(row, values) - row.upper) / size});
  }
  return worst;
}

/// A row that is tight, or nearly so, at `point`. Variables may repeat in it.
inline Constraint row_near(Random& random, Kind kind, const std::vector<double>& point, double last_unit) {
  Constraint row;
  const double scale = kind == Kind::scaled ? power_of_ten(random, -9, 9) : 1;
  for (int k = random.integer(kind == Kind::whole ? 0 : 1, 9); k > 0; --k) {
    const std::size_t j = random.index(point.size());
    const double size = kind == Kind::whole ? random.integer(-4, 6) : random.uniform(-3, 6);
    row.terms.push_back({j, scale * size * (j + 1 == point.size() ? last_unit : 1)});
  }
  const double at = activity(row, point);
  double miss = kind == Kind::whole ? random.integer(-2, 1) : scale * random.uniform(-2, 0.5);
  if (kind == Kind::margins) miss = random.integer(-1, 1) * power_of_ten(random, -9, -3);
  if (random.chance(0.7)) row.lower = at + miss;
  if (row.lower == -infinity || random.chance(0.15)) row.upper = at - miss;
  return row;
}

inline Program make(Kind kind, std::uint64_t seed) {
  Random random{seed};
  Program program;
  std::vector<double> point;
  const double cost_scale = kind == Kind::scaled ? power_of_ten(random, -12, 12) : 1;
  for (int j = random.integer(3, 8); j > 0; --j) {
    const int lower = random.chance(0.2) ? random.integer(-2, 1) : 0;
    const int upper = lower + (random.chance(0.7) ? 1 : random.integer(0, 3));
    double price = kind == Kind::whole ? random.integer(-1, 4) : cost_scale * random.uniform(-1, 5);
    if (kind == Kind::spread_costs)
      price = random.uniform(1, 2) * power_of_ten(random, -2, 1) * (j % 3 ? 1 : 1e12);
    const bool from_zero = kind == Kind::spread_costs;
    program.variables.push_back({"", from_zero ? 0.0 : lower, from_zero ? 1.0 : upper, price});
    point.push_back(from_zero ? random.integer(0, 1) : random.integer(lower, upper));
  }
  auto& last = program.variables.back();
  double last_unit = 1;
  if (kind == Kind::real) last.integer = false;
  if (kind == Kind::wide_integer || kind == Kind::big_m) {
    last_unit = power_of_ten(random, -5, 0);
    last = {"", 0, 1e5, last.cost * last_unit, kind == Kind::wide_integer || random.chance(0.5)};
    point.back() = std::floor(random.uniform() * std::min(1e5, 5 / last_unit));
  }
  for (int i = random.integer(1, 5); i > 0; --i)
    program.constraints.push_back(row_near(random, kind, point, last_unit));
  for (std::size_t j = 0; kind == Kind::big_m && j < 2; ++j) {
    // The last variable is held above or below a level only when switch j is off.
    const double big = power_of_ten(random, 5, 8) * (random.chance(0.5) ? 1 : -1);
    Constraint row{.terms = {{point.size() - 1, 1}, {j, big}}};
    (big > 0 ? row.lower : row.upper) = std::floor(point.back() * random.uniform(0, 2));
    program.constraints.push_back(row);
  }
  return program;
}

/// Too large for brute force: amounts up to 100,000, each with a switch that has a fixed cost. All at their
/// largest is a feasible point.
inline Program fixed_charges(std::uint64_t seed) {
  Random random{seed};
  Program program{.constraints = std::vector<Constraint>(2)};
  std::vector<double> point;
  for (std::size_t j = 0; j < 12; j += 2) {
    const double range = power_of_ten(random, 0, 5);
    program.variables.push_back({"", 0, range, random.uniform(0, 3) / range, random.chance(0.8)});
    program.variables.push_back({"", 0, 1, random.uniform() * power_of_ten(random, -4, 0)});
    program.constraints[0].terms.push_back({j, random.uniform(0.1, 1) / range});
    program.constraints[1].terms.push_back({j, random.uniform(-0.5, 1) / range});
    program.constraints.push_back({"", {{j, 1}, {j + 1, -range * power_of_ten(random, 0, 3)}}, -infinity, 0});
    point.insert(point.end(), {range, 1});
  }
  for (std::size_t i = 0; i < 2; ++i) {
    const double most = activity(program.constraints[i], point);
    program.constraints[i].lower =
        std::min(most - 0.01, most * random.uniform() * power_of_ten(random, -2, 0));
  }
  return program;
}

/// The least cost with all but the last variable as in `values`, whose last entry is 0.
inline double best_completion(const Program& program, const std::vector<double>& values) {
  const auto& last = program.variables.back();
  double lower = last.lower;
  double upper = last.upper;
  for (const Constraint& row : program.constraints) {
    double slope = 0;
    for (const auto& term : row.terms) slope += term.variable + 1 == values.size() ? term.coefficient : 0;
    const double rest = activity(row, values);
    if (slope == 0) {
      if (rest < row.lower || rest > row.upper) return infinity;
      continue;
    }
    lower = std::max(lower, ((slope > 0 ? row.lower : row.upper) - rest) / slope);
    upper = std::min(upper, ((slope > 0 ? row.upper : row.lower) - rest) / slope);
  }
  if (last.integer) lower = std::ceil(lower);
  if (last.integer) upper = std::floor(upper);
  return lower > upper ? infinity : cost(program, values) + last.cost * (last.cost > 0 ? lower : upper);
}

/// Infinite if no point is feasible.
inline double brute_force(const Program& program) {
  std::vector<double> values(program.variables.size());
  const std::size_t count = values.size() - 1;
  for (std::size_t j = 0; j < count; ++j) values[j] = program.variables[j].lower;
  for (double best = infinity;;) {
    best = std::min(best, best_completion(program, values));
    std::size_t j = 0;
    for (; j < count && values[j] == program.variables[j].upper; ++j) values[j] = program.variables[j].lower;
    if (j == count) return best;
    ++values[j];
  }
}

}  // namespace random_programs
