#pragma once

#include <algorithm>
#include <cmath>

namespace recourse::detail {

/// One end of Wilson's interval for a share of `n` people, `z` standard errors away. Unlike the normal
/// interval it holds for few people and near 0 or 1.
inline double wilson(double share, double n, double z) {
  const double end = share + z * z / (2 * n) + z * std::sqrt(share * (1 - share) / n + z * z / (4 * n * n));
  return std::clamp(end / (1 + z * z / n), 0.0, 1.0);
}

}  // namespace recourse::detail
