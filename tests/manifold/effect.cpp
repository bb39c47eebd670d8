#include <fstream>
#include <sstream>

#include "cevae_samples.hpp"
#include "support/catch.hpp"

namespace effect_tests {

using namespace cevae_samples;
using Forecasts = std::vector<detail::EffectForecast>;

TEST_CASE("the doubly robust effect of four people, by hand") {
  // The model expects 1 and 3 of everyone. The treated have residuals 3 and 0 with weights 4 and 2, and the
  // others have 1 and -1 with equal weights: 2 + 12 / 6 - 0.
  const Forecasts forecasts{{{1, 3}, 0.25}, {{1, 3}, 0.5}, {{1, 3}, 0.5}, {{1, 3}, 0.5}};
  const EffectEstimate found =
      detail::doubly_robust(forecasts, std::vector{1, 1, 0, 0}, std::vector<double>{6, 3, 2, 0});
  CHECK((found.effect == 4 && found.modelled == 2 && found.naive == 3.5 && found.treated == 2));
  // The four terms lie 8/3, -8/3, -2 and 2 from their mean.
  CHECK(found.standard_error == Approx(std::sqrt((128.0 / 9 + 8) / 12)));
  CHECK(found.interval().high - 4 == Approx(1.959964 * found.standard_error));
  CHECK_THROWS_WITH(found.interval(95), contains("between 0 and 1"));
}

TEST_CASE("either a right outcome model or a right propensity is enough") {
  detail::Random random{1};
  Observations data;
  std::array<Forecasts, 3> models;
  for (int i = 0; i < 20'000; ++i) {
    const double x = random.uniform(-1, 1);
    const double chance = sigmoid(2 * x - 1);
    data.treatments.push_back(random.chance(chance) ? 1 : 0);
    data.outcomes.push_back(2 * x + data.treatments.back() + random.normal());
    models[0].push_back({{2 * x, 2 * x + 1}, 0.5});
    models[1].push_back({{0, 3}, chance});
    models[2].push_back({{0, 3}, 0.5});
  }
  const auto error = [&](const Forecasts& model) {
    return std::abs(detail::doubly_robust(model, data.treatments, data.outcomes).effect - 1);
  };
  CHECK(error(models[0]) < 0.1);
  CHECK(error(models[1]) < 0.1);
  CHECK(error(models[2]) > 0.5);

  const auto first_treated =
      static_cast<std::size_t>(std::ranges::find(data.treatments, 1) - data.treatments.begin());
  models[0][first_treated].propensity = 0;
  CHECK(error(models[0]) < 0.2);
  CHECK(detail::doubly_robust(models[0], data.treatments, data.outcomes).extreme == 1);
}

TEST_CASE("the trend in the residuals is predicted for each person as if they had been left out") {
  Observations data = clinic(30, Likelihood::real, 1);
  const nn::Matrix inputs = data.rows / 20;
  Forecasts all(30);
  detail::add_residual_trend(all, inputs, data);
  for (const std::size_t i : {0U, 7U, 29U}) {
    Forecasts others(30);
    const int own = std::exchange(data.treatments[i], 1 - data.treatments[i]);
    detail::add_residual_trend(others, inputs, data);
    data.treatments[i] = own;
    const auto arm = static_cast<std::size_t>(own);
    CHECK(all[i].outcomes.at(arm) == Approx(others[i].outcomes.at(arm)));
    CHECK(all[i].outcomes.at(arm) != 0);
  }
}

TEST_CASE("one mistyped cell hardly moves the effect") {
  for (const Likelihood outcome : {Likelihood::binary, Likelihood::real}) {
    const Cevae cevae = Cevae::train(clinic_columns(), clinic(600, outcome, 1), small(outcome, 10));
    const Observations clean = clinic(1500, outcome, 2);
    const EffectEstimate before = cevae.estimate_effect(clean);
    for (nn::Index row = 0; row < 6; ++row) {
      Observations data = clean;
      data.rows(row, 0) = row % 2 == 0 ? 1e3F : -1e6F;
      CHECK(cevae.estimate_effect(data).interval().contains(before.effect));
    }
  }
}

// An interval that truly covers 95% falls under this floor of 88 in 100 less than once in 500 tries.
TEST_CASE("the cross-fitted interval covers a known effect, which the naive estimate misses") {
  int covered = 0;
  int holds_naive = 0;
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    const Likelihood outcome = seed % 2 == 0 ? Likelihood::real : Likelihood::binary;
    CevaeOptions options{.outcome = outcome, .latent = 2, .hidden = {8}, .draws = 2};
    options.training.epochs = 15;
    options.training.learning_rate = 0.03;
    options.training.seed = seed;
    const EffectEstimate found =
        Cevae::cross_fit_effect(clinic_columns(), clinic(600, outcome, seed), options);
    covered += found.interval().contains(clinic_effect(outcome)) ? 1 : 0;
    holds_naive += found.interval().contains(found.naive) ? 1 : 0;
  }
  CHECK(covered >= 88);
  CHECK(holds_naive <= 25);
}

CausalTable clinic_table() {
  return {clinic_columns(),
          clinic(200, Likelihood::binary, 1),
          {"arm", {"usual care", "drug"}},
          {"well", {"no", "yes"}}};
}

TEST_CASE("a CEVAE knows the people that it learned from, and keeps its labels and their effect") {
  const CausalTable table = clinic_table();
  const CevaeOptions options = small(Likelihood::binary, 3);
  std::stringstream file;
  Cevae::train(table, options).save(file);
  const Cevae cevae = Cevae::load(file);
  CHECK(
      (cevae.treatment_column().value_of("Usual_Care") == 0 && cevae.outcome_column().value_of("TRUE") == 1));
  CHECK_THROWS_WITH(cevae.treatment_column().value_of("1"), contains("'usual care' or 'drug'"));

  std::vector<std::size_t> order = detail::first_numbers(std::size_t{200});
  std::ranges::reverse(order);
  const EffectEstimate own = cevae.estimate_effect(detail::chosen_people(table.data, order));
  CHECK(own.basis == EffectBasis::cross_fitted);
  CHECK(own.effect == Cevae::cross_fit_effect(table.columns, table.data, options).effect);
  CHECK(cevae.estimate_effect(clinic(200, Likelihood::binary, 2)).basis == EffectBasis::held_out);
  CHECK(Cevae::train(table, options, 0).training_effect().value().basis == EffectBasis::in_sample);
}

TEST_CASE("an effect is refused for a table that cannot show one") {
  CausalTable table = clinic_table();
  const auto refused = [&](const char* words, std::size_t folds = 2) {
    CHECK_THROWS_WITH(Cevae::train(table, small(Likelihood::binary, 1), folds), contains(words));
    table = clinic_table();
  };
  refused("folds is 1", 1);
  table.outcome.labels = {"Yes", "true"};
  refused("two labels that differ");
  table.treatment.name = "smokes";
  refused("cannot be an attribute");
  table.data.treatments.assign(200, 0);
  table.data.treatments[0] = 1;
  refused("at least two with each treatment");
}

TEST_CASE("a CEVAE of format version 2 still opens") {
  std::ifstream in{RECOURSE_SOURCE_DIR "/tests/manifold/version-2.cevae", std::ios::binary};
  const Cevae cevae = Cevae::load(in);
  CHECK(cevae.treatment_column().labels == clinic_table().treatment.labels);
  CHECK(cevae.outcome_column().name == "well");
  CHECK(cevae.training_effect().value().effect == Approx(0.016498).margin(1e-6));
  CHECK(cevae.average_effect(nn::Matrix{{0.5F, 50, 70, 1, 2}}) == Approx(-0.120623).margin(1e-5));
}

}  // namespace effect_tests
