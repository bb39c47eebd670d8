#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <vector>

#include "recourse/learned/detail/bit_rows.hpp"
#include "recourse/learned/detail/encoder.hpp"

namespace recourse::detail::learned {

/// Reads a person as a set of needs, each of which a plan either serves or does not: a binary feature that
/// they lack, a number on the bad side of a cut, a level of a category, a missing value.
class Needs {
 public:
  static constexpr std::size_t most_needs = 4096;

  /// Which side of a feature is the bad one is read from the history: a plan is seldom given to people on
  /// the bad side of a feature that it does not improve. A feature goes with the majority unless its own
  /// evidence is strong. Rare plans avoid the commoner side by chance, so the majority counts only what is
  /// beyond three times the evidence under shuffled labels. In doubt the low side is the bad one.
  explicit Needs(const TrainingSet& sample) {
    const std::size_t features = sample.history.features.size();
    std::vector<std::vector<double>> cuts(features);
    std::vector<std::array<double, 2>> evidence(features);
    std::vector<std::size_t> shuffled = sample.labels;
    Random{0}.shuffle(shuffled);
    double lean_up = 0;
    for (std::size_t feature = 0; feature < features; ++feature) {
      cuts[feature] = cuts_of(sample.history, feature);
      for (const double cut : cuts[feature]) {
        for (const std::size_t side : {0U, 1U}) {
          const auto [found, by_chance] =
              avoidance(sample, shuffled, {feature, static_cast<Test>(side), cut});
          evidence[feature][side] += found;
          lean_up += (side == 1 ? 1 : -1) * (found - 3 * by_chance);
        }
      }
    }
    const std::size_t usual = lean_up > 10 ? 1 : 0;
    for (std::size_t feature = 0; feature < features; ++feature) {
      const bool contrary = evidence[feature][1 - usual] > 3 * evidence[feature][usual] + 20;
      const Test test = (usual == 1) != contrary ? Test::at_least : Test::below;
      for (const double cut : cuts[feature]) needs_.push_back({feature, test, cut});
      add_levels(sample.history, feature);
    }
    needs_.resize(std::min(needs_.size(), most_needs));
  }

  [[nodiscard]] std::size_t size() const { return needs_.size(); }
  [[nodiscard]] std::size_t feature(std::size_t need) const { return needs_[need].feature; }

  /// `bits` must start empty.
  void read(Values person, std::span<Word> bits) const {
    for (std::size_t need = 0; need < size(); ++need) {
      if (needs_[need].holds(person)) set_bit(bits, need);
    }
  }

  void save(BinaryWriter& out) const {
    out.put(size());
    for (const Need& need : needs_) out.put(need.feature, need.test, need.value);
  }

  Needs(BinaryReader& in, std::size_t features) : needs_(in.count(24)) {
    for (Need& need : needs_) need = {in.index(features), in.enumerator(Test::absent), in.real()};
  }

 private:
  enum class Test { below = 0, at_least = 1, level = 2, absent = 3 };

  struct Need {
    std::size_t feature = 0;
    Test test = Test::below;
    double value = 0;

    [[nodiscard]] bool holds(Values person) const {
      const double own = person[feature];
      if (test == Test::below) return own < value;
      if (test == Test::at_least) return own >= value;
      return test == Test::level ? own == value : is_missing(own);
    }
  };

  /// Every step of a feature with few values, else quantiles.
  static std::vector<double> cuts_of(const History& history, std::size_t feature) {
    const Type type = history.features[feature].type;
    if (type == Type::category) return {};
    if (type == Type::binary) return {1};
    const std::vector<double> values = sorted_values(history, feature);
    if (values.empty()) return {};
    const std::size_t most = std::clamp<std::size_t>(256 / history.features.size(), 1, 16);
    std::vector<double> cuts = values;
    sort_distinct(cuts);
    if (cuts.size() > most + 1) {
      cuts.clear();
      for (std::size_t i = 1; i <= most; ++i) cuts.push_back(values[i * values.size() / (most + 1)]);
      sort_distinct(cuts);
    }
    std::erase(cuts, values.front());
    return cuts;
  }

  /// A log-likelihood ratio, summed over the plans whose takers hardly ever have this need: under the
  /// history's labels, and under shuffled ones.
  static std::array<double, 2> avoidance(const TrainingSet& sample, const std::vector<std::size_t>& shuffled,
                                         const Need& need) {
    std::vector<std::array<double, 2>> having(sample.plans());
    double total = 0;
    for (std::size_t row = 0; row < sample.size(); ++row) {
      const double has_it = need.holds(sample.history.people[row]) ? 1 : 0;
      having[sample.labels[row]][0] += has_it;
      having[shuffled[row]][1] += has_it;
      total += has_it;
    }
    const double rarity = -std::log(1 - total / real(sample.size() + 1));
    std::array<double, 2> evidence{};
    for (std::size_t plan = 0; plan < sample.plans(); ++plan) {
      for (std::size_t i = 0; const double count : having[plan])
        evidence[i++] += std::max(0.0, (real(sample.takers[plan].size()) - count) * rarity - 3 * count - 3);
    }
    return evidence;
  }

  void add_levels(const History& history, std::size_t feature) {
    if (history.features[feature].type == Type::category) {
      for (const double level : common_levels(history, feature))
        needs_.push_back({feature, Test::level, level});
    }
    if (std::ranges::any_of(history.people,
                            [&](const auto& person) { return is_missing(person[feature]); })) {
      needs_.push_back({feature, Test::absent});
    }
  }

  std::vector<Need> needs_;
};

}  // namespace recourse::detail::learned
