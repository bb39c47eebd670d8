#pragma once

#include <cmath>
#include <limits>

namespace recourse {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The value of a feature that is not known.
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

inline bool is_missing(double value) { return std::isnan(value); }

}  // namespace recourse
