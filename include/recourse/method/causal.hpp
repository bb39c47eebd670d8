#pragma once

// Recourse under an intervention do(t): sections 3.1 and 4.2 of Joshi et al.'s REVISE.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recourse/core/detail/pool.hpp"
#include "recourse/manifold/cevae.hpp"
#include "recourse/method/revise.hpp"

namespace recourse {

namespace detail {

/// What a CEVAE expects of a person under do(treatment), as a `DifferentiableClassifier`. Class 1 is the
/// outcome 1. A real outcome is a score, whose cut-off is `Target::score`. A level is its place in its
/// column.
class CausalModel {
 public:
  CausalModel(Cevae cevae, int treatment) : cevae_{std::move(cevae)}, treated_{is_treated(treatment)} {
    find_inputs();
  }

  [[nodiscard]] std::vector<std::string> features() const {
    std::vector<std::string> names;
    for (const ManifoldColumn& column : cevae_.columns()) names.push_back(column.name);
    return names;
  }

  [[nodiscard]] std::vector<Categories> categories() const {
    std::vector<Categories> all;
    for (const ManifoldColumn& column : cevae_.columns()) {
      if (!column.levels.empty()) all.push_back({column.name, column.levels});
    }
    return all;
  }

  [[nodiscard]] LinkFunction link() const {
    return networks().binary() ? LinkFunction::log_odds : LinkFunction::score;
  }
  [[nodiscard]] static std::size_t classes() { return 2; }
  [[nodiscard]] double log_odds(Values x) const { return margin(x, 1); }

  [[nodiscard]] double margin(Values x, std::size_t target) const {
    const auto work = workspaces_->borrow();
    return side(target) * answer(*work, x, false).score;
  }

  /// An ordinal's slope is the mean over the steps to its neighbours. A category or a missing value has none.
  void gradient(Values x, std::size_t target, std::span<double> out) const {
    if (out.size() != places_.size()) fail("the gradient has ", places_.size(), " values");
    const auto work = workspaces_->borrow();
    std::ranges::transform(answer(*work, x, true).slopes, out.begin(),
                           [sign = side(target)](double each) { return sign * each; });
  }

 private:
  /// A column among the networks' inputs.
  struct Place {
    std::size_t first = 0;
    double gain = 0;  ///< For a number: the change of its input for a unit of its transformed value.
  };

  struct Answer {
    std::string person;  ///< The bytes of their values, so that a missing one equals itself.
    double score = 0;
    std::vector<double> slopes;  ///< Empty until they are asked for.
  };

  /// A search rounds its points to legal values, and so asks about the same person again and again. Each
  /// answer is kept until another with the same hash takes its place.
  struct Workspace {
    nn::Tape tape;
    std::array<Answer, 2048> recent;
  };

  const Answer& answer(Workspace& work, Values x, bool with_slopes) const {
    const std::string_view person{reinterpret_cast<const char*>(x.data()), x.size_bytes()};
    Answer& kept = work.recent[std::hash<std::string_view>{}(person) % work.recent.size()];
    if (!person.empty() && kept.person == person && !(with_slopes && kept.slopes.empty())) return kept;
    const nn::Matrix inputs = inputs_of(x);
    work.tape.clear();
    const nn::Var read = with_slopes ? work.tape.variable(inputs) : work.tape.constant(inputs);
    const nn::Var score = networks().score(read, treated_);
    if (with_slopes) work.tape.backward(score);
    kept.person = person;
    kept.score = score.value()(0, 0);
    kept.slopes.resize(with_slopes ? x.size() : 0);
    for (std::size_t c = 0; c < kept.slopes.size(); ++c)
      kept.slopes[c] = is_missing(x[c]) ? 0 : slope(c, x[c], read.gradient().data() + places_[c].first);
    return kept;
  }

  [[nodiscard]] const CevaeNetworks& networks() const { return networks_of(cevae_); }

  static double side(std::size_t target) {
    if (target > 1) fail("class ", target, " is not one of the model's 2");
    return target == 1 ? 1 : -1;
  }

  /// A number's input is affine in its transformed value, so two points give the gain.
  void find_inputs() {
    const std::vector<ManifoldColumn>& columns = cevae_.columns();
    nn::Matrix probes = nn::Matrix::Zero(2, std::ssize(columns));
    const std::span<float> far = row_of(probes, 1);
    for (std::size_t c = 0; c < columns.size(); ++c) far[c] = static_cast<float>(columns[c].scale);
    const nn::Matrix read = networks().inputs(probes);
    places_.resize(columns.size());
    std::size_t at = 0;
    for (const bool conditioned : {false, true}) {
      for (std::size_t c = 0; c < columns.size(); ++c) {
        if (columns[c].conditioned != conditioned) continue;
        const Head head{columns[c].likelihood, columns[c].levels.size()};
        places_[c] = {at, (row_of(read, 1)[at] - row_of(read, 0)[at]) / head.transformed(far[c])};
        at += head.inputs();
      }
    }
  }

  [[nodiscard]] nn::Matrix inputs_of(Values x) const {
    nn::Matrix row(1, std::ssize(x));
    std::ranges::transform(x, row.data(),
                           [](double value) { return static_cast<float>(std::clamp(value, -1e30, 1e30)); });
    require_rows(cevae_.columns(), row);
    return networks().inputs(row);
  }

  [[nodiscard]] double slope(std::size_t c, double value, const float* by_input) const {
    const ManifoldColumn& column = cevae_.columns()[c];
    if (column.likelihood == Likelihood::category || column.levels.size() == 1) return 0;
    if (column.likelihood == Likelihood::ordinal) {
      const auto level = static_cast<std::size_t>(value);
      return (by_input[std::max<std::size_t>(level, 1)] +
              by_input[std::min(level + 1, column.levels.size() - 1)]) /
             2;
    }
    const bool logarithmic =
        column.likelihood == Likelihood::positive || column.likelihood == Likelihood::count;
    return *by_input * places_[c].gain / (logarithmic ? 1 + std::abs(value) : 1);
  }

  Cevae cevae_;
  bool treated_;
  std::vector<Place> places_;
  std::shared_ptr<Pool<Workspace>> workspaces_ = std::make_shared<Pool<Workspace>>();
};

/// Fills in what a column says of a feature, where the rules are silent.
inline void adopt_column(FeatureRules& own, const FeatureRules& defaults, const ManifoldColumn& column) {
  if (column.conditioned) {
    const bool priced = has_rate(own) || own.fixed_cost || !own.moves.empty();
    if (own.direction ? own.direction != Direction::none : priced) {
      fail("the rules let '", column.name,
           "' change, but the CEVAE is conditioned on it: give it direction \"none\", ",
           "or train the CEVAE without conditioning on it");
    }
    own.direction = Direction::none;
  }
  const Likelihood kind = column.likelihood;
  if (!own.type && kind == Likelihood::binary) own.type = Type::binary;
  if (!own.type && kind == Likelihood::count) own.type = Type::integer;
  if (!own.type && kind == Likelihood::ordinal) own.type = Type::ordinal;
  if (kind == Likelihood::ordinal && own.values.empty()) own.values = as_values(column.levels);
  if (!own.min && (kind == Likelihood::count || kind == Likelihood::positive)) {
    own.min = std::max(0.0, defaults.min.value_or(0));
  }
}

}  // namespace detail

/// The problem of reaching `rules.target` under do(treatment). Types, levels and the floor of 0 on counts and
/// amounts come from the CEVAE's columns unless the rules give them, and its conditioned columns cannot
/// change.
inline Problem causal_problem(const Cevae& cevae, int treatment, Rules rules) {
  for (const ManifoldColumn& column : cevae.columns())
    detail::adopt_column(rules.features[column.name], rules.defaults, column);
  return Problem{detail::CausalModel{cevae, treatment}, std::move(rules)};
}

/// Searches the CEVAE's hidden confounder for plans under do(treatment). The outcome is that of the decoded
/// person, encoded afresh, so a plan holds for the values that it shows, and has passed the checker.
inline Revise causal_recourse(const Cevae& cevae, int treatment, Rules rules, ReviseOptions options = {}) {
  return Revise{causal_problem(cevae, treatment, std::move(rules)), cevae, std::move(options)};
}

struct Intervention {
  int treatment = 1;
  /// 0 to seek the outcome 0, or a low real one; `goal` then bounds the negated score.
  std::size_t good_class = 1;
};

/// Eq. 3 as published: descends from `start`, an encoding of `rows`, on the outcome that z itself gives under
/// the intervention. Its ends are not plans: z can cross while the person that it decodes to stays refused.
inline Descent descend_causal(const Cevae& cevae, const LatentCode& start, const nn::Matrix& rows,
                              Intervention intervention, const DescentOptions& options = {}) {
  detail::is_treated(intervention.treatment);
  if (intervention.good_class > 1)
    detail::fail("good_class is ", intervention.good_class, "; it must be 0 or 1");
  const auto score = [&](const DescentBatch& batch) {
    return (intervention.good_class == 1 ? 1.0F : -1.0F) *
           cevae.outcome_score(batch.latent, batch.context, intervention.treatment);
  };
  return descend(cevae, start, as_decoded(cevae.columns(), rows), score, options);
}

}  // namespace recourse
