#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "recourse/learned/detail/sample.hpp"
#include "recourse/nn/matrix.hpp"

namespace recourse::detail::learned {

inline nn::Index signed_size(std::size_t count) { return static_cast<nn::Index>(count); }

/// The numbers that stand for the commonest levels of a category. The rest are told apart from these only.
inline std::vector<double> common_levels(const History& history, std::size_t feature) {
  constexpr std::size_t most_levels = 64;
  std::map<double, std::size_t> counts;
  for (const auto& person : history.people) {
    if (!is_missing(person[feature])) ++counts[person[feature]];
  }
  std::vector<double> levels;
  levels.reserve(counts.size());
  for (const auto& entry : counts) levels.push_back(entry.first);
  std::ranges::stable_sort(levels, std::greater{}, [&](double level) { return counts[level]; });
  levels.resize(std::min(levels.size(), most_levels));
  return levels;
}

/// Turns a person into finite numbers of about unit size. A number is standardised and a category is one-hot.
/// A missing number counts as the mean, and has an input of its own if the history had any.
class Encoder {
 public:
  Encoder() = default;

  explicit Encoder(const History& history) {
    for (std::size_t feature = 0; feature < history.features.size(); ++feature) {
      if (history.features[feature].type == Type::category) {
        for (const double level : common_levels(history, feature))
          inputs_.push_back({feature, Reads::level, level});
      } else {
        add_number(history, feature);
      }
    }
  }

  [[nodiscard]] std::size_t size() const { return inputs_.size(); }

  /// Whether an input takes only two values, apart from missing ones.
  [[nodiscard]] bool is_flag(std::size_t input) const { return inputs_[input].reads != Reads::number; }

  [[nodiscard]] double input(Values person, std::size_t at) const {
    const Input& input = inputs_[at];
    const double value = person[input.feature];
    if (input.reads == Reads::absence) return is_missing(value) ? 1 : 0;
    if (input.reads == Reads::level) return value == input.center ? 1 : 0;
    if (is_missing(value)) return 0;
    return std::clamp(value * input.scale - input.center * input.scale, -farthest, farthest);
  }

  [[nodiscard]] std::size_t flags() const {
    return size() - static_cast<std::size_t>(std::ranges::count(inputs_, Reads::number, &Input::reads));
  }

  void save(BinaryWriter& out) const {
    out.integer(inputs_.size());
    for (const Input& input : inputs_) {
      out.integer(input.feature);
      out.integer(static_cast<int>(input.reads));
      out.real(input.center);
      out.real(input.scale);
    }
  }

  static Encoder load(BinaryReader& in, std::size_t features) {
    Encoder encoder;
    encoder.inputs_.resize(in.count(32));
    for (Input& input : encoder.inputs_) {
      input = {read_below(in, features), static_cast<Reads>(in.integer(0, 3)), read_real(in),
               read_real(in, 0)};
      in.require(std::isfinite(input.center * input.scale), "a number is out of range");
    }
    return encoder;
  }

 private:
  static constexpr double farthest = 1e3;  // deviations: a wild value must not overflow a float

  enum class Reads { number = 0, binary = 1, level = 2, absence = 3 };

  struct Input {
    std::size_t feature = 0;
    Reads reads = Reads::number;
    double center = 0;  ///< Or the level.
    double scale = 1;
  };

  /// The mean and deviation are of the values clamped to three times the span of their middle 98% beyond it,
  /// so that one mistyped cell does not squeeze all the others into a point.
  void add_number(const History& history, std::size_t feature) {
    std::vector<double> values;
    for (const auto& person : history.people) {
      if (!is_missing(person[feature])) values.push_back(std::clamp(person[feature], -1e150, 1e150));
    }
    if (values.size() < history.size()) inputs_.push_back({feature, Reads::absence});
    if (values.empty()) return;
    std::ranges::sort(values);
    const std::size_t tail = (values.size() + 80) / 100;
    const double low = values[tail];
    const double high = values[values.size() - 1 - tail];
    double mean = 0;
    for (double& value : values) {
      if (low < high) value = std::clamp(value, low - 3 * (high - low), high + 3 * (high - low));
      mean += value / real(values.size());
    }
    double variance = 0;
    for (const double value : values) variance += (value - mean) * (value - mean) / real(values.size());
    if (history.features[feature].type == Type::binary) {
      inputs_.push_back({feature, Reads::binary, mean, 2});
    } else {
      const bool varies = values.front() < values.back() && variance > 0;
      inputs_.push_back({feature, Reads::number, mean, varies ? 1 / std::sqrt(variance) : 0});
    }
  }

  std::vector<Input> inputs_;
};

}  // namespace recourse::detail::learned
