#pragma once

// Where the cover network's training starts: at the weights that counting alone would give.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "recourse/learned/detail/cover_network/choice_loss.hpp"
#include "recourse/learned/detail/plan_codes.hpp"

namespace recourse::detail::learned {

/// The log-odds of what is all but certain.
inline constexpr float certain = 8;

/// How often the takers of each unit have each need.
struct NeedCounts {
  nn::Matrix having;  ///< A row per unit.
  nn::Matrix takers;  ///< One column.
  nn::Matrix strays;  ///< One column: the takers to expect from wrong labels.
  nn::Matrix usual;   ///< One row: the share of all people with each need.

  /// The units are the `parts` of the plans or, if that is 0, the plans. `wrong` is the share of wrong
  /// labels.
  NeedCounts(const Choices& choices, std::size_t needs, std::size_t parts, double wrong) {
    having.setZero(signed_size(parts > 0 ? parts : choices.plans.size()), signed_size(needs));
    takers = strays = nn::Matrix::Zero(having.rows(), 1);
    usual.setZero(1, having.cols());
    const auto for_units = [&](std::size_t plan, const auto& visit) {
      if (parts == 0) return visit(signed_size(plan));
      for (const std::size_t part : choices.plans[plan]) visit(signed_size(part));
    };
    for (std::size_t row = 0; const NeedList& person : choices.people) {
      for_units(choices.labels[row++], [&](nn::Index unit) {
        ++takers(unit);
        for (const std::size_t need : person) ++having(unit, signed_size(need));
      });
      for (const std::size_t need : person) ++usual(signed_size(need));
    }
    usual /= static_cast<float>(choices.people.size() + 1);
    const auto each = static_cast<float>(wrong * real(choices.people.size()) / real(choices.plans.size()));
    for (std::size_t plan = 0; plan < choices.plans.size(); ++plan)
      for_units(plan, [&](nn::Index unit) { strays(unit) += each; });
  }

  /// Bayes' rule. A need is as common as usual among a unit's takers, unless it is a bar: then only strays
  /// have it.
  [[nodiscard]] nn::Matrix bars(float prior_odds) const {
    nn::Matrix odds(having.rows(), having.cols());
    for (nn::Index unit = 0; unit < odds.rows(); ++unit) {
      const float stray = std::clamp(strays(unit) / takers(unit), 0.003F, 0.3F);
      const auto with = having.row(unit).array();
      odds.row(unit) = prior_odds + with * std::log(stray) +
                       (takers(unit) - with) * ((1 - stray * usual.array()) / (1 - usual.array())).log();
    }
    return odds.array().min(certain).max(-certain);
  }
};

/// A plan's merit starts as the log of the share, among the people whom it suits, who were given it.
inline CoverWeights start_whole(const NeedCounts& counts) {
  CoverWeights weights;
  weights.bars = counts.bars(-1);
  const nn::Matrix barred = 1 / (1 + (-weights.bars.array()).exp());
  const nn::Matrix excluded = barred * counts.usual.row(0).asDiagonal();
  weights.merits =
      (counts.takers.array() / counts.takers.sum()).log() - (1 - excluded.array()).log().rowwise().sum();
  return weights;
}

/// A part starts as likely to serve the features that it is known to touch or, where effects are not known,
/// the needs that are common among its takers. Its merit is minus the number that it serves.
inline CoverWeights start_parts(const NeedCounts& counts, const TrainingSet& sample, const Needs& needs) {
  CoverWeights weights;
  weights.bars = counts.bars(-4);
  const nn::Matrix expected = counts.takers * counts.usual;
  weights.holes = (8 * ((expected.array() + 1) / (counts.having.array() + 1)).log()).min(2).max(-2);
  if (sample.book.kind == PlanKind::discrete) {
    for (nn::Index part = 0; const std::vector<std::size_t>& touched : touched_features(sample)) {
      for (std::size_t need = 0; float& hole : row_of(weights.holes, part++))
        hole = std::ranges::binary_search(touched, needs.feature(need++)) ? -6 : 4;
    }
  }
  weights.merits = -(1 / (1 + weights.holes.array().exp())).rowwise().sum();
  return weights;
}

}  // namespace recourse::detail::learned
