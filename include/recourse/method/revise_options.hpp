#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>

#include "recourse/manifold/descent.hpp"

namespace recourse {

/// One point of one of a person's paths. `point.row` numbers their paths, and `point.crossed` says that the
/// model approves there.
struct ReviseStep {
  std::size_t person = 0;  ///< Their place among the people of the call.
  double lambda = 0;
  PathPoint point = {};
};

struct ReviseOptions {
  /// Algorithm 1: plain gradient steps that stop at the first decoded point which, rounded and clipped,
  /// passes the checker. Nothing is undone, shortened or repaired.
  bool published = false;
  /// Of the plans found, the one with the least  ln(cost) - realism * plausibility  is chosen, so 0
  /// takes the cheapest, and at 0.1 a nat is worth a tenth more cost. The published algorithm always takes
  /// the cheapest.
  double realism = 0.1;
  std::optional<double> lambda = {};  ///< By default each person tries several, scaled to their own slopes.
  Distance distance = {};             ///< By default the rules' costs. Plans are always priced by the rules.
  std::optional<int> steps = {};      ///< On each path: 40, or 500 as published.
  std::optional<double> rate = {};    ///< 0.1 for Adam's steps, or 0.5 for the published, plain ones.
  std::uint64_t seed = 0;             ///< For fresh starts, and the people whom the manifold makes up.
  /// Called on the searching thread, and so on several at once in a batch.
  std::function<void(const ReviseStep&)> observer = {};
  /// A floor on density: where the plan that `realism` picks would leave someone far from the people whom the
  /// manifold makes up, a nearer one is preferred. That may cost up to 16 times as much. `realism` 0 has
  /// none.
  bool floor = true;
};

}  // namespace recourse
