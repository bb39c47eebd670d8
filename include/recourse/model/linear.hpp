#pragma once

#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "recourse/core/concepts.hpp"
#include "recourse/core/error.hpp"
#include "recourse/core/number.hpp"

namespace recourse {

/// Logistic regression, in the person's own units.
class LinearModel {
 public:
  LinearModel(std::vector<std::string> features, std::vector<double> weights, double intercept)
      : features_{std::move(features)}, form_{std::move(weights), intercept} {
    if (features_.size() != form_.weights.size()) {
      detail::fail("the model has ", features_.size(), " features but ", form_.weights.size(), " weights");
    }
    if (!std::isfinite(intercept)) detail::fail("the intercept must be a finite number");
    for (std::size_t i = 0; i < features_.size(); ++i) {
      if (!std::isfinite(form_.weights[i])) detail::fail("the weight of '", features_[i], "' is not finite");
    }
  }

  [[nodiscard]] const std::vector<std::string>& features() const { return features_; }
  [[nodiscard]] const LinearForm& linear_form() const { return form_; }

  /// NaN if a value is missing.
  [[nodiscard]] double log_odds(Values x) const {
    if (x.size() != features_.size()) detail::fail("expected ", features_.size(), " values, not ", x.size());
    return std::inner_product(x.begin(), x.end(), form_.weights.begin(), form_.intercept);
  }

  [[nodiscard]] double probability(Values x) const { return detail::sigmoid(log_odds(x)); }

  void gradient(Values /*x*/, std::size_t target, std::span<double> out) const {
    if (out.size() != features_.size()) detail::fail("the gradient has ", features_.size(), " values");
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = target == 1 ? form_.weights[i] : -form_.weights[i];
  }

 private:
  std::vector<std::string> features_;
  LinearForm form_;
};

}  // namespace recourse
