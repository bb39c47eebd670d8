#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <istream>
#include <memory>
#include <numeric>
#include <optional>
#include <ostream>
#include <span>
#include <utility>
#include <vector>

#include "recourse/core/detail/lists.hpp"
#include "recourse/manifold/detail/cevae_origin.hpp"
#include "recourse/manifold/detail/cevae_training.hpp"
#include "recourse/manifold/detail/residual_trend.hpp"

namespace recourse {

class Cevae;

namespace detail {

inline const CevaeNetworks& networks_of(const Cevae& cevae);

inline bool is_treated(int treatment) {
  if (treatment != 0 && treatment != 1) fail("the treatment is ", treatment, "; it must be 0 or 1");
  return treatment == 1;
}

}  // namespace detail

/// Louizos et al.'s causal effect variational autoencoder: a hidden confounder z gives rise to a person's
/// attributes, their treatment and their outcome. Every network also reads the conditioned columns, and only
/// the others are decoded. It is a `DensityManifold`; it is immutable, and copies share it.
class Cevae {
 public:
  static Cevae train(std::vector<ManifoldColumn> columns, const Observations& data,
                     const CevaeOptions& options = {}) {
    Networks model = detail::untrained_cevae(std::move(columns), data, options);
    const double loss = detail::fit_cevae(model, data, options);
    detail::CevaeOrigin origin{.fingerprint = detail::fingerprint_of(data)};
    if (!model.binary()) origin.outcome.labels.clear();
    return {std::move(model), loss, std::move(origin)};
  }

  /// Also keeps the table's labels, which settle `options.outcome`, and the `training_effect`. That is
  /// cross-fitted unless `folds` is 0.
  static Cevae train(const CausalTable& table, CevaeOptions options = {},
                     std::size_t folds = usual_effect_folds) {
    detail::validate(table);
    options.outcome = table.outcome.labels.empty() ? Likelihood::real : Likelihood::binary;
    std::optional<EffectEstimate> estimate;
    if (folds != 0) estimate = cross_fit_effect(table.columns, table.data, options, folds);
    Cevae cevae = train(table.columns, table.data, options);
    if (!estimate) estimate = cevae.estimate_effect(table.data);
    cevae.origin_ = {table.treatment, table.outcome, cevae.origin_.fingerprint, estimate};
    return cevae;
  }

  /// The doubly robust average effect, with each person predicted by a CEVAE that learned from the other
  /// folds. The CEVAEs are not kept.
  static EffectEstimate cross_fit_effect(const std::vector<ManifoldColumn>& columns, const Observations& data,
                                         const CevaeOptions& options = {},
                                         std::size_t folds = usual_effect_folds) {
    detail::require_rows(columns, data.rows);
    detail::require_observations(data, options.outcome);
    detail::require_both_arms(data.treatments);
    const std::vector<std::size_t> fold_of =
        detail::deal_folds(data.treatments, folds, options.training.seed);
    std::vector<detail::EffectForecast> all(fold_of.size());
    for (std::size_t fold = 0; fold < folds; ++fold) {
      std::vector<std::size_t> inside;
      std::vector<std::size_t> outside;
      for (std::size_t i = 0; i < fold_of.size(); ++i) (fold_of[i] == fold ? inside : outside).push_back(i);
      const Cevae cevae = train(columns, detail::chosen_people(data, outside), options);
      const auto own = cevae.forecasts(detail::chosen_people(data, inside).rows);
      for (std::size_t k = 0; k < inside.size(); ++k) all[inside[k]] = own[k];
    }
    const nn::Matrix inputs = detail::untrained_cevae(columns, data, options).inputs(data.rows);
    EffectEstimate estimate = detail::corrected_effect(std::move(all), inputs, data);
    estimate.basis = EffectBasis::cross_fitted;
    return estimate;
  }

  [[nodiscard]] const std::vector<ManifoldColumn>& columns() const { return model_->heads.columns(); }
  [[nodiscard]] Likelihood outcome() const { return model_->outcome.likelihood; }
  /// Without a table they are named "treatment" and "outcome", with the labels 0 and 1.
  [[nodiscard]] const CausalColumn& treatment_column() const { return origin_.treatment; }
  [[nodiscard]] const CausalColumn& outcome_column() const { return origin_.outcome; }

  /// The negative objective for a held-out person, in nats. Of two settings with the same data, share and
  /// seed, prefer the lower.
  [[nodiscard]] double validation_loss() const { return validation_loss_; }

  /// E[y | x, do(treatment)] for each row: for a binary outcome, the probability of 1.
  [[nodiscard]] std::vector<double> expected_outcomes(const nn::Matrix& rows, int treatment) const {
    const bool treated = detail::is_treated(treatment);
    std::vector<double> outcomes;
    for_batches(rows, [&](const nn::Matrix&, nn::Var inputs) {
      const nn::ConstView scores = model_->score(inputs, treated).value();
      for (nn::Index i = 0; i < scores.rows(); ++i) {
        outcomes.push_back(model_->binary() ? detail::sigmoid(scores(i, 0)) : scores(i, 0));
      }
    });
    return outcomes;
  }

  /// E[y | x, do(1)] - E[y | x, do(0)] for each row.
  [[nodiscard]] std::vector<double> effects(const nn::Matrix& rows) const {
    std::vector<double> differences = expected_outcomes(rows, 1);
    const std::vector<double> untreated = expected_outcomes(rows, 0);
    for (std::size_t i = 0; i < untreated.size(); ++i) differences[i] -= untreated[i];
    return differences;
  }

  /// q(t = 1 | x) for each row: the chance that such a person was treated.
  [[nodiscard]] std::vector<double> propensities(const nn::Matrix& rows) const {
    std::vector<double> chances;
    for_batches(rows, [&](const nn::Matrix&, nn::Var inputs) {
      const nn::ConstView odds = model_->networks[Networks::guess_treatment].logits(inputs).value();
      for (nn::Index i = 0; i < odds.rows(); ++i) chances.push_back(detail::sigmoid(odds(i, 0)));
    });
    return chances;
  }

  /// The mean of `effects`. Where treatments and outcomes are known, `estimate_effect` does better.
  [[nodiscard]] double average_effect(const nn::Matrix& rows) const {
    if (rows.rows() == 0) detail::fail("an average effect needs at least one row");
    const std::vector<double> each = effects(rows);
    return std::accumulate(each.begin(), each.end(), 0.0) / static_cast<double>(each.size());
  }

  /// The doubly robust average effect. For the very people that it learned from, in any order, that is the
  /// `training_effect` if there is one. Any others are taken to be new to it.
  [[nodiscard]] EffectEstimate estimate_effect(const Observations& data) const {
    detail::require_observations(data, outcome());
    const bool own = detail::fingerprint_of(data) == origin_.fingerprint;
    if (own && origin_.estimate) return *origin_.estimate;
    detail::require_rows(columns(), data.rows);
    EffectEstimate estimate = detail::corrected_effect(forecasts(data.rows), model_->inputs(data.rows), data);
    if (own) estimate.basis = EffectBasis::in_sample;
    return estimate;
  }

  /// The average effect among the people that it learned from, if it was trained from a table.
  [[nodiscard]] const std::optional<EffectEstimate>& training_effect() const { return origin_.estimate; }

  /// The posterior mean of z, for people whose own treatment and outcome are unknown.
  [[nodiscard]] LatentCode encode(const nn::Matrix& rows) const {
    detail::require_rows(columns(), rows);
    const nn::Matrix inputs = model_->inputs(rows);
    nn::Tape tape;
    return {model_->average_posterior(tape.constant(inputs)).leftCols(model_->latent_size()), context(rows)};
  }

  /// The same where they are known.
  [[nodiscard]] LatentCode encode(const Observations& data) const {
    detail::require_rows(columns(), data.rows);
    detail::require_observations(data, outcome());
    nn::Tape tape;
    const Networks::Batch batch =
        detail::CevaeData{*model_, data}.gather(tape, detail::first_numbers(data.rows.rows()));
    const nn::Var both = model_->networks[Networks::encoder].logits(join(batch.inputs, batch.outcome_inputs));
    return {detail::treated_half(both, batch.treatments).value().leftCols(model_->latent_size()),
            context(data.rows)};
  }

  [[nodiscard]] nn::Var decode(nn::Var latent, nn::Var given) const {
    const nn::Var parameters = model_->networks[Networks::decoder].logits(hidden(latent, given));
    return model_->heads.expect(parameters,
                                slice(given, model_->heads.input_count(true), model_->heads.copy_count()));
  }

  /// The y_do(t) of REVISE's Eq. 3, read from z itself: the log-odds of 1, or the mean of a real outcome.
  [[nodiscard]] nn::Var outcome_score(nn::Var latent, nn::Var given, int treatment) const {
    return model_->score_of_latent(hidden(latent, given), detail::is_treated(treatment));
  }

  /// An estimate of ln p(modelled values | conditioned ones): the importance weight of the encoding.
  [[nodiscard]] std::vector<double> log_density(const nn::Matrix& rows) const {
    const nn::Index size = model_->latent_size();
    std::vector<double> densities;
    for_batches(rows, [&](const nn::Matrix& part, nn::Var inputs) {
      const nn::Matrix normal = model_->average_posterior(inputs);
      const nn::Var code = join(slice(inputs.tape().constant(normal), 0, size), model_->conditions(inputs));
      const nn::Var parameters = model_->networks[Networks::decoder].logits(code);
      const nn::Var misfit = model_->heads.loss(parameters, inputs.tape().constant(part));
      for (nn::Index i = 0; i < part.rows(); ++i) {
        densities.push_back(detail::log_ratio_at_mean(detail::row_of(normal, i)) - misfit.value()(i, 0));
      }
    });
    return densities;
  }

  /// Use a binary stream. The file holds weights, level names and column statistics, and no person's row.
  void save(std::ostream& out) const {
    detail::BinaryWriter writer;
    writer.put(model_->heads, model_->binary(), model_->outcome, validation_loss_, model_->noise.rows(),
               model_->noise.cols());
    writer.put_each(detail::entries_of(model_->noise));
    writer.put(origin_);
    writer.write(out, format);
    for (const nn::Network& network : model_->networks) network.save(out);
  }

  static Cevae load(std::istream& in) {
    detail::BinaryReader reader{in, format};
    detail::Heads heads{reader};
    detail::Head head{reader.flag() ? Likelihood::binary : Likelihood::real};
    head.load(reader);
    const double loss = reader.real();
    const auto draws = reader.integer<nn::Index>(2, detail::most_cevae_draws);
    nn::Matrix noise(draws, reader.integer<nn::Index>(1, detail::most_cevae_latent));
    reader.floats(detail::entries_of(noise));
    reader.require(noise.allFinite(), "a draw is not finite");
    detail::CevaeOrigin origin;
    origin.load(reader, head.likelihood == Likelihood::binary);
    reader.finish();
    Networks model{std::move(heads), head, std::move(noise)};
    for (const auto& [inputs, outputs] : model.shapes()) {
      const nn::Architecture& shape = model.networks.emplace_back(nn::Network::load(in)).architecture();
      reader.require(shape.inputs == inputs && shape.outputs == outputs,
                     "its networks do not fit its columns");
    }
    return {std::move(model), loss, std::move(origin)};
  }

 private:
  using Networks = detail::CevaeNetworks;
  friend const Networks& detail::networks_of(const Cevae& cevae);

  static constexpr detail::BinaryFormat format{"CEVAE", "RCRS-CEV", 2};

  Cevae(Networks model, double loss, detail::CevaeOrigin origin)
      : model_{std::make_shared<const Networks>(std::move(model))},
        validation_loss_{loss},
        origin_{std::move(origin)} {}

  [[nodiscard]] std::vector<detail::EffectForecast> forecasts(const nn::Matrix& rows) const {
    const std::vector<double> untreated = expected_outcomes(rows, 0);
    const std::vector<double> treated = expected_outcomes(rows, 1);
    const std::vector<double> chances = propensities(rows);
    std::vector<detail::EffectForecast> all(chances.size());
    for (std::size_t i = 0; i < all.size(); ++i) all[i] = {{untreated[i], treated[i]}, chances[i]};
    return all;
  }

  /// The conditioned columns as the networks read them, then as a decoded row has them.
  [[nodiscard]] nn::Matrix context(const nn::Matrix& rows) const {
    const detail::Heads& heads = model_->heads;
    nn::Matrix both(rows.rows(), heads.input_count(true) + heads.copy_count());
    both.leftCols(heads.input_count(true)) = heads.inputs(rows, true);
    both.rightCols(heads.copy_count()) = heads.copies(rows);
    return both;
  }

  [[nodiscard]] nn::Var hidden(nn::Var latent, nn::Var given) const {
    return join(latent, slice(given, 0, model_->heads.input_count(true)));
  }

  /// Gives `use` a few rows at a time, and their inputs on a tape.
  template <std::invocable<const nn::Matrix&, nn::Var> Use>
  void for_batches(const nn::Matrix& rows, const Use& use) const {
    const nn::Index batch = 2 * detail::most_cevae_draws / model_->noise.rows();
    detail::require_rows(columns(), rows);
    nn::Tape tape;
    detail::for_row_batches(rows, batch, [&](const nn::Matrix& part, nn::Index /*first*/) {
      const nn::Matrix inputs = model_->inputs(part);
      tape.clear();
      use(part, tape.constant(inputs));
    });
  }

  std::shared_ptr<const Networks> model_;
  double validation_loss_;
  detail::CevaeOrigin origin_;
};

inline const detail::CevaeNetworks& detail::networks_of(const Cevae& cevae) { return *cevae.model_; }

}  // namespace recourse
