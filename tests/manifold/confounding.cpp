#include "recourse/audit/confounding.hpp"

#include <set>
#include <vector>

#include "recourse/manifold/autoencoder.hpp"
#include "recourse/nn/train.hpp"
#include "support/catch.hpp"

namespace confounding_tests {

using namespace recourse;

/// Two numbers, with the second decoded `error` too high.
struct Plane {
  float error = 0;

  static std::vector<ManifoldColumn> columns() { return {{"label"}, {"attribute"}}; }
  static nn::Var decode(nn::Var latent, nn::Var /*context*/) { return latent; }
  [[nodiscard]] LatentCode encode(const nn::Matrix& rows) const {
    return {rows.rowwise() + Eigen::RowVector2f{0, error}};
  }
};

auto column_of(nn::Index first, nn::Index count = 1) {
  return [=](nn::Var decoded) { return slice(decoded, first, count); };
}

std::vector<int> last_is_positive(const nn::Matrix& decoded) {
  std::vector<int> signs;
  signs.reserve(static_cast<std::size_t>(decoded.rows()));
  for (nn::Index i = 0; i < decoded.rows(); ++i) signs.push_back(decoded(i, decoded.cols() - 1) > 0 ? 1 : 0);
  return signs;
}

/// Made up: two numbers show the label faintly, and two the attribute clearly.
nn::Examples planted(double agreement, std::uint64_t seed) {
  detail::Random random{seed};
  nn::Examples examples{nn::Matrix(600, 4)};
  for (nn::Index i = 0; i < 600; ++i) {
    const int label = examples.labels.emplace_back(random.integer(0, 1));
    const int attribute = random.chance(agreement) ? label : 1 - label;
    const double faint = 2 * label - 1 + 0.7 * random.normal();
    const double clear = 2 * attribute - 1 + 0.3 * random.normal();
    for (nn::Index k = 0; k < 4; ++k)
      examples.inputs(i, k) = static_cast<float>((k < 2 ? faint : clear) + 0.1 * random.normal());
  }
  return examples;
}

TEST_CASE("the diagnostic finds a planted confounder") {
  const std::uint64_t seed = GENERATE(1U, 2U, 3U);
  AutoencoderOptions options{.latent = 2, .hidden = {16}};
  options.training = {.epochs = 60, .batch_size = 64, .learning_rate = 0.01, .patience = 0, .seed = seed};
  const Autoencoder vae =
      Autoencoder::train_vae({{"a"}, {"b"}, {"c"}, {"d"}}, planted(0.5, seed).inputs, options);
  const nn::Matrix rows = planted(0.5, seed + 20).inputs;
  const auto diagnose = [&](double agreement) {
    nn::Network classifier{{.inputs = 4, .outputs = 2, .output = nn::Output::softmax}, seed};
    nn::train(classifier, planted(agreement, seed + 10), {.epochs = 40, .learning_rate = 0.05});
    const auto logits = [&](nn::Var decoded) { return classifier.logits(decoded); };
    return diagnose_confounding(vae, rows, logits, last_is_positive);
  };
  const Confounding balanced = diagnose(0.5);
  const Confounding confounded = diagnose(1);
  CHECK(std::min(balanced.crossed, confounded.crossed) > 500);
  CHECK(confounded.low() > 2 * balanced.high());
}

TEST_CASE("flips are counted from the reconstruction, among those who cross") {
  const nn::Matrix rows = planted(0.5, 4).inputs.middleCols(1, 2);
  CHECK(diagnose_confounding(Plane{}, rows, column_of(1), last_is_positive) == Confounding{600, 600, 600});
  CHECK(diagnose_confounding(Plane{}, rows, column_of(0), last_is_positive) == Confounding{600, 600, 0});
  ConfoundingOptions options;
  options.descent.lambda = 0;
  CHECK(diagnose_confounding(Plane{1}, rows, column_of(0), last_is_positive, options) ==
        Confounding{600, 600, 0});
  options.descent.steps = 0;
  const Confounding none = diagnose_confounding(Plane{}, rows, column_of(1), last_is_positive, options);
  CHECK(none == Confounding{600, 0, 0});
  CHECK((is_missing(none.share()) && none.low() == 0 && none.high() == 1));
}

TEST_CASE("with a target, only the other rows move, and the observer sees them by their own numbers") {
  const nn::Matrix rows = planted(0.5, 5).inputs.middleCols(1, 2);
  std::set<nn::Index> seen;
  ConfoundingOptions options{.target = 0};
  options.descent.observer = [&](const PathPoint& point) {
    seen.insert(point.row);
    return true;
  };
  const Confounding found = diagnose_confounding(Plane{}, rows, column_of(0, 2), last_is_positive, options);
  for (nn::Index i = 0; i < rows.rows(); ++i) REQUIRE(seen.contains(i) == (rows(i, 1) >= rows(i, 0)));
  CHECK(found.tried == seen.size());
  CHECK(found.crossed == seen.size());
}

TEST_CASE("the interval of flips is Wilson's") {
  const Confounding found{.tried = 20, .crossed = 10, .flipped = 5};
  CHECK(found.share() == 0.5);
  CHECK(found.low() == Approx(0.236593).epsilon(1e-4));
  CHECK(found.high() == Approx(0.763407).epsilon(1e-4));
}

TEST_CASE("flips are counted in any method's plans") {
  std::vector<std::vector<double>> people(7, {0, 0});
  people.back()[1] = missing;
  const Plan keeps{.changes = {{0, 0, 1}}};
  const Plan flips{.changes = {{0, 0, 1}, {1, 0, 1}}};
  std::vector<Result> results{
      {Status::optimal, keeps}, {Status::feasible, flips},   {Status::infeasible},    {Status::approved},
      {Status::invalid_input},  {Status::unverified, flips}, {Status::optimal, keeps}};
  const auto second = [](Values x) { return x[1]; };
  CHECK(diagnose_confounding(people, results, second) == Confounding{5, 3, 1});
  results[0].plan->changes[0].feature = 2;
  CHECK_THROWS_WITH(diagnose_confounding(people, results, second), contains("no feature number 2"));
  results.pop_back();
  CHECK_THROWS_WITH(diagnose_confounding(people, results, second), contains("6 results for 7 people"));
}

TEST_CASE("the diagnostic refuses what it cannot count") {
  const nn::Matrix rows = nn::Matrix::Ones(3, 2);
  const auto four = [](nn::Var decoded) { return join(decoded, decoded); };
  const auto too_few = [](const nn::Matrix&) { return std::vector<int>{1}; };
  CHECK_THROWS_WITH(diagnose_confounding(Plane{}, rows, four, last_is_positive),
                    contains("say which to seek"));
  CHECK_THROWS_WITH(diagnose_confounding(Plane{}, rows, four, last_is_positive, {.target = 4}),
                    contains("class 4"));
  CHECK_THROWS_WITH(diagnose_confounding(Plane{}, rows, column_of(0), too_few), contains("1 rows, of 3"));
  CHECK_THROWS_WITH(
      diagnose_confounding(Plane{}, rows, column_of(0), last_is_positive, {.descent = {.goal = -1}}),
      contains("goal is -1"));
  CHECK_THROWS_WITH(diagnose_confounding(Plane{}, nn::Matrix::Ones(3, 5), column_of(0), last_is_positive),
                    contains("2 columns"));
}

}  // namespace confounding_tests
