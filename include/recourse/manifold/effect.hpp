#pragma once

// The average effect of a treatment, by augmented inverse probability weighting (Robins, Rotnitzky and Zhao).
//
// A model expects the outcome m_t(x) of someone like x under treatment t, and gives the chance p_t(x) that
// they had t. Its own estimate of the mean outcome under t, the mean of m_t, keeps whatever bias training
// left in it. The residuals y - m_t(x) of those who had t show that bias, once each is weighted by 1 / p_t(x)
// to stand for all the people like them:
//
//   mean outcome under t  =  mean of m_t(x)  +  weighted mean of y - m_t(x) among those who had t
//
// What is then left is of the order of the error of m times that of p, so it is small if either is good: the
// estimate is doubly robust. To first order it is a mean of one independent term for each person, whose
// spread gives the standard error. That needs honest residuals. A model's own training rows make them too
// small, so there each person is predicted by a model that learned from others (cross-fitting, Chernozhukov
// et al.).

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "recourse/core/detail/statistics.hpp"
#include "recourse/core/error.hpp"
#include "recourse/core/value_map.hpp"

namespace recourse {

/// The numbers are part of the file format.
enum class EffectBasis {
  held_out = 0,      ///< The people are taken to be new to the model.
  cross_fitted = 1,  ///< Each was predicted by a model that learned from others.
  in_sample = 2,     ///< The model learned from these very people, so the interval may be too narrow.
  model_only = 3,    ///< Treatments or outcomes are unknown, so there is no correction and no interval.
};

/// The mean outcome if all were treated, less that if none were, among all whom some people are a sample of.
struct EffectEstimate {
  struct Ends {
    double low = missing;
    double high = missing;

    [[nodiscard]] bool contains(double value) const { return low <= value && value <= high; }
  };

  double effect = missing;  ///< Doubly robust, unless the basis is `model_only`.
  double standard_error = missing;
  double modelled = missing;  ///< The mean of the model's personal effects, with no correction.
  double naive = missing;     ///< The mean outcome of the treated, less that of the others.
  std::size_t people = 0;
  std::size_t treated = 0;
  /// People so unlikely to have one of the treatments that their weight under it is clipped. Their effect
  /// rests on the model.
  std::size_t extreme = 0;
  EffectBasis basis = EffectBasis::held_out;

  /// It allows for chance, and not for a confounder that the attributes miss.
  [[nodiscard]] Ends interval(double confidence = 0.95) const {
    if (!(confidence > 0 && confidence < 1))
      detail::fail("the confidence is ", confidence, "; it must be between 0 and 1");
    const double reach = detail::probit((1 + confidence) / 2) * standard_error;
    return {effect - reach, effect + reach};
  }
};

namespace detail {

/// What a model expects of one person.
struct EffectForecast {
  std::array<double, 2> outcomes = {};  ///< Under each treatment.
  double propensity = 0.5;              ///< The chance of treatment 1.
};

inline void require_both_arms(std::span<const int> treatments) {
  const auto treated = std::ranges::count(treatments, 1);
  if (std::min(treated, std::ssize(treatments) - treated) < 2) {
    fail(treated, " of the ", treatments.size(),
         " people were treated; an effect needs at least two with each treatment");
  }
}

/// The least chance that a weight is worked out from, for a treatment that this share of the people had. At
/// a share of a half it is the 5 / (sqrt(n) ln n) of Gruber et al., so the bias of clipping fades as n grows.
inline double least_propensity(double share, double people) {
  return share * std::min(0.5, 10 / (std::sqrt(people) * std::log(people)));
}

inline EffectEstimate doubly_robust(std::span<const EffectForecast> forecasts,
                                    std::span<const int> treatments, std::span<const double> outcomes) {
  assert(forecasts.size() == treatments.size() && forecasts.size() == outcomes.size());
  require_both_arms(treatments);
  const std::size_t count = forecasts.size();
  const auto n = static_cast<double>(count);
  EffectEstimate estimate{.naive = 0, .people = count};
  estimate.treated = static_cast<std::size_t>(std::ranges::count(treatments, 1));
  std::vector<double> terms(count);
  for (std::size_t i = 0; i < count; ++i) terms[i] = forecasts[i].outcomes[1] - forecasts[i].outcomes[0];
  estimate.effect = estimate.modelled = mean_and_variance(terms).first;

  for (const int arm : {0, 1}) {
    const double sign = arm == 1 ? 1 : -1;
    const auto size = static_cast<double>(arm == 1 ? estimate.treated : count - estimate.treated);
    const double least = least_propensity(size / n, n);
    const auto residual = [&](std::size_t i) {
      return outcomes[i] - forecasts[i].outcomes.at(static_cast<std::size_t>(arm));
    };
    std::vector<double> weights(count);
    double total = 0;
    double weighted = 0;
    for (std::size_t i = 0; i < count; ++i) {
      const double chance = arm == 1 ? forecasts[i].propensity : 1 - forecasts[i].propensity;
      if (chance < least) ++estimate.extreme;
      if (treatments[i] != arm) continue;
      total += weights[i] = 1 / std::max(chance, least);
      weighted += weights[i] * residual(i);
      estimate.naive += sign * outcomes[i] / size;
    }
    const double correction = weighted / total;
    estimate.effect += sign * correction;
    for (std::size_t i = 0; i < count; ++i)
      terms[i] += sign * weights[i] * n / total * (residual(i) - correction);
  }
  estimate.standard_error = std::sqrt(mean_and_variance(terms).second / (n - 1));
  return estimate;
}

}  // namespace detail
}  // namespace recourse
