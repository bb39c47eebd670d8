#include "recourse/audit/statistics.hpp"

#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "recourse/core/detail/random.hpp"
#include "support/catch.hpp"

namespace statistics_test {

using namespace recourse;
using Numbers = std::vector<double>;

double tau_by_pairs(const Numbers& x, const Numbers& y) {
  double excess = 0;
  double untied_x = 0;
  double untied_y = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const double product = (x[i] - x[j]) * (y[i] - y[j]);
      if (product != 0) excess += product > 0 ? 1 : -1;
      untied_x += x[i] != x[j] ? 1 : 0;
      untied_y += y[i] != y[j] ? 1 : 0;
    }
  }
  return excess / std::sqrt(untied_x * untied_y);
}

Numbers series(int count, int (*value)(int)) {
  Numbers out(static_cast<std::size_t>(count));
  for (int i = 0; double& each : out) each = value(i++);
  return out;
}

TEST_CASE("Kendall's tau is what counting every pair gives") {
  detail::Random random{1};
  for (int round = 0; round < 300; ++round) {
    Numbers x(2 + random.index(60));
    Numbers y(x.size());
    const int spread = random.integer(1, 30);
    for (std::size_t i = 0; i < x.size(); ++i) {
      x[i] = random.integer(0, spread);
      y[i] = random.integer(0, spread) + (round % 3 - 1) * x[i];
    }
    const double expected = tau_by_pairs(x, y);
    const Correlation found = kendall_tau(x, y);
    REQUIRE(is_missing(found.tau) == std::isnan(expected));
    if (!std::isnan(expected)) CHECK(found.tau == Approx(expected).margin(1e-12));
  }
}

TEST_CASE("Kendall's tau and its p-value are those of SciPy 1.17") {
  const auto agrees = [](const Numbers& x, const Numbers& y, double tau, double p_value) {
    const Correlation found = kendall_tau(x, y);
    CHECK(found.tau == Approx(tau).epsilon(1e-12));
    CHECK(found.p_value == Approx(p_value).epsilon(1e-9));
  };
  agrees({1, 2, 3, 4, 5, 6, 7, 8}, {2, 1, 4, 3, 7, 8, 5, 6}, 0.5714285714285714, 0.06101190476190476);
  agrees({12, 2, 1, 12, 2}, {1, 4, 7, 1, 0}, -0.4714045207910316, 0.28274545993277467);
  agrees({1, 1, 1, 2, 2, 3, 3, 3, 4, 5, 5, 6}, {2, 1, 2, 2, 3, 3, 1, 4, 4, 4, 6, 5}, 0.7068965517241378,
         0.0033225159420381704);
  const Numbers rising = series(40, [](int i) { return i; });
  agrees(rising, series(40, [](int i) { return i * 7 % 41; }), 0.2076923076923077, 0.059097460390642065);
  agrees(rising, series(40, [](int i) { return i < 2 ? 1 - i : i; }), 0.9974358974358974,
         9.804939513027087e-47);
  agrees(series(500, [](int i) { return i % 5; }), series(500, [](int i) { return i * i % 7 + i % 5 / 2; }),
         0.3558744515924844, 7.650215506262015e-24);
}

TEST_CASE("statistics of too little are missing, and of nonsense are refused") {
  CHECK(is_missing(kendall_tau({}, {}).tau));
  CHECK(is_missing(kendall_tau(Numbers{1, 1, 1}, Numbers{1, 2, 3}).p_value));
  CHECK(is_missing(distribution_of({}).mean));
  CHECK(is_missing(distribution_of({0, 0}).variation()));
  CHECK_THROWS_WITH(kendall_tau(Numbers{1}, Numbers{1, 2}), contains("pairs"));
  CHECK_THROWS_WITH(distribution_of({1, infinity}), contains("finite"));
}

TEST_CASE("a distribution, worked by hand") {
  const Distribution found = distribution_of({9, 2, 4, 4, 4, 5, 5, 7});
  CHECK(found.mean == 5);
  CHECK(found.deviation == Approx(2));
  CHECK(found.variation() == Approx(40));
  CHECK(found.p10 == Approx(3.4));
  CHECK(Numbers{found.min, found.p25, found.median, found.p75, found.max} == Numbers{2, 4, 4.5, 5.5, 9});
  CHECK(distribution_of({0.1, 0.1, 0.1}).deviation == 0);
}

}  // namespace statistics_test
