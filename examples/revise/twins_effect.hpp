#pragma once

// The average effect of being the heavier twin, by each estimate, where the true one is known.

#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "report.hpp"
#include "twins_data.hpp"

namespace study {

inline int twins_effect(std::span<const std::string> arguments) {
  const Settings settings = read_settings(arguments);
  const auto path = data_file("data/twins/twins.csv");
  if (!path) return skipped;
  const Twins twins{Sheet{*path, "gestat10"}, settings.seed};
  std::vector<double> effects;
  effects.reserve(twins.pairs.size());
  for (const Twins::Pair& pair : twins.pairs) effects.push_back(pair.died[1] - pair.died[0]);
  CevaeOptions options;
  options.training.seed = settings.seed;
  std::puts(
      "The effect on mortality, in points\n\n"
      "| Assignment | True | Naive | CEVAE alone | Doubly robust | 95% interval | Seconds |\n"
      "|---|---|---|---|---|---|---|");
  for (const bool confounded : {false, true}) {
    const Observations data = twins.observe(twins.assign(confounded, settings.seed));
    const double start = cpu_seconds();
    const EffectEstimate found = Cevae::cross_fit_effect(twins.columns, data, options);
    std::printf("| %s | %.2f | %.2f | %.2f | %.2f | %.2f to %.2f | %.0f |\n",
                confounded ? "Confounded" : "Randomised", 100 * mean_of(effects), 100 * found.naive,
                100 * found.modelled, 100 * found.effect, 100 * found.interval().low,
                100 * found.interval().high, cpu_seconds() - start);
  }
  return 0;
}

}  // namespace study
