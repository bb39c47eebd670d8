#include "recourse/method/causal.hpp"

#include <cmath>
#include <vector>

#include "cevae_samples.hpp"
#include "recourse/core/check.hpp"
#include "support/catch.hpp"

namespace causal_tests {

using namespace cevae_samples;

/// The patients' levels are names, so a person's values are their row.
std::vector<std::vector<double>> people_of(const nn::Matrix& rows) {
  std::vector<std::vector<double>> people;
  people.reserve(static_cast<std::size_t>(rows.rows()));
  for (nn::Index i = 0; i < rows.rows(); ++i) people.emplace_back(rows.row(i).begin(), rows.row(i).end());
  return people;
}

nn::Matrix row_for(const std::vector<double>& person) {
  return Eigen::Map<const Eigen::RowVectorXd>{person.data(), std::ssize(person)}.cast<float>();
}

Rules patient_rules() {
  Rules rules{.defaults = {.unit_cost = 1}};
  rules.features["fitness"] = {.max = 1.5, .step = 0.01};
  rules.features["income"] = {.step = 1, .unit_cost = 0.1};
  rules.features["diet"].direction = Direction::up;
  return rules;
}

TEST_CASE("the causal model's gradient is that of its outcome, in the person's units") {
  static_assert(DifferentiableClassifier<detail::CausalModel>);
  const detail::CausalModel model{trained(GENERATE(Likelihood::binary, Likelihood::real)), GENERATE(0, 1)};
  const std::vector<double> person{-0.4, 61, 17, 3, 0.5, 1, 1, 2};
  std::vector<double> slopes(person.size());
  for (const std::size_t target : {0U, 1U}) {
    model.gradient(person, target, slopes);
    const auto difference = [&](std::size_t f, double step) {
      std::vector<double> up = person;
      std::vector<double> down = person;
      up[f] += step;
      down[f] -= step;
      return (model.margin(up, target) - model.margin(down, target)) / (2 * step);
    };
    for (std::size_t f = 0; f < 5; ++f)
      CHECK(slopes[f] == Approx(difference(f, 0.02)).epsilon(0.02).margin(1e-4));
    CHECK(slopes[6] == Approx(difference(6, 1)).epsilon(0.3));
    CHECK(slopes[7] == 0);
  }
}

/// E[y | x, do(treatment)] from its definition, with a call of each network for each case and draw.
double outcome_by_cases(const detail::CevaeNetworks& model, const nn::Matrix& row, int treatment) {
  using Networks = detail::CevaeNetworks;
  const nn::Matrix read = model.inputs(row);
  const nn::Matrix given = model.heads.inputs(row, true);
  const double propensity = sigmoid(model.networks[Networks::guess_treatment].predict(read)(0));
  const nn::Matrix guesses = model.networks[Networks::guess_outcome].predict(read);
  const nn::Network& arm = model.networks[treatment == 1 ? Networks::treated : Networks::untreated];
  const nn::Index size = model.latent_size();
  double total = 0;
  for (const int t : {0, 1}) {
    for (const float side : {-1.0F, 1.0F}) {
      const float guess = guesses(t * model.outcome_width());
      const double share =
          (t == 1 ? propensity : 1 - propensity) * (model.binary() ? sigmoid(side * guess) : 0.5);
      nn::Matrix seen(1, read.cols() + 1);
      seen << read,
          model.binary()
              ? model.outcome.standardized((side + 1) / 2)
              : guess + side * std::sqrt(detail::softplus(guesses(2 * t + 1)) + model.outcome.least_variance);
      const nn::Matrix normal =
          model.networks[Networks::encoder].predict(seen).middleCols(2 * size * t, 2 * size);
      nn::Matrix hidden(1, size + given.cols());
      hidden.rightCols(given.cols()) = given;
      for (nn::Index d = 0; d < model.noise.rows(); ++d) {
        for (nn::Index k = 0; k < size; ++k)
          hidden(k) = normal(k) + std::exp(normal(size + k) / 2) * model.noise(d, k);
        const float y = arm.predict(hidden)(0);
        total += share * (model.binary() ? sigmoid(y) : model.outcome.center + model.outcome.spread * y);
      }
    }
  }
  return total / static_cast<double>(model.noise.rows());
}

TEST_CASE("the causal model gives the CEVAE's expected outcome, whatever it was asked before") {
  const Likelihood outcome = GENERATE(Likelihood::binary, Likelihood::real);
  const int treatment = GENERATE(0, 1);
  const Cevae& cevae = trained(outcome);
  nn::Matrix rows = patients(200, outcome, 10).data.rows;
  for (nn::Index i = 0; i < rows.rows(); i += 4) rows(i, 2) = NAN;
  const auto people = people_of(rows);
  const std::vector<double> expected = cevae.expected_outcomes(rows, treatment);
  for (std::size_t i = 0; i < 20; ++i) {
    const double defined = outcome_by_cases(detail::networks_of(cevae), row_for(people[i]), treatment);
    CHECK(expected[i] == Approx(defined).margin(1e-5));
  }
  const detail::CausalModel model{cevae, treatment};
  detail::Random random{3};
  std::vector<double> slopes(people[0].size());
  std::vector<double> fresh(slopes.size());
  for (int call = 0; call < 800; ++call) {
    const auto i = static_cast<std::size_t>(random.integer(0, 199));
    const double score = model.margin(people[i], 1);
    REQUIRE((outcome == Likelihood::binary ? sigmoid(score) : score) == expected[i]);
    if (!random.chance(0.2)) continue;
    const std::size_t target = random.chance(0.5) ? 1 : 0;
    model.gradient(people[i], target, slopes);
    detail::CausalModel{cevae, treatment}.gradient(people[i], target, fresh);
    REQUIRE(slopes == fresh);
  }
}

TEST_CASE("causal plans are legal, leave immutables alone, and win by the CEVAE's own outcome") {
  const Likelihood outcome = GENERATE(Likelihood::binary, Likelihood::real);
  const int treatment = GENERATE(0, 1);
  const Cevae& cevae = trained(outcome);
  Rules rules = patient_rules();
  if (outcome == Likelihood::real) rules.target.score = 0.5;
  const Revise search = causal_recourse(cevae, treatment, rules);
  nn::Matrix rows = patients(20, outcome, 8).data.rows;
  for (nn::Index i = 0; i < rows.rows(); i += 4) rows(i, 2) = NAN;
  const auto people = people_of(rows);
  const std::vector<Result> results = search.batch(people);
  const std::vector<double> expected = cevae.expected_outcomes(rows, treatment);
  int plans = 0;
  for (std::size_t i = 0; i < people.size(); ++i) {
    REQUIRE((results[i].status == Status::approved) == (expected[i] > 0.5));
    if (!results[i].plan) continue;
    CHECK(results[i].status == Status::feasible);
    std::vector<double> after = people[i];
    for (const Change& change : results[i].plan->changes) {
      CHECK(!cevae.columns()[change.feature].conditioned);
      CHECK(!is_missing(change.from));
      after[change.feature] = change.to;
    }
    CHECK(cevae.expected_outcomes(row_for(after), treatment)[0] > 0.5);
    CHECK((after[0] <= 1.5 && !(after[2] < 0) && after[3] >= 0 && after[3] == std::floor(after[3])));
    CHECK(((after[4] == 0 || after[4] == 1) && after[6] >= people[i][6]));
    if (++plans == 1) CHECK(search(people[i]).plan == results[i].plan);
  }
  CHECK(plans >= 4);
  CHECK(std::ranges::count(results, Status::not_found, &Result::status) <= plans / 4);
}

TEST_CASE("the treatment and the target decide what a plan must do") {
  const Cevae& cevae = trained(Likelihood::binary);
  const std::vector<double> person{-0.8, 50, 14, 3, 1, 0, 0, 0};
  const Result treated = causal_recourse(cevae, 1, patient_rules(), {.realism = 0})(person);
  const Result untreated = causal_recourse(cevae, 0, patient_rules(), {.realism = 0})(person);
  REQUIRE((treated.plan && untreated.plan));
  CHECK(treated.plan->cost < untreated.plan->cost);
  CHECK(!check(causal_problem(cevae, 0, patient_rules()), person, *treated.plan).valid);
  Rules opposite = patient_rules();
  opposite.target.good_class = 0;
  CHECK(causal_recourse(cevae, 1, opposite)(person).status == Status::approved);
}

TEST_CASE("the published causal descent crosses in z, towards either outcome") {
  const Cevae& cevae = trained(Likelihood::binary);
  const Observations data = patients(30, Likelihood::binary, 9).data;
  const LatentCode start = cevae.encode(data);
  const Intervention intervention{.treatment = GENERATE(0, 1), .good_class = GENERATE(0U, 1U)};
  const Descent end = descend_causal(cevae, start, data.rows, intervention, {.lambda = 0.001});
  nn::Tape tape;
  const nn::ConstView scores =
      cevae.outcome_score(tape.constant(end.latent), tape.constant(start.context), intervention.treatment)
          .value();
  CHECK(std::ranges::count(end.crossed, true) == 30);
  CHECK(std::ranges::count(end.steps, 0) < 25);
  CHECK((intervention.good_class == 1 ? scores.minCoeff() : -scores.maxCoeff()) > 0);
  CHECK((end.decoded.col(1) == data.rows.col(1)));
}

TEST_CASE("causal recourse says what is wrong with its input") {
  const Cevae& cevae = trained(Likelihood::binary);
  CHECK_THROWS_WITH(causal_recourse(cevae, 2, patient_rules()), contains("treatment is 2"));
  CHECK_THROWS_WITH(causal_recourse(trained(Likelihood::real), 1, patient_rules()), contains("cut-off"));
  Rules rules = patient_rules();
  rules.features["age"].unit_cost = 1;
  CHECK_THROWS_WITH(causal_recourse(cevae, 1, rules), contains("conditioned on it"));
  rules = patient_rules();
  rules.features["work"].values = {"desk", "sea"};
  CHECK_THROWS_WITH(causal_recourse(cevae, 1, rules), contains("never saw 'sea'"));
  rules = patient_rules();
  rules.features["diet"].values = {"good", "fair", "poor"};
  CHECK_THROWS_WITH(causal_recourse(cevae, 1, rules), contains("other levels"));
  const std::vector<double> person{0, 50, 14, 3, 1, 0, 0, 7};
  CHECK(causal_recourse(cevae, 1, patient_rules())(person).status == Status::invalid_input);
}

}  // namespace causal_tests
