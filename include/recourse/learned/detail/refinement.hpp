#pragma once

// Inference and the cover network, each doing what the other cannot. Gradient descent does not find the
// actions behind opaque plans, but factorisation does. Factorisation reads only what a plan's takers had in
// common, so it gets a few needs wrong, more so among wrong labels. The network also learns from everyone who
// was *not* given a plan. So it takes the hidden actions as its parts, and corrects what they serve and cost.

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include "recourse/learned/detail/cover_network/training.hpp"
#include "recourse/learned/detail/inferred/factored.hpp"

namespace recourse::detail::learned {

/// The takers of the plans that have enough of them for their decompositions to be trusted.
inline Choices decomposed_choices(const Factoring& factoring, const TrainingSet& sample, const Needs& needs,
                                  const Evidence& evidence) {
  constexpr std::size_t fewest_takers = 4;
  Choices choices;
  for (std::size_t plan = 0; plan < sample.plans(); ++plan) {
    if (factoring.decompositions[plan].empty() || evidence.takers[plan].size() < fewest_takers) continue;
    for (const std::size_t row : sample.takers[plan]) {
      choices.people.push_back(list_needs(needs, sample.history.people[row]));
      choices.labels.push_back(choices.plans.size());
    }
    choices.plans.push_back(factoring.decompositions[plan]);
  }
  return choices;
}

/// No part is barred, and each hole is likely but open to doubt.
inline CoverWeights start_from(const PricedActions& actions) {
  constexpr float likely = 4;
  constexpr float dearest = 300;  // its cost as a merit: enough to tell close costs apart
  const BitRows& serves = actions.serves();
  const nn::Matrix ones = nn::Matrix::Ones(signed_size(serves.size()), signed_size(serves.width()));
  CoverWeights weights{ones.col(0), -2 * certain * ones, likely * ones};
  for (std::size_t action = 0; action < serves.size(); ++action) {
    weights.merits(signed_size(action)) = -dearest * static_cast<float>(actions.costs()[action]);
    for_each_bit(serves[action],
                 [&](std::size_t need) { row_of(weights.holes, signed_size(action))[need] = -likely; });
  }
  return weights;
}

/// Actions that no plan holds have learned nothing, and are dropped.
inline PricedActions read_off_actions(const CoverWeights& weights, const std::vector<Parts>& plans) {
  Parts held;
  for (const Parts& plan : plans) held.insert(held.end(), plan.begin(), plan.end());
  sort_distinct(held);
  const double scale = weights.merits.cwiseAbs().maxCoeff() + 1e-9;
  BitRows serves{held.size(), static_cast<std::size_t>(weights.holes.cols())};
  std::vector<double> costs(held.size());
  for (std::size_t at = 0; at < held.size(); ++at) {
    costs[at] = std::max(1e-3, -weights.merits(signed_size(held[at])) / scale);
    for (std::size_t need = 0; need < serves.width(); ++need) {
      if (row_of(weights.holes, signed_size(held[at]))[need] < 0) set_bit(serves[at], need);
    }
  }
  return {std::move(serves), std::move(costs)};
}

/// Nothing if too few plans are known, or the covers turn out hard to solve.
inline std::optional<Factoring> refine(const Factoring& factoring, const TrainingSet& sample,
                                       const Needs& needs, const Evidence& evidence, LearnOptions options) {
  options.network = {.work = options.network.work};  // the rest describes the network that was asked for
  const CoverSchedule schedule = schedule_cover(sample, needs, factoring.actions.costs().size(), options);
  if (std::isinf(schedule.work)) return std::nullopt;
  const Choices choices = decomposed_choices(factoring, sample, needs, evidence);
  if (choices.plans.size() < 2) return std::nullopt;
  const TrainedCover trained =
      train_cover({start_from(factoring.actions), 0.02}, choices, schedule.training, options);
  PricedActions actions = read_off_actions(trained.weights, choices.plans);
  if (!actions.tractable(evidence.people)) return std::nullopt;
  return Factoring{std::move(actions), sample, evidence};
}

}  // namespace recourse::detail::learned
