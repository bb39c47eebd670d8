#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "recourse/manifold/autoencoder.hpp"
#include "recourse/manifold/table.hpp"
#include "recourse/model/linear.hpp"

namespace revise_samples {

using namespace recourse;
using People = std::vector<std::vector<double>>;

/// A user's own manifold with no density: everyone is on it. The context holds nothing.
struct Flat {
  std::vector<ManifoldColumn> all;

  [[nodiscard]] const std::vector<ManifoldColumn>& columns() const { return all; }

  [[nodiscard]] LatentCode encode(const nn::Matrix& rows) const {
    nn::Matrix latent = as_decoded(all, rows);
    for (float& value : std::span{latent.data(), static_cast<std::size_t>(latent.size())})
      value = std::isnan(value) ? 0 : value;
    return {latent};
  }

  [[nodiscard]] static nn::Var decode(nn::Var latent, nn::Var /*context*/) { return 1.0F * latent; }
};

/// Made-up people whose savings are about twice their income, and who own more often as it grows. Age is
/// immutable.
struct Savers {
  People people;
  Rules rules;
  LinearModel model{{"income", "savings", "age", "home=own"}, {0.0008, 0.001, 0.01, 0.3}, -9.5};

  Savers() {
    rules.features["income"] = {.type = Type::integer, .min = 0, .unit_cost = 0.001};
    rules.features["savings"] = {.type = Type::integer, .min = 0, .unit_cost = 0.001};
    rules.features["home"] = {.values = {"rent", "own", "boat"}, .unit_cost = 1};
    detail::Random random{1};
    for (int i = 0; i < 1000; ++i) {
      const double income = 3000 + 600 * random.normal();
      people.push_back({std::round(income), std::round(2 * income + 150 * random.normal()),
                        20.0 + random.integer(0, 40), income + 500 * random.normal() > 3300 ? 1.0 : 0.0});
    }
  }

  [[nodiscard]] Problem problem() const { return {model, rules}; }

  [[nodiscard]] People refused(std::size_t count) const {
    const Problem task = problem();
    People chosen;
    for (const auto& person : people) {
      if (chosen.size() < count && task.probability(person) < 0.3) chosen.push_back(person);
    }
    return chosen;
  }
};

inline const Autoencoder& savers_manifold(bool mixture = false) {
  const auto train = [](auto kind) {
    const Savers savers;
    const auto [columns, rows] = manifold_table(savers.problem(), savers.people);
    AutoencoderOptions options{.hidden = {24}};
    options.training.epochs = 200;
    options.training.learning_rate = 0.01;
    return kind(columns, rows, options);
  };
  static const Autoencoder vae = train(Autoencoder::train_vae);
  static const Autoencoder hivae = train(Autoencoder::train_hivae);
  return mixture ? hivae : vae;
}

}  // namespace revise_samples
