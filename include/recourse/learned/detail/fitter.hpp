#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "recourse/learned/detail/refinement.hpp"
#include "recourse/learned/generator.hpp"

namespace recourse::detail::learned {

/// What can be fitted.
enum class Estimator {
  dense_network,
  cover_network,     ///< With weights for each plan.
  network_of_parts,  ///< The cover network, with weights for each part.
  nearest,
  covers,
  hidden_actions,
  refined_actions,  ///< The hidden actions as last fitted, corrected by the cover network.
  named_actions,
  intervals
};

/// Fits predictors to one history, sharing what they have in common.
class Fitter {
 public:
  /// Borrows them all. With `original`, people's needs are read as they are there.
  Fitter(const History& history, const LearnOptions& options, Fitter* original = nullptr)
      : sample_{history}, options_{options}, original_{original} {}
  Fitter(History&&, const LearnOptions&, Fitter* = nullptr) = delete;

  [[nodiscard]] const TrainingSet& sample() const { return sample_; }

  /// The hidden actions as last fitted.
  [[nodiscard]] const PricedActions& actions() const { return factoring_.value().actions; }

  /// The operations that training a network would take; infinite if it is out of reach.
  double work(Estimator network) {
    if (network == Estimator::dense_network) return DenseNetwork::work(sample_, options_);
    return schedule_cover(sample_, needs(), parts_for(network), options_).work;
  }

  /// Nothing if the history does not suit this estimator.
  std::optional<Predictor> fit(Estimator estimator, const History& validation) {
    require_running(options_.stop);
    switch (estimator) {
      case Estimator::dense_network:
        return DenseNetwork{sample_, validation, options_};
      case Estimator::cover_network:
      case Estimator::network_of_parts:
        if (std::isinf(work(estimator))) return std::nullopt;
        return CoverNetwork{needs(), fit_cover(sample_, needs(), parts_for(estimator), options_), sample_,
                            options_.stop};
      case Estimator::nearest:
        return Nearest{sample_, options_.neighbours};
      case Estimator::intervals:
        if (!Projection::suits(Encoder{sample_.history})) return std::nullopt;
        return Intervals{sample_};
      case Estimator::covers:
        return CoverList{needs(), order_plans(evidence()), sample_, evidence(), true};
      case Estimator::named_actions:
        return fit_named_actions();
      case Estimator::hidden_actions:
        return adopt(factorable() ? factor_plans(sample_, evidence(), options_) : std::nullopt);
      case Estimator::refined_actions:
        if (!factoring_) return std::nullopt;
        return adopt(refine(*factoring_, sample_, needs(), evidence(), options_));
    }
    return std::nullopt;
  }

  /// With hidden actions that the original has found.
  std::optional<Predictor> fit(const PricedActions& found) {
    return adopt(Factoring{found, sample_, evidence()});
  }

 private:
  const Needs& needs() {
    if (original_ != nullptr) return original_->needs();
    return needs_ ? *needs_ : needs_.emplace(sample_);
  }

  const Evidence& evidence() { return evidence_ ? *evidence_ : evidence_.emplace(sample_, needs()); }

  [[nodiscard]] std::size_t parts_for(Estimator network) const {
    return network == Estimator::network_of_parts ? sample_.book.parts.size() : 0;
  }

  bool factorable() { return needs().size() > 0 && needs().size() <= most_factored_needs; }

  std::optional<Predictor> fit_named_actions() {
    if (!factorable() || sample_.history.kind == PlanKind::id || sample_.book.parts.size() > most_priced)
      return std::nullopt;
    PricedActions parts = priced_by_size(infer_parts(sample_, needs(), evidence()));
    if (!parts.tractable(evidence().people)) return std::nullopt;
    return ActionCover{std::move(parts), needs(), sample_, evidence(), options_};
  }

  std::optional<Predictor> adopt(std::optional<Factoring> factoring) {
    factoring_ = std::move(factoring);
    if (!factoring_) return std::nullopt;
    Ranking ranking = rank_decompositions(factoring_->actions, factoring_->decompositions, evidence());
    if (ranking.plans.empty()) return std::nullopt;
    return CoverList{needs(), std::move(ranking), sample_, evidence(), false};
  }

  TrainingSet sample_;
  const LearnOptions& options_;
  Fitter* original_;
  std::optional<Needs> needs_;
  std::optional<Evidence> evidence_;
  std::optional<Factoring> factoring_;
};

}  // namespace recourse::detail::learned
