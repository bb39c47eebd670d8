#pragma once

// A problem whose model is a CEVAE under a treatment, from files.

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <utility>

#include "recourse/explainer.hpp"
#include "recourse/io/causal_table.hpp"
#include "recourse/io/load.hpp"
#include "recourse/method/causal.hpp"

namespace recourse {
namespace detail {

/// Which outcome is good can never be guessed: yes is good for `recovered`, and bad for `died`.
inline void choose_good_outcome(const CausalColumn& outcome, std::string good, io::RulesFile& rules) {
  if (good.empty() && rules.good_label) good = rules.good_label->name;
  rules.good_label.reset();
  const bool real = outcome.labels.empty();
  if (real && !rules.rules.target.by_score()) {
    fail("'", outcome.name, "' holds amounts, so the rules must give [target] score, the amount to pass, ",
         "or [target] range");
  }
  if (good.empty() && real && rules.rules.target.range) return;
  const CausalColumn choices =
      real ? CausalColumn{"the good side of " + outcome.name, {"low", "high"}} : outcome;
  if (good.empty()) {
    fail("say whether '", choices.labels[0], "' or '", choices.labels[1], "' is the good outcome of '",
         outcome.name, "': in quotes as [target] class");
  }
  rules.rules.target.good_class = static_cast<std::size_t>(choices.value_of(good));
}

/// Lets the rules that a CEVAE was trained under serve for its plans too.
inline void fit_rules_to(const ManifoldColumn& column, Rules& rules) {
  FeatureRules& own = rules.features[column.name];
  if (column.conditioned && !has_price(own) && !has_price(rules.defaults)) own.direction.reset();
  if (column.conditioned && !own.direction && rules.defaults.direction == Direction::none)
    own.direction = Direction::none;
  if (column.likelihood == Likelihood::category) {  // No plan can end on a level that no one had.
    const Feature seen{.levels = column.levels};
    std::erase_if(own.values, [&](const Value& value) { return !seen.match(value.text()); });
    own.codes.clear();
  }
  adopt_column(own, rules.defaults, column);
}

}  // namespace detail

namespace io {

/// Its messages name the source.
inline Cevae read_cevae(const Source& source) {
  try {
    if (source.content) {
      std::istringstream in{*source.content};
      return Cevae::load(in);
    }
    std::ifstream in{source.path, std::ios::binary};
    return Cevae::load(in);
  } catch (const Error& error) {
    throw Error{detail::text(source.path, ": ", error.what()), ErrorKind::model};
  }
}

/// What is asked of a CEVAE, in the labels of its table.
struct CausalGoal {
  std::string under = {};  ///< The treatment that everyone is given.
  /// The outcome that plans seek; "high" or "low" for a real one. By default the label in `[target] class`.
  std::string good = {};
};

/// `load` for the problem that `causal_problem` describes.
inline Loaded load_causal(const Cevae& cevae, const CausalGoal& goal, Sources sources) {
  const int treatment = cevae.treatment_column().value_of(goal.under);
  RulesFile rules = detail::take_rules(sources);
  detail::blame(ErrorKind::rules, [&] {
    detail::choose_good_outcome(cevae.outcome_column(), goal.good, rules);
    for (const ManifoldColumn& column : cevae.columns()) detail::fit_rules_to(column, rules.rules);
  });
  sources.rules = std::move(rules);
  return load(detail::CausalModel{cevae, treatment}, std::move(sources));
}

/// The method for such a problem, unless another is asked for: REVISE on the same CEVAE, since the cheapest
/// plan may lie where it has seen no one. Named actions and a floor on realism rule REVISE out.
inline Method causal_method(const Problem& problem) {
  const Realism& floor = problem.rules().realism;
  return problem.catalog().empty() && !floor.share && !floor.score ? Method::revise : Method::automatic;
}

}  // namespace io
}  // namespace recourse
