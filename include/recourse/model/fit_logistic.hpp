#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "recourse/core/error.hpp"
#include "recourse/core/number.hpp"
#include "recourse/model/linear.hpp"

static_assert(EIGEN_VERSION_AT_LEAST(3, 4, 0), "recourse needs Eigen 3.4 or later");

namespace recourse {

enum class LogisticPenalty {
  l2,  ///< Half the sum of the squared weights.
  l1,  ///< The sum of their sizes, which sets the least useful ones to exactly zero.
};

struct LogisticOptions {
  LogisticPenalty penalty = LogisticPenalty::l2;
  /// Weight of the penalty against the log loss summed over all rows. Positive, so that separable data has an
  /// optimum too.
  double strength = 1;
  /// The fit ends when no optimality condition is missed by more than this, per row.
  double tolerance = 1e-9;
  int max_iterations = 200;
};

namespace detail {

/// Proximal Newton: minimise the penalty plus a quadratic model of the loss, then search along that step. An
/// iteration takes O(rows * columns^2). A template, so that only a program that fits pays to compile the
/// algebra.
template <std::floating_point Real>
class LogisticFit {
 public:
  using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic>;
  using Vector = Eigen::Matrix<Real, Eigen::Dynamic, 1>;

  /// The last column of `design` is the intercept's, and bears no penalty. `signs` are the labels as -1
  /// and 1.
  LogisticFit(Matrix design, Vector signs, const LogisticOptions& options)
      : design_{std::move(design)},
        signs_{std::move(signs)},
        options_{options},
        tolerance_{options.tolerance * static_cast<Real>(signs_.size())},
        l1_{Vector::Zero(design_.cols())},
        l2_{l1_} {
    (options.penalty == LogisticPenalty::l1 ? l1_ : l2_)
        .head(design_.cols() - 1)
        .setConstant(options.strength);
  }

  [[nodiscard]] Vector solve() const {
    Vector weights = Vector::Zero(design_.cols());
    for (int iteration = 0;; ++iteration) {
      const Vector doubt = margins(weights).unaryExpr([](Real margin) { return sigmoid(-margin); });
      const Vector gradient = l2_.cwiseProduct(weights) - design_.transpose() * signs_.cwiseProduct(doubt);
      if (violation(weights, gradient) <= tolerance_) return weights;
      if (iteration == options_.max_iterations) {
        fail("logistic fit: no convergence in ", iteration, " iterations; raise strength or max_iterations");
      }
      const Matrix weighted = (doubt.array() * (1 - doubt.array())).matrix().asDiagonal() * design_;
      Matrix hessian = design_.transpose() * weighted;
      // The damping keeps the model strictly convex when columns repeat. It does not move the optimum.
      hessian.diagonal() +=
          l2_ + Vector::Constant(l2_.size(), 1e-10 * hessian.diagonal().maxCoeff() + 1e-100);
      weights = search_line(weights, minimise_model(weights, gradient, hessian), gradient);
    }
  }

 private:
  [[nodiscard]] Vector margins(const Vector& weights) const { return signs_.cwiseProduct(design_ * weights); }

  [[nodiscard]] Real objective(const Vector& weights) const {
    Real sum = l1_.dot(weights.cwiseAbs()) + l2_.dot(weights.cwiseAbs2()) / 2;
    for (const Real margin : margins(weights)) {
      sum += std::max<Real>(-margin, 0) + std::log1p(std::exp(-std::abs(margin)));
    }
    return sum;
  }

  /// How far zero is from the subdifferential, given the gradient of the smooth part.
  [[nodiscard]] Real violation(const Vector& weights, const Vector& gradient) const {
    Real worst = 0;
    for (Eigen::Index j = 0; j < weights.size(); ++j) {
      worst = std::max(worst, weights[j] == 0 ? std::abs(gradient[j]) - l1_[j]
                                              : std::abs(gradient[j] + std::copysign(l1_[j], weights[j])));
    }
    return worst;
  }

  /// Coordinate descent finds which weights are zero; an exact solve over the others spares it the crawl that
  /// correlated columns would cause.
  [[nodiscard]] Vector minimise_model(Vector weights, Vector gradient, const Matrix& hessian) const {
    for (int sweep = 0; sweep < 100 && violation(weights, gradient) > tolerance_ / 10; ++sweep) {
      for (Eigen::Index j = 0; j < weights.size(); ++j) {
        const Real pull = hessian(j, j) * weights[j] - gradient[j];
        const Real next = std::abs(pull) <= l1_[j] ? 0 : (pull - std::copysign(l1_[j], pull)) / hessian(j, j);
        gradient += (next - weights[j]) * hessian.col(j);
        weights[j] = next;
      }
      for (bool arrived = false; !arrived;) arrived = step_within_signs(weights, gradient, hessian);
    }
    return weights;
  }

  /// Moves toward the model's minimum for the present signs. False if a weight reached zero on the way.
  bool step_within_signs(Vector& weights, Vector& gradient, const Matrix& hessian) const {
    Vector slope = gradient + l1_.cwiseProduct(weights.cwiseSign());
    Matrix face = hessian;
    for (Eigen::Index j = 0; j < weights.size(); ++j) {
      if (l1_[j] == 0 || weights[j] != 0) continue;
      face.row(j).setZero();
      face.col(j).setZero();
      face(j, j) = 1;
      slope[j] = 0;
    }
    const Vector step = face.llt().solve(-slope);
    Real length = 1;
    Eigen::Index blocking = -1;
    for (Eigen::Index j = 0; j < weights.size(); ++j) {
      if (l1_[j] > 0 && weights[j] * (weights[j] + length * step[j]) < 0) {
        length = -weights[j] / step[j];
        blocking = j;
      }
    }
    weights += length * step;
    gradient += length * (hessian * step);
    if (blocking >= 0) weights[blocking] = 0;
    return blocking < 0;
  }

  /// Armijo's rule, with room for the rounding error that hides the last gains.
  [[nodiscard]] Vector search_line(const Vector& from, Vector to, const Vector& gradient) const {
    const Real start = objective(from);
    Real promised = gradient.dot(to - from) + l1_.dot(to.cwiseAbs() - from.cwiseAbs());
    for (int halving = 0; halving < 60 && objective(to) > start * (1 + 1e-11) + promised / 100; ++halving) {
      to = (from + to) / 2;
      promised /= 2;
    }
    return to;
  }

  Matrix design_;
  Vector signs_;
  LogisticOptions options_;
  Real tolerance_;
  Vector l1_;
  Vector l2_;
};

inline void validate_logistic(const LogisticOptions& options) {
  const auto positive = [](const char* field, double value) {
    if (!std::isfinite(value) || value <= 0)
      fail("logistic fit: ", field, " is ", value, " but must be positive");
  };
  positive("strength", options.strength);
  positive("tolerance", options.tolerance);
  positive("max_iterations", options.max_iterations);
}

template <class T>
concept LabelList = requires(const T& labels) { static_cast<double>(labels[labels.size()]); };

template <class Vector, LabelList Labels>
Vector label_signs(const Labels& labels, Eigen::Index rows) {
  if (std::cmp_not_equal(labels.size(), rows))
    fail("logistic fit: ", rows, " rows but ", labels.size(), " labels");
  Vector signs(rows);
  for (Eigen::Index i = 0; i < rows; ++i) {
    const auto label = static_cast<double>(labels[static_cast<decltype(labels.size())>(i)]);
    if (label != 0 && label != 1)
      fail("logistic fit: the label of row ", i + 1, " is ", label, ", not 0 or 1");
    signs[i] = 2 * label - 1;
  }
  if (std::abs(signs.sum()) == static_cast<double>(rows))
    fail("logistic fit: both labels, 0 and 1, must occur");
  return signs;
}

/// Standardises a column in place and gives its mean and standard deviation. A constant one becomes zeros.
template <class Column>
std::pair<double, double> standardise_column(Column column, const std::string& name) {
  for (Eigen::Index i = 0; i < column.size(); ++i) {
    if (!std::isfinite(column[i])) fail("logistic fit: row ", i + 1, ", column '", name, "' is ", column[i]);
  }
  const double size = column.cwiseAbs().maxCoeff();
  // A spread this small is rounding error, which must not be magnified into a signal.
  if (column.maxCoeff() - column.minCoeff() <= 1e-14 * size) {
    column.setZero();
    return {0, 1};
  }
  column /= size;  // So that no square overflows.
  const double mean = column.mean();
  column.array() -= mean;
  const double deviation = std::sqrt(column.squaredNorm() / static_cast<double>(column.size()));
  column /= deviation;
  return {mean * size, deviation * size};
}

}  // namespace detail

/// Fits a penalised logistic regression to `rows`, one column per feature, and `labels` of 0 and 1 in any
/// vector.
///
/// The penalty applies to the weights of the standardised columns, so units do not matter; the model returned
/// is in the units of `rows`. A constant column gets weight 0. Throws Error for bad input, counting rows from
/// 1, and rather than return a fit that has not converged.
template <detail::LabelList Labels = std::vector<double>>
LinearModel fit_logistic(std::vector<std::string> features, const Eigen::Ref<const Eigen::MatrixXd>& rows,
                         const Labels& labels, const LogisticOptions& options = {}) {
  using Fit = detail::LogisticFit<decltype(static_cast<double>(labels[0]))>;
  detail::validate_logistic(options);
  if (std::cmp_not_equal(features.size(), rows.cols())) {
    detail::fail("logistic fit: ", features.size(), " features but ", rows.cols(), " columns");
  }
  auto signs = detail::label_signs<typename Fit::Vector>(labels, rows.rows());

  typename Fit::Matrix design = Fit::Matrix::Ones(rows.rows(), rows.cols() + 1);
  design.leftCols(rows.cols()) = rows;
  std::vector<std::pair<double, double>> moments;
  moments.reserve(features.size());
  for (Eigen::Index j = 0; const std::string& name : features) {
    moments.push_back(detail::standardise_column(design.col(j++), name));
  }

  const auto fitted = Fit{std::move(design), std::move(signs), options}.solve();
  std::vector<double> weights;
  weights.reserve(features.size());
  double intercept = fitted[rows.cols()];
  for (Eigen::Index j = 0; const auto& [mean, deviation] : moments) {
    weights.push_back(fitted[j++] / deviation);
    intercept -= weights.back() * mean;
  }
  return LinearModel{std::move(features), std::move(weights), intercept};
}

}  // namespace recourse
