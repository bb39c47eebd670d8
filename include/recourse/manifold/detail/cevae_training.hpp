#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "recourse/core/detail/statistics.hpp"
#include "recourse/manifold/cevae_options.hpp"
#include "recourse/manifold/detail/cevae_networks.hpp"
#include "recourse/manifold/detail/trainer.hpp"

namespace recourse::detail {

inline constexpr nn::Index most_cevae_latent = 4096;
inline constexpr nn::Index most_cevae_draws = 1024;

inline void require_observations(const Observations& data, Likelihood outcome) {
  if (std::ssize(data.treatments) != data.rows.rows() || std::ssize(data.outcomes) != data.rows.rows()) {
    fail("there are ", data.rows.rows(), " rows, ", data.treatments.size(), " treatments and ",
         data.outcomes.size(), " outcomes; give one of each for every person");
  }
  for (std::size_t i = 0; i < data.outcomes.size(); ++i) {
    const int t = data.treatments[i];
    const double y = data.outcomes[i];
    if (t != 0 && t != 1) fail("row ", i, ": the treatment is ", t, "; it must be 0 or 1");
    if (!(std::abs(y) < 1e30))
      fail("row ", i, ": the outcome is ", y, "; it must be known, and below 1e30 in size");
    if (outcome == Likelihood::binary && y != 0 && y != 1) {
      fail("row ", i, ": the outcome is ", y, "; it must be 0 or 1, unless the outcome's likelihood is real");
    }
  }
}

inline void validate(const CausalTable& table) {
  for (const CausalColumn* column : {&table.treatment, &table.outcome}) {
    const std::vector<std::string>& labels = column->labels;
    const bool real = labels.empty() && column == &table.outcome;
    if (!real && (labels.size() != 2 || label_key(labels[0]) == label_key(labels[1])))
      fail("'", column->name, "' must have two labels that differ");
    if (std::ranges::count(table.columns, column->name, &ManifoldColumn::name) != 0)
      fail("'", column->name, "' is the treatment or the outcome, so it cannot be an attribute too");
  }
}

inline Observations chosen_people(const Observations& data, const std::vector<std::size_t>& places) {
  Observations chosen{nn::Matrix(std::ssize(places), data.rows.cols())};
  float* out = chosen.rows.data();
  for (const std::size_t i : places) {
    out = std::ranges::copy(row_of(data.rows, static_cast<nn::Index>(i)), out).out;
    chosen.treatments.push_back(data.treatments[i]);
    chosen.outcomes.push_back(data.outcomes[i]);
  }
  return chosen;
}

/// Each person's fold. The people of each treatment are dealt out in a random order, so every fold has its
/// share of both.
inline std::vector<std::size_t> deal_folds(const std::vector<int>& treatments, std::size_t folds,
                                           std::uint64_t seed) {
  if (folds < 2 || folds > treatments.size())
    fail("folds is ", folds, "; it must be from 2 to the number of people");
  std::vector<std::size_t> order = first_numbers(treatments.size());
  Random{seed}.shuffle(order);
  std::vector<std::size_t> fold_of(order.size());
  std::size_t dealt = 0;
  for (const int arm : {0, 1}) {
    for (const std::size_t i : order) {
      if (treatments[i] == arm) fold_of[i] = dealt++ % folds;
    }
  }
  return fold_of;
}

inline void validate(const CevaeOptions& options) {
  if (options.outcome != Likelihood::binary && options.outcome != Likelihood::real) {
    fail("the outcome's likelihood must be binary or real");
  }
  nn::detail::require_between("latent", options.latent, 1, most_cevae_latent);
  if (options.draws < 2 || options.draws > most_cevae_draws || options.draws % 2 != 0) {
    fail("draws is ", options.draws, "; it must be even, and from 2 to ", most_cevae_draws);
  }
  nn::detail::require_share("validation_share", options.validation_share);
}

inline Head outcome_head(Likelihood likelihood, const std::vector<double>& outcomes) {
  const auto [mean, variance] = mean_and_variance(outcomes);
  const double spread = likelihood == Likelihood::binary || variance < 1e-60 ? 0.5 : std::sqrt(variance);
  return {likelihood, 0, static_cast<float>(mean), static_cast<float>(spread), 0.01F};
}

/// Draws in opposite pairs, with a variance of exactly 1 in each column, so that a few are enough.
inline nn::Matrix balanced_noise(nn::Index draws, nn::Index latent, Random& random) {
  nn::Matrix noise(draws, latent);
  for (nn::Index k = 0; k < latent; ++k) {
    float squares = 0;
    for (nn::Index d = 0; d < draws; d += 2) {
      noise(d, k) = static_cast<float>(random.normal());
      noise(d + 1, k) = -noise(d, k);
      squares += 2 * noise(d, k) * noise(d, k);
    }
    for (nn::Index d = 0; d < draws; ++d) noise(d, k) *= std::sqrt(static_cast<float>(draws) / squares);
  }
  return noise;
}

inline CevaeNetworks untrained_cevae(std::vector<ManifoldColumn> columns, const Observations& data,
                                     const CevaeOptions& options) {
  validate(options);
  require_observations(data, options.outcome);
  for (const int t : {0, 1}) {
    if (std::ranges::count(data.treatments, t) == 0)
      fail("no one had treatment ", t, ", so its effect cannot be learned");
  }
  Random random{options.training.seed};
  CevaeNetworks model{Heads{std::move(columns), data.rows}, outcome_head(options.outcome, data.outcomes),
                      balanced_noise(options.draws, options.latent, random)};
  for (const auto& [inputs, outputs] : model.shapes()) {
    model.networks.emplace_back(
        nn::Architecture{inputs, options.hidden, outputs, nn::Output::linear, nn::Activation::elu},
        random.bits());
  }
  return model;
}

/// Observations as the networks read them. They and the networks must outlive it.
class CevaeData {
 public:
  CevaeData(const CevaeNetworks& model, const Observations& data)
      : rows_{&data.rows}, inputs_{model.inputs(data.rows)}, labels_(data.rows.rows(), 3) {
    for (std::size_t i = 0; i < data.outcomes.size(); ++i) {
      const auto y = static_cast<float>(data.outcomes[i]);
      const std::array label{static_cast<float>(data.treatments[i]), y, model.outcome.standardized(y)};
      std::ranges::copy(label, row_of(labels_, static_cast<nn::Index>(i)).begin());
    }
  }

  [[nodiscard]] CevaeNetworks::Batch gather(nn::Tape& tape, std::span<const nn::Index> chosen) const {
    const nn::Var labels = tape.gather(labels_, chosen);
    return {tape.gather(*rows_, chosen), tape.gather(inputs_, chosen), slice(labels, 0, 1),
            slice(labels, 1, 1), slice(labels, 2, 1)};
  }

 private:
  const nn::Matrix* rows_;
  nn::Matrix inputs_;
  nn::Matrix labels_;
};

/// The objective is the bound plus ln q(t | x) + ln q(y | x, t). Its three terms share no weights, so each is
/// trained apart and keeps its own best epoch: the guesses overfit long before the bound stops improving. The
/// divergence is brought in over the first tenth of the steps. Returns the negative objective on the held-out
/// rows.
inline double fit_cevae(CevaeNetworks& model, const Observations& observations, const CevaeOptions& options) {
  using Networks = CevaeNetworks;
  const CevaeData data{model, observations};
  const auto run = [&](std::initializer_list<Networks::Part> parts, const auto& loss) {
    const auto networks = map_to_vector(parts, [&](Networks::Part part) { return &model.networks[part]; });
    const auto warmed = [&](nn::Tape& tape, std::span<const nn::Index> rows, std::uint64_t seed, float done) {
      return loss(data.gather(tape, rows), seed, std::min(1.0F, 0.1F + 9 * done));
    };
    const nn::Progress best = train_with_holdout(networks, warmed, observations.rows.rows(),
                                                 options.validation_share, options.training, 6000);
    if (best.epoch == 0) fail("training was stopped before every network had had an epoch");
    return best.validation;
  };
  double total = run({Networks::guess_treatment},
                     [&](const auto& batch, auto...) { return model.treatment_guess_loss(batch); });
  total += run({Networks::guess_outcome},
               [&](const auto& batch, auto...) { return model.outcome_guess_loss(batch); });
  return total + run({Networks::decoder, Networks::assignment, Networks::untreated, Networks::treated,
                      Networks::encoder},
                     [&](const auto& batch, std::uint64_t seed, float weight) {
                       return model.bound_loss(batch, seed, weight);
                     });
}

}  // namespace recourse::detail
