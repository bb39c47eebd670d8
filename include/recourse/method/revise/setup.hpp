#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "recourse/manifold/table.hpp"
#include "recourse/method/revise_options.hpp"

namespace recourse::detail {

/// What `Revise` works out once and shares between threads.
class ReviseSetup {
 public:
  ReviseSetup(Problem given, AnyManifold learned, ReviseOptions chosen)
      : problem{std::move(given)},
        spec{searchable(problem)},
        manifold{std::move(learned)},
        binding{spec.schema, manifold.columns()},
        options{std::move(chosen)},
        steps{options.steps.value_or(options.published ? 500 : 40)},
        rate{options.rate.value_or(options.published ? 0.5 : 0.1)} {
    require_descent(options.lambda.value_or(0), steps, rate);
    if (steps > 1'000'000) fail("steps is ", steps, "; the limit is 1000000");
    if (!(options.realism >= 0 && options.realism < infinity)) {
      fail("realism is ", options.realism, "; it must be finite and at least 0");
    }
    require_mutable_features();
  }

  [[nodiscard]] bool weighs_realism() const { return !options.published && options.realism > 0; }
  [[nodiscard]] bool keeps_floor() const { return options.floor && weighs_realism(); }

  const Problem problem;
  const Spec& spec;
  const AnyManifold manifold;
  const Binding binding;
  const ReviseOptions options;
  const int steps;
  const double rate;

 private:
  static const Spec& searchable(const Problem& given) {
    const Spec& all = spec_of(given);
    if (!all.scorer.gradient) {
      fail(
          "REVISE follows the model's gradient, and this model has none: use the exact method, or a model "
          "that has one (a logistic model, a network, or your own with gradient())");
    }
    if (!all.catalog.empty()) {
      fail("REVISE adjusts features and cannot take named actions such as '", all.catalog.front().name,
           "': leave the actions out, or use the exact method");
    }
    return all;
  }

  void require_mutable_features() const {
    bool any = false;
    for (std::size_t f = 0; f < spec.width(); ++f) {
      if (!is_mutable(spec, f)) continue;
      any = true;
      const std::string& name = spec.schema[f].name;
      const auto column = std::ranges::find(manifold.columns(), name, &ManifoldColumn::name);
      if (column != manifold.columns().end() && !column->conditioned) continue;
      fail("the manifold does not fit: it ", column == manifold.columns().end() ? "lacks '" : "holds fixed '",
           name, "', which the rules let change; ", retrain_advice,
           ", or give the feature direction \"none\"");
    }
    if (!any) fail("REVISE has nothing to adjust: give some features a cost (unit_cost) in the rules");
  }
};

}  // namespace recourse::detail
