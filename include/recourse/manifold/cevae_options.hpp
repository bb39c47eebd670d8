#pragma once

#include <cstddef>
#include <vector>

#include "recourse/manifold/causal_column.hpp"
#include "recourse/manifold/manifold.hpp"
#include "recourse/nn/minimize.hpp"

namespace recourse {

/// People, the treatment that each had, and what came of it.
struct Observations {
  nn::Matrix rows = {};              ///< A number per column, and NaN where one is missing.
  std::vector<int> treatments = {};  ///< 0 or 1.
  std::vector<double> outcomes = {};
};

/// Observations with the names and labels of the table that they came from.
struct CausalTable {
  std::vector<ManifoldColumn> columns = {};
  Observations data = {};
  CausalColumn treatment = {"treatment"};
  CausalColumn outcome = {"outcome"};  ///< With no labels it is real.
};

/// For cross-fitting. Each fold costs the training of one more CEVAE.
inline constexpr std::size_t usual_effect_folds = 3;

struct CevaeOptions {
  Likelihood outcome = Likelihood::binary;  ///< Or `real`.
  nn::Index latent = 20;
  std::vector<nn::Index> hidden = {64, 64};  ///< ELU layers of every network.
  nn::Index draws = 8;             ///< Of z, for each of four guesses at a person's own t and y. Even.
  double validation_share = 0.15;  ///< Held out to choose the best epochs; at most 4,096 rows.
  /// For each of three runs: q(t | x), q(y | x, t), and the bound. 0 epochs means as many as make about 6,000
  /// steps, and at most 300.
  nn::TrainingOptions training = {.epochs = 0,
                                  .batch_size = 100,
                                  .learning_rate = 3e-3,
                                  .schedule = nn::warm_cosine,
                                  .penalty = {.l2 = 1e-3},
                                  .patience = 20};
};

}  // namespace recourse
