#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "recourse/core/number.hpp"
#include "recourse/solver/solution.hpp"

namespace recourse::detail {

/// The step of which every cost is a whole multiple (1 for integers, 0.01 for cents), found at any scale.
/// Totals are then multiples too, so a search may drop whatever cannot save a whole step.
class CostGrid {
 public:
  CostGrid() = default;

  explicit CostGrid(std::span<const double> costs) {
    double least = infinity;
    for (const double cost : costs) {
      if (cost > 0) least = std::min(least, cost);
    }
    if (least == infinity) return;
    double parts = 1;
    for (const double cost : costs) {
      parts *= denominator(cost / least * parts);
      if (parts > max_parts) return;
    }
    step_ = least / parts;
  }

  /// Only a total below this improves on `best`.
  [[nodiscard]] double cutoff(double best) const {
    return std::min(best * (1 - cost_tolerance), best * (1 + rounding) - step_);
  }

  /// The least total that a lower bound leaves possible.
  [[nodiscard]] double round_up(double bound) const {
    if (step_ == 0) return bound;
    return std::max(bound, std::ceil(bound * (1 - rounding) / step_) * step_ * (1 - fit));
  }

 private:
  static constexpr double max_parts = 1e7;   // A finer step prunes nothing.
  static constexpr double fit = 1e-14;       // How far from a multiple a cost may lie, as a share.
  static constexpr double rounding = 1e-10;  // The error of a long sum, as a share.

  /// The least q that makes q * ratio whole, by continued fractions; over `max_parts` if there is none.
  static double denominator(double ratio) {
    double previous = 0;
    double current = 1;
    double rest = ratio;
    while (current <= max_parts) {
      const double scaled = ratio * current;
      if (std::abs(scaled - std::floor(scaled + 0.5)) <= fit * scaled) return current;
      rest = 1 / (rest - std::floor(rest));
      const double next = std::floor(rest) * current + previous;
      previous = current;
      current = next;
    }
    return infinity;
  }

  double step_ = 0;
};

}  // namespace recourse::detail
