#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recourse/core/concepts.hpp"
#include "recourse/core/condition.hpp"

namespace recourse {

/// What an action does to one feature. Effects are worked out from the person's present values and add up.
struct Effect {
  enum class Kind { add, set, scale };

  std::string feature;
  Kind kind = Kind::add;
  Value value;

  /// On an ordinal the amount is in levels; on a binary feature 1 grants it and -1 takes it away.
  static Effect add(std::string feature, double amount) { return {std::move(feature), Kind::add, amount}; }
  static Effect grant(std::string feature) { return add(std::move(feature), 1); }
  static Effect set(std::string feature, Value to) { return {std::move(feature), Kind::set, std::move(to)}; }

  /// Adds a percentage of the present value: -10 cuts it by a tenth. On an integer the amount is rounded.
  static Effect scale(std::string feature, double percent) {
    return {std::move(feature), Kind::scale, percent};
  }
};

struct NamedAction {
  std::string name;
  double cost = 0;  ///< Each time it is taken.
  std::vector<Effect> effects;
  bool is_signed = false;  ///< May be subtracted instead, at the same cost, unless it sets a value.
  int max_times = 1;
  std::string group;                    ///< A plan holds at most one action of a group.
  std::string unit;                     ///< For printing: "100 g".
  std::vector<Condition> requirements;  ///< On the person's present values.
  double second_cost = 0;               ///< Traded against `cost` by `Exact::pareto`.
  std::string origin;                   ///< Where it was written, for messages: "actions.csv, row 4".
};

using Catalog = std::vector<NamedAction>;

/// A user's own action type. It may also have `is_signed()`, `max_times()`, `group()`, `unit()`,
/// `requirements()` and `second_cost()`, with the meanings that `NamedAction` gives them.
template <class A>
concept Action = requires(const A& action) {
  { action.name() } -> std::convertible_to<std::string_view>;
  { action.cost() } -> std::convertible_to<double>;
  { action.effects() } -> detail::RangeOf<Effect>;
};

namespace detail {

inline constexpr std::size_t max_actions = 1'000'000;

template <Action A>
NamedAction to_named(const A& action) {
  NamedAction named{.name = std::string{action.name()}, .cost = static_cast<double>(action.cost())};
  for (auto&& effect : action.effects()) named.effects.push_back(effect);
  if constexpr (requires { action.is_signed(); }) named.is_signed = action.is_signed();
  if constexpr (requires { action.max_times(); }) named.max_times = static_cast<int>(action.max_times());
  if constexpr (requires { action.group(); }) named.group = action.group();
  if constexpr (requires { action.unit(); }) named.unit = action.unit();
  if constexpr (requires { action.second_cost(); }) named.second_cost = action.second_cost();
  if constexpr (requires { action.requirements(); }) {
    for (auto&& condition : action.requirements()) named.requirements.push_back(condition);
  }
  return named;
}

}  // namespace detail
}  // namespace recourse
