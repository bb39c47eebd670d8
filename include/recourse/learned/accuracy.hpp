#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "recourse/core/number.hpp"

namespace recourse {

/// How many people were suggested exactly the plan that they were given: one less the zero-one loss.
struct Accuracy {
  std::size_t correct = 0;
  std::size_t people = 0;

  /// `missing` with no people.
  [[nodiscard]] double share() const {
    return people == 0 ? missing : static_cast<double>(correct) / static_cast<double>(people);
  }

  /// The ends of Wilson's 95% interval, which unlike the normal one holds for few people and near 0 or 1.
  [[nodiscard]] double low() const { return std::max(0.0, wilson(-1.959964)); }
  [[nodiscard]] double high() const { return std::min(1.0, wilson(1.959964)); }

  void count(bool right) {
    correct += right ? 1U : 0U;
    ++people;
  }

  friend bool operator==(const Accuracy&, const Accuracy&) = default;

 private:
  [[nodiscard]] double wilson(double z) const {
    if (people == 0) return z;
    const auto n = static_cast<double>(people);
    const double p = share();
    return (p + z * z / (2 * n) + z * std::sqrt(p * (1 - p) / n + z * z / (4 * n * n))) / (1 + z * z / n);
  }
};

}  // namespace recourse
