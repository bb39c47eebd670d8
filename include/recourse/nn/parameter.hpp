#pragma once

#include "recourse/nn/matrix.hpp"

namespace recourse::nn {

/// A matrix that training changes.
struct Parameter {
  enum class Role {
    weight,    ///< Follows its gradient, and is penalised.
    offset,    ///< Follows its gradient.
    statistic  ///< Changed by the forward pass; only kept and restored with the rest.
  };

  Matrix* value = nullptr;
  Role role = Role::weight;
};

/// Adds l1 * sum |w| + l2 * sum w^2, over the weights, to the objective.
struct Penalty {
  double l1 = 0;
  double l2 = 0;
};

}  // namespace recourse::nn
