#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "recourse/core/number.hpp"
#include "recourse/manifold/detail/heads.hpp"
#include "recourse/manifold/detail/normal.hpp"
#include "recourse/nn/losses.hpp"
#include "recourse/nn/network.hpp"

namespace recourse::detail {

/// A matrix whose row i is the `width` entries of `x` from `first(i)` on, counted along its rows.
template <std::invocable<nn::Index> First>
nn::Var copy_runs(nn::Var x, nn::Index rows, nn::Index width, First first) {
  const nn::Tape::Result y = x.tape().result(rows, width, {x});
  for (nn::Index i = 0; i < rows; ++i) std::copy_n(x.value().data() + first(i), width, y.data + i * width);
  return x.tape().record(y.var, [=](const float* g) {
    for (nn::Index i = 0; i < rows; ++i) {
      float* const slopes = x.gradient().data() + first(i);
      for (nn::detail::Cursor at{0, width}; at; ++at) at.add(slopes, at.load(g + i * width));
    }
  });
}

inline nn::Var repeat_rows(nn::Var x, nn::Index times) {
  const nn::Index width = x.cols();
  return copy_runs(x, x.rows() * times, width, [=](nn::Index i) { return i / times * width; });
}

/// The left half of each row whose treatment is 0, and the right half of the others.
inline nn::Var treated_half(nn::Var both, nn::Var treatments) {
  const nn::Index width = both.cols() / 2;
  return copy_runs(both, both.rows(), width,
                   [=](nn::Index i) { return (2 * i + (treatments.value()(i, 0) == 0 ? 0 : 1)) * width; });
}

/// The first column, cut into rows of `width`.
inline nn::Var fold_column(nn::Var x, nn::Index width) {
  const nn::Tape::Result y = x.tape().result(x.rows() / width, width, {x});
  const nn::ConstView in = x.value();
  for (nn::Index i = 0; i < in.rows(); ++i) y.data[i] = in(i, 0);
  return x.tape().record(y.var, [=](const float* g) {
    nn::View slopes = x.gradient();
    for (nn::Index i = 0; i < slopes.rows(); ++i) slopes(i, 0) += g[i];
  });
}

/// The networks of a CEVAE, for modelled columns x, conditioned ones c, a treatment t and an outcome y:
///
///   p(z) = N(0, I)      p(x | z, c)   p(t | z, c)   p(y | z, c, t)
///   q(z | x, c, t, y)   q(t | x, c)   q(y | x, c, t)
///
/// p(y | z, c, t) is one network for each t. The other networks that depend on t share their layers, and give
/// the outputs for t = 0 and then for t = 1.
struct CevaeNetworks {
  /// The order is part of the file format.
  enum Part : std::size_t {
    decoder,
    assignment,
    untreated,
    treated,
    encoder,
    guess_treatment,
    guess_outcome,
    parts
  };

  struct Batch {
    nn::Var rows;
    nn::Var inputs;  ///< x, then c, as networks read them.
    nn::Var treatments;
    nn::Var outcomes;
    nn::Var outcome_inputs;
  };

  /// Someone's own t and y are unknown when they ask. A case is a guess at both: t = case / 2, and y is 0 or
  /// 1 or, if it is real, a standard deviation below or above its mean.
  static constexpr std::size_t cases = 4;

  Heads heads;
  Head outcome;
  nn::Matrix noise;  ///< A row for each draw of z. The same draws serve everyone, so answers repeat.
  std::vector<nn::Network> networks = {};

  [[nodiscard]] bool binary() const { return outcome.likelihood == Likelihood::binary; }
  [[nodiscard]] nn::Index latent_size() const { return noise.cols(); }
  [[nodiscard]] nn::Index outcome_width() const { return static_cast<nn::Index>(outcome.parameters()); }

  /// Each part's numbers of inputs and outputs.
  [[nodiscard]] std::array<std::pair<nn::Index, nn::Index>, parts> shapes() const {
    const nn::Index hidden = latent_size() + heads.input_count(true);
    const nn::Index seen = heads.input_count(false) + heads.input_count(true);
    return {{{hidden, heads.parameter_count()},
             {hidden, 1},
             {hidden, outcome_width()},
             {hidden, outcome_width()},
             {seen + 1, 4 * latent_size()},
             {seen, 1},
             {seen, 2 * outcome_width()}}};
  }

  [[nodiscard]] nn::Matrix inputs(const nn::Matrix& rows) const {
    nn::Matrix all(rows.rows(), heads.input_count(false) + heads.input_count(true));
    all.leftCols(heads.input_count(false)) = heads.inputs(rows, false);
    all.rightCols(heads.input_count(true)) = heads.inputs(rows, true);
    return all;
  }

  [[nodiscard]] nn::Var conditions(nn::Var read) const {
    return slice(read, heads.input_count(false), heads.input_count(true));
  }

  /// The mean negative evidence lower bound at one draw, with the divergence weighted.
  nn::Var bound_loss(const Batch& batch, std::uint64_t seed, float divergence_weight) {
    const nn::Var normal =
        treated_half(learn(encoder, join(batch.inputs, batch.outcome_inputs)), batch.treatments);
    const nn::Var hidden = join(sample_normal(normal, seed), conditions(batch.inputs));
    const nn::Var arms = join(learn(untreated, hidden), learn(treated, hidden));
    return mean(heads.loss(learn(decoder, hidden), batch.rows) +
                binary_cross_entropy(learn(assignment, hidden), batch.treatments) +
                outcome_losses(arms, batch) + divergence_weight * normal_divergence(normal));
  }

  nn::Var treatment_guess_loss(const Batch& batch) {
    return mean(binary_cross_entropy(learn(guess_treatment, batch.inputs), batch.treatments));
  }

  nn::Var outcome_guess_loss(const Batch& batch) {
    return mean(outcome_losses(learn(guess_outcome, batch.inputs), batch));
  }

  /// The log-odds of y = 1, or the mean of y, under do(treatment), for rows of z then c.
  [[nodiscard]] nn::Var score_of_latent(nn::Var hidden, bool treatment) const {
    return nn::row_function(arm(treatment).logits(hidden),
                            [&](nn::Index, std::span<const float> p, std::span<float> slopes) {
                              slopes[0] = binary() ? 1 : outcome.spread;
                              return binary() ? p[0] : outcome.center + outcome.spread * p[0];
                            });
  }

  /// The same given x and c alone: p(y | z, c, treatment) averaged over the cases and the draws of z in each.
  [[nodiscard]] nn::Var score(nn::Var read, bool treatment) const {
    const nn::Var guesses = guess(read);
    const nn::Var hidden = normal_draws(posteriors(read, guesses), repeat_rows(conditions(read), cases),
                                        {noise.data(), noise.rows(), noise.cols()}, noise.rows());
    const nn::Var all =
        join(guesses, fold_column(arm(treatment).logits(hidden), nn::Index{cases} * noise.rows()));
    return nn::row_function(all, [&](nn::Index, std::span<const float> in, std::span<float> slopes) {
      return binary() ? mix_odds(in, slopes) : mix_means(in, slopes);
    });
  }

  /// The means and log-variances of q(z | x, c, t, y), averaged over the cases.
  [[nodiscard]] nn::Matrix average_posterior(nn::Var read) const {
    const nn::Var guesses = guess(read);
    nn::Matrix total = nn::Matrix::Zero(read.rows(), 2 * latent_size());
    const nn::ConstView normals = posteriors(read, guesses).value();
    for (nn::Index i = 0, row = 0; i < total.rows(); ++i) {
      for (std::size_t k = 0; k < cases; ++k, ++row) {
        const auto share = static_cast<float>(weight(row_of(guesses.value(), i), k));
        for (nn::Index j = 0; j < total.cols(); ++j) total(i, j) += share * normals(row, j);
      }
    }
    return total;
  }

 private:
  [[nodiscard]] const nn::Network& arm(bool treatment) const {
    return networks[treatment ? treated : untreated];
  }
  nn::Var learn(Part part, nn::Var x) { return networks[part].training_logits(x, 0); }

  [[nodiscard]] nn::Var outcome_losses(nn::Var arms, const Batch& batch) const {
    return nn::row_function(treated_half(arms, batch.treatments),
                            [&](nn::Index i, std::span<const float> p, std::span<float> slopes) {
                              return outcome.loss(batch.outcomes.value()(i, 0), p.data(), slopes.data());
                            });
  }

  /// The log-odds of q(t | x, c), then the parameters of q(y | x, c, t) for each t.
  [[nodiscard]] nn::Var guess(nn::Var read) const {
    return join(networks[guess_treatment].logits(read), networks[guess_outcome].logits(read));
  }

  /// Where a row of guesses has the parameters of y in this case.
  [[nodiscard]] std::size_t outcome_place(std::size_t k) const { return 1 + k / 2 * outcome.parameters(); }
  static double sign(std::size_t bit) { return bit == 1 ? 1 : -1; }

  [[nodiscard]] double weight(std::span<const float> guesses, std::size_t k) const {
    return sigmoid(sign(k / 2) * guesses[0]) *
           (binary() ? sigmoid(sign(k % 2) * guesses[outcome_place(k)]) : 0.5);
  }

  /// Adds `amount` times the derivatives of ln weight.
  void pass_back_weight(std::span<const float> guesses, std::size_t k, double amount,
                        std::span<float> slopes) const {
    const auto add = [&](std::size_t at, double side) {
      slopes[at] += static_cast<float>(amount * side * sigmoid(-side * guesses[at]));
    };
    add(0, sign(k / 2));
    if (binary()) add(outcome_place(k), sign(k % 2));
  }

  /// q(z | x, c, t, y), as a row for each case of each person. The encoder gives both t at once, so it runs
  /// once for each y: a binary one has the same two values under either t.
  [[nodiscard]] nn::Var posteriors(nn::Var read, nn::Var guesses) const {
    constexpr nn::Index each = cases;
    const nn::Index runs = binary() ? 2 : each;
    const auto guess_y = [&](nn::Index i, std::span<const float> in, std::span<float> slopes) {
      const auto k = static_cast<std::size_t>(i % runs);
      if (binary()) return outcome.standardized(static_cast<float>(k));
      const std::size_t at = outcome_place(k);
      const float offset =
          static_cast<float>(sign(k % 2)) * std::sqrt(softplus(in[at + 1]) + outcome.least_variance);
      slopes[at] = 1;
      slopes[at + 1] = logistic(in[at + 1]) / (2 * offset);
      return in[at] + offset;
    };
    const nn::Var y = nn::row_function(repeat_rows(guesses, runs), guess_y);
    const nn::Var both = networks[encoder].logits(join(repeat_rows(read, runs), y));
    const nn::Index width = 2 * latent_size();
    return copy_runs(both, read.rows() * each, width, [=](nn::Index i) {
      const nn::Index run = i / each * runs + i % runs;
      return (2 * run + i % each / 2) * width;
    });
  }

  /// Calls `visit(case, place, share)` for each draw in a row of guesses and then draws. The shares sum to 1.
  template <std::invocable<std::size_t, std::size_t, double> Visit>
  void for_draws(std::span<const float> in, const Visit& visit) const {
    const auto draws = static_cast<std::size_t>(noise.rows());
    for (std::size_t k = 0, at = in.size() - cases * draws; k < cases; ++k) {
      const double share = weight(in, k) / static_cast<double>(draws);
      for (std::size_t d = 0; d < draws; ++d) visit(k, at++, share);
    }
  }

  [[nodiscard]] double mix_means(std::span<const float> in, std::span<float> slopes) const {
    double total = 0;
    for_draws(in, [&](std::size_t k, std::size_t at, double share) {
      total += share * in[at];
      slopes[at] = static_cast<float>(outcome.spread * share);
      pass_back_weight(in, k, outcome.spread * share * in[at], slopes);
    });
    return outcome.center + outcome.spread * total;
  }

  /// Both probabilities are summed, so that the odds of a nearly certain outcome survive.
  [[nodiscard]] double mix_odds(std::span<const float> in, std::span<float> slopes) const {
    double yes = 1e-300;
    double no = 1e-300;
    for_draws(in, [&](std::size_t, std::size_t at, double share) {
      yes += share * sigmoid(in[at]);
      no += share * sigmoid(-in[at]);
    });
    for_draws(in, [&](std::size_t k, std::size_t at, double share) {
      const double p = sigmoid(in[at]);
      const double q = sigmoid(-in[at]);
      slopes[at] = static_cast<float>(share * p * q * (1 / yes + 1 / no));
      pass_back_weight(in, k, share * (p / yes - q / no), slopes);
    });
    return std::log(yes) - std::log(no);
  }
};

}  // namespace recourse::detail
