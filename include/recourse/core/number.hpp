#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

namespace recourse {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The value of a feature that is not known.
inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

inline bool is_missing(double value) { return std::isnan(value); }

namespace detail {

inline double sigmoid(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }
inline double logit(double probability) { return std::log(probability / (1 - probability)); }

/// Takes the binary noise off a sum of decimals, so that 0.1 + 0.2 is 0.3. `scale` is the size of the terms.
/// A value further than rounding error from a short decimal is left as it is.
inline double tidy(double value, double scale) {
  const double size = std::abs(value);
  if (size < 1e9 && value == std::rint(value)) return value + 0.0;
  const double unit = size < 1e3 ? 1e9 : 1e6;
  const double rounded = std::rint(value * unit) / unit + 0.0;  // adding zero turns -0 into 0
  return size < 1e9 && std::abs(rounded - value) <= 1e-14 * (size + scale) ? rounded : value;
}

/// `tidy`, for a value that started as `before`: moves that cancel leave it exactly as it was.
inline double settle(double before, double after, double scale) {
  scale += std::abs(before);
  return std::abs(after - before) <= 4e-16 * scale ? before : tidy(after, scale);
}

/// Sums of values or of costs may miss a limit by this share of their terms, which is rounding error.
inline constexpr double sum_tolerance = 1e-12;

/// The largest power of ten that is at most a hundredth of a range, which so spans 100 to 1,000 steps.
inline double round_step(double range) {
  const double exponent = std::floor(std::log10(range) + 1e-9) - 2;
  return exponent < 0 ? 1 / std::pow(10, -exponent) : std::pow(10, exponent);
}

struct Range {
  double min = -infinity;
  double max = infinity;

  [[nodiscard]] bool contains(double value) const { return min <= value && value <= max; }
  [[nodiscard]] bool unbounded() const { return min == -infinity && max == infinity; }
  [[nodiscard]] Range shifted(double by) const { return {min + by, max + by}; }
  [[nodiscard]] Range widened(double by) const { return {min - by, max + by}; }
  [[nodiscard]] Range meet(Range other) const { return {std::max(min, other.min), std::min(max, other.max)}; }

  /// Someone outside a range may stay as they are or move toward it, so for them it reaches to where they
  /// are.
  [[nodiscard]] Range including(double value) const { return {std::min(min, value), std::max(max, value)}; }
};

}  // namespace detail
}  // namespace recourse
