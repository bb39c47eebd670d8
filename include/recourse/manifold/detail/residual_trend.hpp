#pragma once

// A network that stops early leaves a trend in its residuals, along the very attributes that confound. Taking
// that out before the residuals are weighted leaves less to depend on the propensities.
//
// For each treatment, a ridge regression of the residuals r on the inputs x is added to the expected outcome.
// With G the inverse of (penalty I + sum of x x'), its coefficients are b = G (sum of x r). Those who had the
// treatment get the prediction of a fit without themselves, r - (r - x'b) / (1 - x'Gx), so that their
// residuals stay honest.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "recourse/manifold/cevae_options.hpp"
#include "recourse/manifold/effect.hpp"

namespace recourse::detail {

/// A ridge regression that takes one row at a time, by Sherman and Morrison's update of G.
class RunningRidge {
 public:
  RunningRidge(std::size_t width, double penalty)
      : inverse_(width * width), coefficients_(width), gain_(width) {
    for (std::size_t j = 0; j < width; ++j) inverse_[j * width + j] = 1 / penalty;
  }

  void add(std::span<const double> x, double y) {
    const double shrink = 1 / (1 + leverage(x));
    const double error = y - predict(x);
    for (std::size_t j = 0; j < x.size(); ++j) {
      const double step = shrink * gain_[j];
      coefficients_[j] += step * error;
      for (std::size_t k = 0; k < x.size(); ++k) inverse_[j * x.size() + k] -= step * gain_[k];
    }
  }

  [[nodiscard]] double predict(std::span<const double> x) const {
    return std::inner_product(x.begin(), x.end(), coefficients_.begin(), 0.0);
  }

  /// x'Gx. It leaves Gx in `gain_`.
  double leverage(std::span<const double> x) {
    gain_.assign(x.size(), 0);
    for (std::size_t j = 0; j < x.size(); ++j) {
      if (x[j] == 0) continue;
      for (std::size_t k = 0; k < x.size(); ++k) gain_[k] += x[j] * inverse_[j * x.size() + k];
    }
    return std::inner_product(x.begin(), x.end(), gain_.begin(), 0.0);
  }

 private:
  std::vector<double> inverse_;
  std::vector<double> coefficients_;
  std::vector<double> gain_;
};

/// `inputs` are the people as the networks read them, on a scale of about 1. It does nothing for a table so
/// large that this would take longer than training.
inline void add_residual_trend(std::span<EffectForecast> forecasts, const nn::Matrix& inputs,
                               const Observations& data) {
  constexpr double penalty = 10;
  static constexpr double farthest = 5;  // A trend is not followed out to a mistyped cell.
  constexpr double most_work = 3e10;
  std::vector<double> x(static_cast<std::size_t>(inputs.cols()) + 1, 1.0);  // The last is the intercept's.
  if (static_cast<double>(forecasts.size()) * std::pow(static_cast<double>(x.size()), 2) > most_work) return;
  const auto read = [&](std::size_t i) {
    std::ranges::transform(row_of(inputs, static_cast<nn::Index>(i)), x.begin(),
                           [](float input) { return std::clamp<double>(input, -farthest, farthest); });
  };
  for (const int arm : {0, 1}) {
    const auto expected = [&](std::size_t i) -> double& {
      return forecasts[i].outcomes.at(static_cast<std::size_t>(arm));
    };
    RunningRidge ridge{x.size(), penalty};
    for (std::size_t i = 0; i < forecasts.size(); ++i) {
      if (data.treatments[i] != arm) continue;
      read(i);
      ridge.add(x, data.outcomes[i] - expected(i));
    }
    for (std::size_t i = 0; i < forecasts.size(); ++i) {
      read(i);
      expected(i) += ridge.predict(x);
      if (data.treatments[i] != arm) continue;
      const double rest = 1 - ridge.leverage(x);
      expected(i) = data.outcomes[i] - (data.outcomes[i] - expected(i)) / rest;
    }
  }
}

/// `doubly_robust` with the trend taken out. `modelled` stays the model's own.
inline EffectEstimate corrected_effect(std::vector<EffectForecast> forecasts, const nn::Matrix& inputs,
                                       const Observations& data) {
  require_both_arms(data.treatments);
  const auto gain = [](const EffectForecast& each) { return each.outcomes[1] - each.outcomes[0]; };
  const double modelled = mean_and_variance(forecasts, gain).first;
  // A network may expect anything of someone unlike all whom it has seen.
  const auto [low, high] = std::ranges::minmax(data.outcomes);
  for (EffectForecast& each : forecasts) {
    for (double& outcome : each.outcomes) outcome = std::clamp(outcome, 2 * low - high, 2 * high - low);
  }
  add_residual_trend(forecasts, inputs, data);
  EffectEstimate estimate = doubly_robust(forecasts, data.treatments, data.outcomes);
  estimate.modelled = modelled;
  return estimate;
}

}  // namespace recourse::detail
