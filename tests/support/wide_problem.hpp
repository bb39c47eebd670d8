#pragma once

// Random problems with too many moves for brute force, which reach the solvers' paths for many columns.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "recourse/core/detail/random.hpp"
#include "recourse/core/problem.hpp"
#include "recourse/model/linear.hpp"
#include "recourse/model/threshold.hpp"

namespace support::wide {

using namespace recourse;

inline std::string name(int f) { return "f" + std::to_string(f); }

inline LinearModel random_model(detail::Random& random, int features, double intercept) {
  std::vector<std::string> names;
  std::vector<double> weights;
  for (int f = 0; f < features; ++f) {
    names.push_back(name(f));
    weights.push_back(random.uniform(-0.5, 1));
  }
  return {names, weights, intercept};
}

inline ThresholdModel checklist(int items) {
  std::vector<std::string> names;
  names.reserve(static_cast<std::size_t>(items));
  for (int f = 0; f < items; ++f) names.push_back(name(f));
  return {names, std::vector<double>(names.size(), 1)};
}

/// Three actions for each item of `checklist(items)`. Each grants five items, so plans are long.
inline Catalog covering_catalog(detail::Random& random, int items) {
  Catalog catalog;
  for (int a = 0; a < 3 * items; ++a) {
    catalog.push_back({"a" + std::to_string(a), random.uniform(10, 30)});
    for (int k = 0, f = a; k < 5; ++k, f += random.integer(1, items / 5))
      catalog.back().effects.push_back(Effect::grant(name(f % items)));
  }
  return catalog;
}

/// For a person with five zeros. Bounds and a limit on actions leave few actions that reach the goal.
inline Problem catalog_problem(std::uint64_t seed) {
  detail::Random random{seed};
  const int actions = random.integer(45, 350);
  Catalog catalog;
  for (int a = 0; a < actions; ++a) {
    NamedAction action{"a" + std::to_string(a), seed % 7 < 3 ? random.integer(1, 30) : random.uniform(1, 30)};
    for (int f = 0; f < 5; ++f) action.effects.push_back(Effect::add(name(f), 0.6 * random.normal()));
    action.is_signed = seed % 3 == 0;
    action.max_times = seed % 5 == 0 && random.chance(0.1) ? 2 : 1;
    catalog.push_back(action);
  }
  Rules rules{.defaults = {.min = -0.5}, .features = {{name(0), {.max = 2}}}};
  if (seed % 4 != 0) rules.limits.actions = seed % 4;
  if (seed % 2 == 0) rules.features[name(1)] = {.max = 1, .step = 0.25, .unit_cost = 20};
  if (seed % 14 == 0) rules.features[name(1)].fixed_cost = 3;
  return {random_model(random, 5, -random.uniform(0.5, 4.5)), catalog, rules};
}

}  // namespace support::wide
