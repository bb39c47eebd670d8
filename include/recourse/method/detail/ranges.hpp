#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "recourse/method/detail/effects.hpp"

namespace recourse::detail {

/// The range of each row for one person. A solver must accept all that the checker does, so each is a hair
/// wider than its rule; the rare plan that falls in between is turned down by the checker and excluded.
class Ranges {
 public:
  Ranges(const Spec& spec, const Layout& layout, const Terms& terms, Values before, double score)
      : spec_{spec}, layout_{layout}, terms_{terms}, before_{before}, score_{score} {}

  /// `scale` is the row's largest weight.
  [[nodiscard]] Range of(const Line& line, double scale) const {
    const std::size_t i = line.index;
    switch (line.kind) {
      case Line::Kind::model:
        return {gain(i, spec_.goal), infinity};
      case Line::Kind::threshold: {
        const double present = spec_.input_value(spec_.inputs[i], before_[spec_.inputs[i].feature]);
        return loosen(
            {(*spec_.scorer.thresholds)[i] + spec_.tolerance(spec_.inputs[i].feature) - present, infinity},
            present, scale);
      }
      case Line::Kind::total:
        return loosen(total(i), before_[i], scale);
      case Line::Kind::own:
        return loosen(own(i), before_[i], scale);
      case Line::Kind::unchanged:
        return loosen({0, 0}, 0, scale);
      case Line::Kind::sum: {
        const double present = spec_.sums[i].at(before_);
        if (is_missing(present)) return {};
        return loosen(terms_.linear[i].including(present).shifted(-present), spec_.sums[i].magnitude(before_),
                      scale);
      }
      case Line::Kind::option:
        return option(line, scale);
      case Line::Kind::change:
      case Line::Kind::at_level:
      case Line::Kind::filled:
      case Line::Kind::fixed:
        break;
    }
    return {};
  }

  /// The gain that takes a score to a goal. The allowance stays under `Spec::least_margin`, so that a plan
  /// which only ties with the cut-off is never offered.
  static double need(double goal, double score) {
    return goal - score - std::min(1e-12 * (1 + std::abs(score)), Spec::least_margin / 4);
  }

  /// What linear model `m` must gain, so that it reaches a goal even at the worst values within tolerance.
  [[nodiscard]] double gain(std::size_t m, double goal) const {
    if (spec_.scorer.linear && spec_.tolerances.empty()) return need(goal, score_);
    const BoundModel& model = spec_.models[m];
    std::vector<double> scratch;
    double score = spec_.score(model, before_, scratch);
    for (std::size_t i = 0; i < model.inputs.size(); ++i) {
      const std::size_t f = model.inputs[i].feature;
      if (!is_missing(before_[f])) score -= std::abs(model.scorer->linear->weights[i]) * spec_.tolerance(f);
    }
    return need(goal, score);
  }

  /// How far a numeric feature may move in all.
  [[nodiscard]] Range total(std::size_t f) const {
    if (is_missing(before_[f])) return layout_.side_effected(f) ? Range{} : own(f);
    if (spec_.schema[f].has_levels()) return {};
    const Range bounds = terms_.features[f].bounds.including(before_[f]).shifted(-before_[f]);
    const Range range = layout_.side_effected(f) ? bounds : bounds.meet(own(f));
    if (layout_.modes[f] != Mode::covering) return range;
    return before_[f] == 1 || range.max >= 1 ? Range{} : Range{-infinity, 0};
  }

  [[nodiscard]] Range own(std::size_t f) const {
    const bool skipped = is_missing(before_[f]) && terms_.features[f].direction != Direction::none;
    return skipped ? Range{} : terms_.features[f].change();
  }

  /// May a category or ordinal end at this level?
  [[nodiscard]] bool allows(std::size_t f, std::size_t level) const {
    const FeatureTerms& terms = terms_.features[f];
    if (is_missing(before_[f])) return terms.direction != Direction::none && f < spec_.schema.size();
    const double from = spec_.coordinate(f, before_[f]);
    const auto to = static_cast<double>(level);
    return from == to || (terms.bounds.including(before_[f]).contains(spec_.schema[f].numbers[level]) &&
                          terms.change().contains(to - from) &&
                          (!terms.listed_moves || spec_.pricing[f].find(from, to) != nullptr));
  }

  static Range loosen(Range range, double present, double scale) {
    const double size = (is_missing(present) ? 0 : std::abs(present)) + 10 * scale;
    return {range.min - sum_tolerance * (size + std::abs(range.min)),
            range.max + sum_tolerance * (size + std::abs(range.max))};
  }

 private:
  [[nodiscard]] Range option(const Line& line, double scale) const {
    const Implication& rule = spec_.implications[line.index];
    const Predicate& predicate = line.predicate;
    const double present = before_[predicate.feature];
    if (!terms_.implications[line.index] || rule.skipped(before_)) return {};
    if (spec_.schema[predicate.feature].has_levels()) {
      return {UnitEffect::meets(spec_, line, before_, present) ? 0.0 : 1.0, infinity};
    }
    const double gap =
        10 * sum_tolerance * (std::abs(present) + std::abs(predicate.value) + 10 * scale) + 1e-300;
    Range range = predicate.ranges(gap)[line.half];
    if (line.consequence && rule.excuses(predicate, before_)) range = range.including(present);
    return loosen(range.shifted(-present), present, scale);
  }

  const Spec& spec_;
  const Layout& layout_;
  const Terms& terms_;
  Values before_;
  double score_;
};

}  // namespace recourse::detail
