#include <array>
#include <recourse/model/fit_logistic.hpp>

#if defined(RECOURSE_HAS_GLPK) || defined(RECOURSE_HAS_HIGHS) || defined(RECOURSE_HAS_IO)
#error "The core must not bring in an optional component."
#endif

int main() {
  Eigen::MatrixXd incomes(4, 1);
  incomes << 10, 20, 40, 50;
  const auto model = recourse::fit_logistic({"income"}, incomes, {0, 0, 1, 1});
  return model.probability(std::array{15.0}) < 0.5 && model.probability(std::array{45.0}) > 0.5 ? 0 : 1;
}
