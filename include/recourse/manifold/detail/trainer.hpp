#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "recourse/nn/minimize.hpp"

namespace recourse::detail {

/// Trains on most of a table's rows, and chooses the best epoch by the rest: a random share, rounded down.
/// If that is no rows, some of the training rows stand in.
class HeldOutTrainer {
 public:
  /// 0 epochs means as many as make about `usual_steps`, and at most 300.
  HeldOutTrainer(nn::Index rows, double share, nn::TrainingOptions options, nn::Index usual_steps)
      : options_{std::move(options)},
        order_(static_cast<std::size_t>(rows)),
        held_{std::min(static_cast<std::size_t>(share * static_cast<double>(rows)), most_judged)},
        used_{rows - static_cast<nn::Index>(held_)},
        batches_{nn::detail::divide_up(used_, std::clamp<nn::Index>(options_.batch_size, 1, used_))} {
    std::iota(order_.begin(), order_.end(), nn::Index{0});
    Random{options_.seed}.shuffle(order_);
    if (options_.epochs == 0)
      options_.epochs = static_cast<int>(std::clamp<nn::Index>(usual_steps / batches_, 1, 300));
  }

  /// Returns the best epoch. `loss(tape, rows, seed, done)` is told the share of the steps that is done,
  /// which in validation is 1.
  template <std::invocable<nn::Tape&, std::span<const nn::Index>, std::uint64_t, float> Loss>
  nn::Progress run(std::vector<nn::Parameter> parameters, const Loss& loss) const {
    nn::Index step = 0;
    std::vector<nn::Index> chosen;
    nn::Objective objective{.parameters = std::move(parameters), .rows = used_};
    objective.loss = [&](nn::Tape& tape, std::span<const nn::Index> places, std::uint64_t seed) {
      chosen.clear();
      for (const nn::Index place : places) chosen.push_back(order_[static_cast<std::size_t>(place)]);
      const float done = static_cast<float>(++step) / static_cast<float>(batches_ * options_.epochs);
      return loss(tape, chosen, seed, done);
    };
    objective.validation = [&](nn::Tape& tape) -> double {
      const auto judged = std::span{order_}.last(held_ > 0 ? held_ : std::min(order_.size(), most_judged));
      return *loss(tape, judged, options_.seed, 1.0F).value().data();
    };
    return nn::minimize(objective, options_).best;
  }

 private:
  static constexpr std::size_t most_judged = 4096;

  nn::TrainingOptions options_;
  std::vector<nn::Index> order_;
  std::size_t held_;
  nn::Index used_;
  nn::Index batches_;
};

}  // namespace recourse::detail
