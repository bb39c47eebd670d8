#pragma once

// Made-up patients. Hidden health drives their attributes, their treatment and their outcome.

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "recourse/manifold/cevae.hpp"

namespace cevae_samples {

using namespace recourse;
using detail::sigmoid;

/// One of each likelihood, with conditioned columns among the others.
inline std::vector<ManifoldColumn> patient_columns() {
  return {{"fitness"},
          {.name = "age", .conditioned = true},
          {"income", Likelihood::positive},
          {"visits", Likelihood::count},
          {"smokes", Likelihood::binary},
          {"region", Likelihood::category, {"north", "south"}, true},
          {"diet", Likelihood::ordinal, {"poor", "fair", "good"}},
          {"work", Likelihood::category, {"desk", "mine", "farm"}}};
}

struct Patients {
  Observations data;
  double effect = 0;  ///< The true average.
  double naive = 0;
};

/// The healthier are treated more often. The treatment adds 1 to the outcome, or to its log-odds.
inline Patients patients(nn::Index count, Likelihood outcome, std::uint64_t seed) {
  detail::Random random{seed};
  Patients made{{nn::Matrix(count, 8)}};
  float* out = made.data.rows.data();
  std::array<std::vector<double>, 2> arms;
  for (nn::Index i = 0; i < count; ++i) {
    const double health = random.normal();
    const auto sign = [&] { return health + 0.3 * random.normal(); };
    const double age = random.normal();
    for (const double value :
         {sign(), 50 + 10 * age, std::exp(3 + sign() / 2), std::max(0.0, std::round(2 - sign())),
          sign() < -0.5 ? 1.0 : 0.0, 1.0 * random.integer(0, 1), std::clamp(std::round(1 + sign()), 0.0, 2.0),
          sign() < -1 ? 1.0 : 2.0 * random.integer(0, 1)}) {
      *out++ = static_cast<float>(value);
    }
    const int t = random.chance(sigmoid(1.2 * health)) ? 1 : 0;
    const double base = 2 * health - 0.3 * age - 0.5;
    const bool binary = outcome == Likelihood::binary;
    const double y =
        binary ? static_cast<double>(random.chance(sigmoid(base + t))) : base + t + 0.5 * random.normal();
    made.data.treatments.push_back(t);
    made.data.outcomes.push_back(y);
    arms.at(static_cast<std::size_t>(t)).push_back(y);
    made.effect += (binary ? sigmoid(base + 1) - sigmoid(base) : 1) / static_cast<double>(count);
  }
  for (const double y : arms[1]) made.naive += y / static_cast<double>(arms[1].size());
  for (const double y : arms[0]) made.naive -= y / static_cast<double>(arms[0].size());
  return made;
}

inline std::vector<ManifoldColumn> clinic_columns() {
  return {{"severity"},
          {.name = "age", .conditioned = true},
          {"weight"},
          {"smokes", Likelihood::binary},
          {"ward", Likelihood::category, {"east", "west", "north"}}};
}

/// The average effect among all whom `clinic` draws from: 1 on a real outcome, and 0.2 on a chance.
inline double clinic_effect(Likelihood outcome) { return outcome == Likelihood::binary ? 0.2 : 1; }

/// Here every confounder is seen. The worse off are treated more often, and gain more by it.
inline Observations clinic(nn::Index count, Likelihood outcome, std::uint64_t seed) {
  detail::Random random{seed};
  Observations data{nn::Matrix(count, 5)};
  float* out = data.rows.data();
  for (nn::Index i = 0; i < count; ++i) {
    const double severity = random.normal();
    const double age = random.normal();
    const double smokes = random.integer(0, 1);
    const double ward = random.integer(0, 2);
    for (const double value : {severity, 50 + 10 * age, 75 + 9 * random.normal(), smokes, ward})
      *out++ = static_cast<float>(value);
    const int t = random.chance(sigmoid(0.8 * severity + 0.4 * age + 0.6 * smokes - 0.3 * ward)) ? 1 : 0;
    const double base = 1 - 1.5 * severity - 0.4 * age * (1 + age) - smokes;
    const double gain = t * clinic_effect(outcome) * (1 + std::tanh(severity) / 2);
    data.treatments.push_back(t);
    data.outcomes.push_back(outcome == Likelihood::binary
                                ? static_cast<double>(random.chance(0.7 * sigmoid(base) + gain))
                                : base + gain + random.normal());
  }
  return data;
}

inline CevaeOptions small(Likelihood outcome, int epochs) {
  CevaeOptions options{.outcome = outcome, .latent = 3, .hidden = {16}, .draws = 4};
  options.training.epochs = epochs;
  options.training.learning_rate = 0.01;
  return options;
}

/// Trained once for all tests, on the patients of seed 1.
inline const Cevae& trained(Likelihood outcome) {
  const auto train = [](Likelihood kind) {
    return Cevae::train(patient_columns(), patients(3000, kind, 1).data, small(kind, 100));
  };
  static const std::array models{train(Likelihood::binary), train(Likelihood::real)};
  return models[outcome == Likelihood::binary ? 0 : 1];
}

}  // namespace cevae_samples
