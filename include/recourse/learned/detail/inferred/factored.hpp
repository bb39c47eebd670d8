#pragma once

// Opaque plans as unions of hidden actions with additive costs. Once the actions are known, a plan that one
// person took is known as well as the commonest: it is that person's cheapest cover.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "recourse/core/detail/sort.hpp"
#include "recourse/learned/detail/inferred/action_costs.hpp"
#include "recourse/learned/detail/inferred/hidden_actions.hpp"
#include "recourse/learned/detail/inferred/plan_order.hpp"
#include "recourse/learned/options.hpp"

namespace recourse::detail::learned {

/// The most needs over which actions are sought, and the most actions that are priced: a Newton step takes
/// their cube.
inline constexpr std::size_t most_factored_needs = 320;
inline constexpr std::size_t most_priced = 600;

/// The plans that have so many takers that at most about `overlooked` of the needs that they serve are
/// unseen, and several times as many as a plan typically gets by wrong labels.
inline std::vector<std::size_t> trusted_plans(const Evidence& evidence, double overlooked = 0.5) {
  std::vector<std::size_t> plans = evidence.commonest(3000);
  std::vector<std::size_t> outliers;
  for (std::size_t i = 0; i <= plans.size() / 5; ++i) outliers.push_back(evidence.outliers[plans[i]]);
  std::ranges::sort(outliers);
  const std::size_t fewest = 3 * outliers[outliers.size() / 2];
  std::erase_if(plans, [&](std::size_t plan) {
    return evidence.takers[plan].size() < fewest || evidence.overlooked(plan) > overlooked;
  });
  return plans;
}

/// A plan that is no union of known actions may serve as an action itself. The smallest go first, since a
/// plan of one action is a part of larger ones. With few needs, most actions are found this way.
inline void add_whole_plans(BitRows& actions, std::vector<std::size_t> plans, const Evidence& evidence) {
  sort_by(plans, [&](std::size_t plan) { return ones(evidence.seen[plan]); });
  for (const std::size_t plan : plans) {
    std::vector<Word> served = actions.empty_row();
    for (std::size_t action = 0; action < actions.size(); ++action) {
      if (outside(actions[action], evidence.seen[plan]) <= (evidence.overlooked(plan) > 0.05 ? 1U : 0U))
        unite(served, actions[action]);
    }
    if (!inside(evidence.seen[plan], served) && actions.size() < most_priced)
      actions.push_back(evidence.seen[plan]);
  }
}

/// Finds the decomposition of each plan: the actions that it is made of. Each person votes that their plan is
/// their cheapest cover. A cover belongs to the plan that gave it the most votes, and a plan keeps the best
/// of its covers.
inline std::vector<Parts> vote_decompositions(const PricedActions& actions, const TrainingSet& sample,
                                              const Evidence& evidence) {
  constexpr std::size_t most_voters = 12;
  std::map<std::pair<std::size_t, Parts>, double> votes;
  for (const std::size_t plan : affordable_plans(evidence)) {
    const std::vector<std::size_t>& takers = evidence.takers[plan];
    const std::size_t voters = std::min(takers.size(), most_voters);
    for (const std::size_t row : std::span{takers}.first(voters)) {
      votes[{plan, actions.cover(evidence.people[row])}] += real(takers.size()) / real(voters);
    }
  }
  std::vector<std::tuple<double, std::size_t, std::size_t, Parts>> order;
  for (const auto& [key, count] : votes) {
    const std::size_t misses = outside(evidence.seen[key.first], actions.serves().union_of(key.second));
    order.emplace_back(-count * (misses == 0 ? 2 : 1), misses, key.first, key.second);
  }
  std::ranges::sort(order);
  std::vector<Parts> decompositions(sample.plans());
  std::set<Parts> taken;
  for (const auto& [weight, misses, plan, decomposition] : order) {
    if (taken.insert(decomposition).second && decompositions[plan].empty())
      decompositions[plan] = decomposition;
  }
  return decompositions;
}

inline Ranking rank_decompositions(const PricedActions& actions, const std::vector<Parts>& decompositions,
                                   const Evidence& evidence) {
  Ranking ranking{affordable_plans(evidence), BitRows{0, evidence.width()}};
  std::erase_if(ranking.plans, [&](std::size_t plan) { return decompositions[plan].empty(); });
  sort_by(ranking.plans, [&](std::size_t plan) { return actions.cost(decompositions[plan]); });
  for (const std::size_t plan : ranking.plans)
    ranking.serves.push_back(actions.serves().union_of(decompositions[plan]));
  return ranking;
}

/// Hidden actions, and the ones that each plan is made of.
struct Factoring {
  PricedActions actions;
  std::vector<Parts> decompositions;  ///< Empty for a plan that is nobody's cheapest cover.

  Factoring(PricedActions found, const TrainingSet& sample, const Evidence& evidence)
      : actions{std::move(found)}, decompositions{vote_decompositions(actions, sample, evidence)} {}
};

/// Nothing if too few plans are known well, or their covers are hard to solve.
inline std::optional<Factoring> factor_plans(const TrainingSet& sample, const Evidence& evidence,
                                             const LearnOptions& options) {
  const std::vector<std::size_t> trusted = trusted_plans(evidence);
  if (trusted.size() < 8) return std::nullopt;
  BitRows serves = ActionFactorization{evidence, trusted_plans(evidence, 8)}.run(options.seed);
  add_whole_plans(serves, trusted, evidence);

  PricedActions actions = priced_by_size(serves);
  if (!actions.tractable(evidence.people)) return std::nullopt;
  PairwiseCostFit fit;
  for (int round = 0; round < 4; ++round) {
    require_running(options.stop);
    std::vector<Parts> decompositions(sample.plans());
    for (const std::size_t plan : trusted)
      decompositions[plan] = actions.cover(evidence.seen[plan], evidence.seen[plan]);
    actions = fit_costs(actions, decompositions, evidence, fit);
  }
  return Factoring{std::move(actions), sample, evidence};
}

}  // namespace recourse::detail::learned
