#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "recourse/manifold/manifold.hpp"

namespace recourse {

/// The c of REVISE: `distance(from, to, slopes)` takes two decoded rows, returns how far apart they are, and
/// writes the derivative by each number of `to`. The slopes start at zero. Numbers missing from `from` are
/// NaN.
using Distance = std::function<double(std::span<const float>, std::span<const float>, std::span<float>)>;

namespace detail {

template <int Power>
struct PowerDistance {
  std::vector<float> weights = {};  ///< One for each number of a decoded row; empty for all 1.

  double operator()(std::span<const float> from, std::span<const float> to, std::span<float> slopes) const {
    if (!weights.empty() && weights.size() != to.size()) {
      fail("the distance has ", weights.size(), " weights, but a decoded row has ", to.size(), " numbers");
    }
    double total = 0;
    for (std::size_t k = 0; k < to.size(); ++k) {
      const float weight = weights.empty() ? 1 : weights[k];
      const float gap = weight * (to[k] - from[k]);
      if (gap == 0 || std::isnan(gap)) continue;
      total += Power == 1 ? std::abs(gap) : gap * gap;
      slopes[k] = weight * (Power == 1 ? std::copysign(1.0F, gap) : 2 * gap);
    }
    return total;
  }
};

}  // namespace detail

/// The sum of |weight * difference|, and the sum of its squares.
using AbsoluteDistance = detail::PowerDistance<1>;
using SquaredDistance = detail::PowerDistance<2>;

/// Weights that measure each number in its column's `scale`, and make a change of category count as 1 in
/// `AbsoluteDistance`.
inline std::vector<float> scale_weights(std::span<const ManifoldColumn> columns) {
  std::vector<float> weights;
  for (const ManifoldColumn& column : columns) {
    const bool category = column.likelihood == Likelihood::category;
    weights.insert(weights.end(), column.width(), category ? 0.5F : static_cast<float>(1 / column.scale));
  }
  return weights;
}

}  // namespace recourse
