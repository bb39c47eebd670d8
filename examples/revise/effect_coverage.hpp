#pragma once

// How often the interval of the average effect holds the true one, on small simulated studies in which every
// confounder is seen. Most attributes are noise, which a network can memorise.

#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "recourse/manifold/cevae.hpp"
#include "report.hpp"

namespace study {

/// Five normal attributes, then twenty bits. The treatment adds 1 on average.
inline CausalTable simulated_study(std::uint64_t seed) {
  constexpr nn::Index people = 600;
  CausalTable table{.outcome = {"outcome", {}}};
  for (int c = 0; c < 25; ++c)
    table.columns.push_back({detail::text('x', c), c < 5 ? Likelihood::real : Likelihood::binary});
  table.data.rows.resize(people, 25);
  detail::Random random{seed};
  for (nn::Index i = 0; i < people; ++i) {
    const std::span<float> x = detail::row_of(table.data.rows, i);
    for (std::size_t c = 0; c < x.size(); ++c)
      x[c] = static_cast<float>(c < 5 ? random.normal() : random.integer(0, 1));
    const int t = random.chance(detail::sigmoid(0.8 * x[0] + 0.4 * x[1] + 0.6 * x[5] - 0.3)) ? 1 : 0;
    table.data.treatments.push_back(t);
    table.data.outcomes.push_back(-1.5 * x[0] - 0.4 * x[1] * (1 + x[1]) - x[5] +
                                  t * (1 + 0.5 * std::tanh(x[0])) + random.normal());
  }
  return table;
}

inline int effect_coverage(std::span<const std::string> arguments) {
  constexpr std::uint64_t studies = 40;
  const std::uint64_t first = read_settings(arguments).seed * studies;
  constexpr std::array names{"Naive", "CEVAE alone", "Doubly robust, in sample",
                             "Doubly robust, cross-fitted"};
  std::array<std::vector<double>, names.size()> errors;
  std::array<std::vector<double>, names.size()> covered;
  for (std::uint64_t seed = first; seed < first + studies; ++seed) {
    const CausalTable table = simulated_study(seed);
    CevaeOptions options{.outcome = Likelihood::real};
    options.training.seed = seed;
    const EffectEstimate own = Cevae::train(table.columns, table.data, options).estimate_effect(table.data);
    const EffectEstimate crossed = Cevae::cross_fit_effect(table.columns, table.data, options);
    const std::array effects{own.naive, own.modelled, own.effect, crossed.effect};
    for (std::size_t k = 0; k < names.size(); ++k) errors[k].push_back(effects[k] - 1);
    covered[2].push_back(own.interval().contains(1) ? 1 : 0);
    covered[3].push_back(crossed.interval().contains(1) ? 1 : 0);
  }
  std::puts("| Estimate | Bias | Root mean squared error | Covered |\n|---|---|---|---|");
  for (std::size_t k = 0; k < names.size(); ++k) {
    const auto [bias, variance] = detail::mean_and_variance(errors[k]);
    std::printf("| %s | %.2f | %.2f | ", names[k], bias, std::sqrt(bias * bias + variance));
    if (!covered[k].empty()) std::printf("%.1f%% ", 100 * mean_of(covered[k]));
    std::puts("|");
  }
  return 0;
}

}  // namespace study
