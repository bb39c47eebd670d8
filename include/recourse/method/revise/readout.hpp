#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "recourse/method/local/domains.hpp"
#include "recourse/method/revise/setup.hpp"

namespace recourse::detail {

/// Reads one person's variables off a decoded row. There is a variable for each feature that the manifold
/// models and the person has, even if it cannot move. Levels that the manifold never saw are closed.
class Readout {
  struct Place {
    const Binding::Column* column = nullptr;
    double scale = 1;
    std::vector<double> open_levels = {};
  };

  std::vector<Place> places_;  ///< By variable.

 public:
  /// The checker holds the person.
  Readout(const ReviseSetup& setup, Checker& checker, const RuleSettings& settings)
      : variables{setup.spec, checker, settings, bind(setup, checker.before(), settings, places_)} {}

  /// A typical difference between people, in counts.
  [[nodiscard]] double scale(std::size_t v) const { return places_[v].scale; }

  /// Their counts. Empty if it has no levels.
  [[nodiscard]] std::span<const double> open_levels(std::size_t v) const { return places_[v].open_levels; }

  /// The place in a decoded row of a variable's number or, for a category, of the probability of this count.
  [[nodiscard]] std::size_t slot(std::size_t v, double count = 0) const {
    const Binding::Column& column = *places_[v].column;
    return column.offset + (is_category(v) ? column.places[variables[v].level(count)] : 0);
  }

  [[nodiscard]] bool is_category(std::size_t v) const {
    return variables[v].kind == Variable::Kind::category;
  }

  /// Need not be whole, or in the domain. A category is at its likeliest open level.
  [[nodiscard]] double read(std::size_t v, std::span<const float> decoded) const {
    const Variable& variable = variables[v];
    if (!is_category(v)) return (decoded[slot(v)] - variable.from) / variable.step;
    double best = 0;
    for (const double count : open_levels(v)) {
      if (decoded[slot(v, count)] > decoded[slot(v, best)]) best = count;
    }
    return best;
  }

  /// The assignment nearest to a decoded row.
  void snap(std::span<const float> decoded, Assignment& x) const {
    x.clear();
    for (std::size_t v = 0; v < variables.size(); ++v) {
      if (const double count = variables[v].snap(read(v, decoded)); count != 0) x.push_back({v, count});
    }
  }

  Variables variables;

 private:
  static std::vector<Variable> bind(const ReviseSetup& setup, Values before, const RuleSettings& settings,
                                    std::vector<Place>& places) {
    const Spec& spec = setup.spec;
    std::vector<Variable> list;
    for (std::size_t c = 0; c < setup.binding.columns().size(); ++c) {
      const Binding::Column& column = setup.binding.columns()[c];
      const ManifoldColumn& learned = setup.manifold.columns()[c];
      if (!column.feature || learned.conditioned) continue;
      const std::size_t f = *column.feature;
      if (spec.dependencies.follows(f) || !spec.schema[f].is_known(before[f])) continue;
      Variable& variable = list.emplace_back(feature_variable(spec, settings, before, f));
      for (std::size_t level = 0; level < column.places.size(); ++level) {
        if (column.places[level] == learned.levels.size()) variable.level_costs[level] = infinity;
      }
      if (variable.has_levels()) variable.span_levels();
      places.push_back(
          {&column, variable.divisible() ? learned.scale / variable.step : 1, variable.level_counts()});
    }
    return list;
  }
};

}  // namespace recourse::detail
