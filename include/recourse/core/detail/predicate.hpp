#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <vector>

#include "recourse/core/schema.hpp"

namespace recourse::detail {

/// A condition, bound to the schema. A missing value meets none.
struct Predicate {
  std::size_t feature = 0;
  Relation relation = Relation::equal;
  double value = 0;
  bool unordered = false;

  [[nodiscard]] bool holds(double x) const {
    switch (relation) {
      case Relation::less:
        return x < value;
      case Relation::at_most:
        return x <= value;
      case Relation::equal:
        return x == value;
      case Relation::not_equal:
        return x < value || x > value;
      case Relation::at_least:
        return x >= value;
      case Relation::greater:
        break;
    }
    return x > value;
  }

  /// For someone who fails it at `before`: is `x` no further from meeting it?
  [[nodiscard]] bool no_further(double before, double x) const {
    return unordered ? x == before : Range{value, value}.including(before).contains(x);
  }

  [[nodiscard]] Predicate negated() const {
    constexpr std::array opposite{Relation::at_least, Relation::greater, Relation::not_equal,
                                  Relation::equal,    Relation::less,    Relation::at_most};
    return {feature, opposite[static_cast<std::size_t>(relation)], value, unordered};
  }

  /// The values that meet it, as one or two closed ranges that stop `gap` short of an excluded value.
  [[nodiscard]] std::array<Range, 2> ranges(double gap) const {
    const Range below{-infinity, value - gap};
    const Range above{value + gap, infinity};
    if (relation == Relation::not_equal) return {below, above};
    if (relation == Relation::less) return {below, below};
    if (relation == Relation::greater) return {above, above};
    const Range closed{relation == Relation::at_most ? -infinity : value,
                       relation == Relation::at_least ? infinity : value};
    return {closed, closed};
  }
};

using Predicates = std::vector<Predicate>;

inline Predicates bind_conditions(const Schema& schema, const std::vector<Condition>& conditions) {
  Predicates bound;
  for (const Condition& condition : conditions) {
    const std::size_t feature = schema.index(condition.feature);
    const bool unordered = schema[feature].type == Type::category;
    if (unordered && condition.relation != Relation::equal && condition.relation != Relation::not_equal) {
      fail("the category '", condition.feature, "' has no order: compare it with == or !=");
    }
    const double value = schema[feature].encode(condition.value);
    if (!std::isfinite(value)) fail("'", condition.feature, "' must be compared with a finite number");
    bound.push_back({feature, condition.relation, value, unordered});
  }
  return bound;
}

inline bool all_hold(const Predicates& predicates, Values x) {
  return std::ranges::all_of(predicates, [&](const Predicate& p) { return p.holds(x[p.feature]); });
}

struct Implication {
  Predicates when;
  Predicates then;
  std::string label;

  [[nodiscard]] bool skipped(Values before) const {
    const auto unknown = [&](const Predicate& p) { return is_missing(before[p.feature]); };
    return std::ranges::any_of(when, unknown) || std::ranges::any_of(then, unknown);
  }

  /// Whether the person already breaks the rule through this one of `then`.
  [[nodiscard]] bool excuses(const Predicate& part, Values before) const {
    return !part.holds(before[part.feature]) && all_hold(when, before);
  }

  [[nodiscard]] bool allows(Values before, Values after) const {
    if (skipped(before) || !all_hold(when, after)) return true;
    return std::ranges::all_of(then, [&](const Predicate& part) {
      const double x = after[part.feature];
      return part.holds(x) || (excuses(part, before) && part.no_further(before[part.feature], x));
    });
  }
};

}  // namespace recourse::detail
