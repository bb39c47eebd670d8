#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "recourse/learned/detail/selection.hpp"

namespace recourse {
namespace detail::learned {

inline void validate(const LearnOptions& options) {
  const std::optional<double> share = options.validation_share;
  if (share && !(*share > 0 && *share < 1))
    fail("validation_share is ", *share, "; it must be above 0 and below 1");
  nn::detail::require_between("neighbours", options.neighbours, 1, Nearest::most_neighbours);
  const LearnNetworkOptions& network = options.network;
  if (!(network.work > 0)) fail("network.work is ", network.work, "; it must be above 0");
  for (const double weight :
       {network.cross_entropy_weight.value_or(0), network.absolute_weight, network.plan_weight})
    nn::detail::require_non_negative("a weight of the loss", weight);
  if (options.threads < 0) fail("threads is ", options.threads, "; it must be at least 0");
}

inline void validate(const History& history) {
  require_plan_each(history);
  if (history.size() == 0) fail("the history is empty: there is nobody to learn from");
  if (history.features.empty()) fail("the history has no features");
  Names names;
  for (const Feature& feature : history.features) {
    if (!names.add(feature.name)) fail("the history names the feature '", feature.name, "' twice");
    if (feature.levels.size() != feature.numbers.size())
      fail("'", feature.name, "' needs a number for each level");
  }
  if (history.kind == PlanKind::discrete && history.actions.empty())
    fail("a discrete history needs the actions and their effects");
  Names actions;
  for (const NamedAction& action : history.actions) actions.add(action.name);
  for (std::size_t row = 0; row < history.size(); ++row) {
    within({}, text("row ", row), [&] {
      require_person(history.features, history.people[row]);
      if (history.plans[row].empty()) fail("the plan is empty");
      if (history.kind != PlanKind::id) require_actions(history.plans[row], actions);
    });
  }
  const std::vector<std::string> plans = canonical_plans(history);
  if (std::ranges::count(plans, plans[0]) == std::ssize(plans)) {
    fail("everyone in the history has the same plan, '", plans[0], "'; learning needs at least two");
  }
  if (Encoder{history}.size() == 0) fail("the history has no values: every cell is missing");
}

/// At least one person on each side, and by default at most 10,000 held out, which measures an accuracy to
/// within one percentage point.
inline double validation_share(std::size_t people, const LearnOptions& options) {
  const double count = real(people);
  const double usual = std::min({0.2 * count, std::max(1000.0, 0.1 * count), 10'000.0});
  return std::clamp(options.validation_share ? *options.validation_share * count : usual, 1.0, count - 1) /
         count;
}

}  // namespace detail::learned

/// Learns to suggest the plans that a history gave. The same history and options give the same generator, and
/// the work is bounded by counts, never by the clock. Throws `Error` for a history that is empty, has a
/// single plan or names an unknown action, for training that diverges, and when cancelled.
inline Generator learn(const History& history, const LearnOptions& options = {}) {
  using namespace detail::learned;
  validate(options);
  validate(history);
  ModelSelection selection{split_history(history, validation_share(history.size(), options), options.seed),
                           options};
  selection.run();
  return std::move(selection).finish(history);
}

}  // namespace recourse
