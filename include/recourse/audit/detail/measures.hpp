#pragma once

#include <cmath>
#include <vector>

#include "recourse/audit/figures.hpp"

namespace recourse::detail {

/// The measures of many plans, a column each.
struct MeasureColumns : ByMeasure<std::vector<double>> {
  void add(const PlanMeasures& plan) {
    cost.push_back(plan.cost);
    actions.push_back(static_cast<double>(plan.actions));
    features.push_back(static_cast<double>(plan.features));
    improvement.push_back(plan.improvement);
  }
};

/// Applies a function to each measure of one or more `ByMeasure`.
template <class Function, class... Figures>
auto each_measure(const Function& function, const ByMeasure<Figures>&... all) {
  return ByMeasure<decltype(function(all.cost...))>{function(all.cost...), function(all.actions...),
                                                    function(all.features...), function(all.improvement...)};
}

/// The least of 1, 2 and 5 times a power of ten that divides `span` into at most so many steps.
inline double round_unit(double span, double steps) {
  const double power = std::pow(10, std::floor(std::log10(span / steps)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power * steps >= span) return factor * power;
  }
  return 10 * power;
}

}  // namespace recourse::detail
