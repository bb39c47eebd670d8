#include "recourse/model/fit_logistic.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "recourse/core/detail/random.hpp"
#include "support/catch.hpp"

namespace fit_logistic_test {

using namespace recourse;

struct Data {
  std::vector<std::string> features{"signal", "large", "tiny", "noise", "copy", "on", "off", "constant"};
  Eigen::MatrixXd rows;
  std::vector<double> labels;
};

/// Columns of very different sizes, a repeated one, a one-hot pair and a constant. No noise makes it
/// separable.
Data make_data(std::uint64_t seed, Eigen::Index count, double noise) {
  detail::Random random{seed};
  Data data{.rows = Eigen::MatrixXd(count, 8)};
  for (Eigen::Index i = 0; i < count; ++i) {
    const double a = random.normal();
    const double b = random.normal();
    const double c = random.normal();
    const double on = random.integer(0, 1);
    data.rows.row(i) << a, 5e6 + 1e5 * b, 1e-7 * c, random.normal(), 2 * a, on, 1 - on, 0.1;
    data.labels.push_back(2 * a - b + c / 2 + on + noise * detail::logit(random.uniform()) > 0.5 ? 1 : 0);
  }
  data.labels[0] = 1 - data.labels[1];
  if (noise == 0) data.rows(0, 0) = data.labels[0] == 1 ? 5 : -5;
  return data;
}

void check_optimal(const Data& data, const LogisticOptions& options) {
  const LinearForm form = fit_logistic(data.features, data.rows, data.labels, options).linear_form();
  const Eigen::Index count = data.rows.rows();
  Eigen::VectorXd residuals(count);
  for (Eigen::Index i = 0; i < count; ++i) {
    double score = form.intercept;
    for (Eigen::Index j = 0; const double weight : form.weights) score += weight * data.rows(i, j++);
    residuals[i] = detail::sigmoid(score) - data.labels[static_cast<std::size_t>(i)];
  }
  const double tolerance = 1e-8 * static_cast<double>(count);
  CHECK(std::abs(residuals.sum()) <= tolerance);
  CHECK(form.weights[7] == 0);
  for (Eigen::Index j = 0; j < 7; ++j) {
    const Eigen::VectorXd centred = data.rows.col(j).array() - data.rows.col(j).mean();
    const double deviation = std::sqrt(centred.squaredNorm() / static_cast<double>(count));
    if (deviation == 0) continue;
    const double slope = centred.dot(residuals) / deviation;
    const double weight = form.weights[static_cast<std::size_t>(j)] * deviation;
    if (options.penalty == LogisticPenalty::l2) {
      CHECK(std::abs(slope + options.strength * weight) <= tolerance);
    } else if (weight == 0) {
      CHECK(std::abs(slope) <= options.strength + tolerance);
    } else {
      CHECK(std::abs(slope + std::copysign(options.strength, weight)) <= tolerance);
    }
  }
}

TEST_CASE("a logistic fit meets the optimality conditions, also on separable and on wide data") {
  const LogisticPenalty penalty = GENERATE(LogisticPenalty::l2, LogisticPenalty::l1);
  const double strength = GENERATE(1e-6, 1e-2, 1.0, 30.0, 1e6);
  const double noise = GENERATE(0.0, 1.0);
  const int count = GENERATE(5, 40, 400);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    CAPTURE(penalty, strength, noise, count, seed);
    check_optimal(make_data(seed, count, noise), {.penalty = penalty, .strength = strength});
  }
}

TEST_CASE("an L1 fit sets useless weights to exactly zero") {
  const Data data = make_data(1, 2000, 1);
  const auto model =
      fit_logistic(data.features, data.rows, data.labels, {.penalty = LogisticPenalty::l1, .strength = 60});
  CHECK(model.linear_form().weights[3] == 0);
  CHECK(model.linear_form().weights[1] < 0);
}

TEST_CASE("a logistic fit is in the units of the data") {
  const Data data = make_data(2, 20000, 1);
  const auto weights = fit_logistic(data.features, data.rows, data.labels).linear_form().weights;
  CHECK(weights[0] + 2 * weights[4] == Approx(2).epsilon(0.1));
  CHECK(weights[1] == Approx(-1e-5).epsilon(0.1));
  CHECK(weights[2] == Approx(5e6).epsilon(0.15));
}

TEST_CASE("a logistic fit takes labels in any vector, and with no features gives the base rate") {
  const Eigen::MatrixXd none(4, 0);
  CHECK(fit_logistic({}, none, {1, 0, 0, 0}).probability({}) == Approx(0.25));
  CHECK(fit_logistic({}, none, std::vector<bool>{true, true, false, true}).probability({}) == Approx(0.75));
  CHECK(fit_logistic({}, none, Eigen::Vector4d{1, 0, 0, 0}).probability({}) == Approx(0.25));
}

TEST_CASE("a logistic fit names what is wrong with its input") {
  Data data = make_data(3, 30, 1);
  const auto fit = [&](const LogisticOptions& options = {}) {
    return fit_logistic(data.features, data.rows, data.labels, options);
  };
  CHECK_THROWS_WITH(fit({.strength = 0}), contains("strength is 0"));
  CHECK_THROWS_WITH(fit({.tolerance = missing}), contains("tolerance is nan"));
  CHECK_THROWS_WITH(fit({.max_iterations = -1}), contains("max_iterations is -1"));
  CHECK_THROWS_WITH(fit({.max_iterations = 1}), contains("no convergence"));
  data.rows(4, 1) = missing;
  CHECK_THROWS_WITH(fit(), contains("row 5, column 'large'"));
  std::ranges::fill(data.labels, 1);
  CHECK_THROWS_WITH(fit(), contains("both labels"));
  data.labels[2] = -1;
  CHECK_THROWS_WITH(fit(), contains("row 3 is -1"));
  data.labels.pop_back();
  CHECK_THROWS_WITH(fit(), contains("30 rows but 29 labels"));
  data.features.pop_back();
  CHECK_THROWS_WITH(fit(), contains("7 features but 8 columns"));
  CHECK_THROWS_WITH(fit_logistic({}, Eigen::MatrixXd{}, {}), contains("both labels"));
}

}  // namespace fit_logistic_test
