#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <random>
#include <ranges>
#include <utility>

namespace recourse::detail {

/// Seeded draws. The standard fixes its engines but not its distributions, so those are spelled out here and
/// a seed means the same with every standard library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : engine_{seed} {}

  std::uint64_t bits() { return engine_(); }

  /// In [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11U) * 0x1p-53; }
  double uniform(double low, double high) { return low + (high - low) * uniform(); }
  bool chance(double probability) { return uniform() < probability; }

  /// In [0, count).
  std::size_t index(std::size_t count) { return static_cast<std::size_t>(bits() % count); }

  /// In [low, high].
  int integer(int low, int high) {
    return low + static_cast<int>(index(static_cast<std::size_t>(high - low) + 1));
  }

  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  template <std::ranges::random_access_range Range>
  void shuffle(Range& items) {
    for (std::size_t i = std::ranges::size(items); i > 1; --i) std::swap(items[i - 1], items[index(i)]);
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace recourse::detail
