#pragma once

// Trains the cover network by Adam. What is learned is each weight's move from its start, and the moves of
// bars and holes are penalised: a Gaussian prior, so that a plan with three takers keeps its doubts. Merits
// are multiplied by a factor that grows tenfold over the run, which turns a rough order of plans into a
// strict one.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "recourse/learned/detail/cover_network/start.hpp"
#include "recourse/learned/options.hpp"
#include "recourse/nn/minimize.hpp"

namespace recourse::detail::learned {

/// The most plans times needs. Training holds about twenty matrices of that size.
inline constexpr double most_cover_cells = 1e7;

struct CoverSchedule {
  nn::TrainingOptions training;
  double work = 0;  ///< Infinite if the network is out of reach.
};

/// Fills in what the options leave unset: 12 epochs, or more to make 600 steps, as far as `work` allows. The
/// units are the `parts` of the plans or, if that is 0, the plans.
inline CoverSchedule schedule_cover(const TrainingSet& sample, const Needs& needs, std::size_t parts,
                                    const LearnOptions& options) {
  const LearnNetworkOptions& asked = options.network;
  const double people = real(sample.size());
  const std::size_t batch = asked.batch_size.value_or(std::clamp<std::size_t>(sample.size() / 32, 32, 2048));
  const double steps = std::ceil(people / real(batch));
  const std::size_t probes = std::min<std::size_t>(sample.size(), 500);
  double lacks = 0;
  for (std::size_t i = 0; i < probes; ++i)
    lacks += real(list_needs(needs, sample.history.people[i * sample.size() / probes]).size()) / real(probes);
  double mentions = 0;
  for (const Parts& plan : sample.book.plans) mentions += parts > 0 ? real(plan.size()) : 0;
  const double cells = real(sample.plans() + parts) * real(needs.size());
  // Everyone meets every plan, and each step takes some hundred operations for each weight.
  const double epoch_work =
      2 * people * lacks * real(sample.plans()) + steps * (300 * cells + 20 * mentions * real(needs.size()));
  const double epochs = std::min(std::max(12.0, std::ceil(600 / steps)), std::floor(asked.work / epoch_work));
  const nn::TrainingOptions training{.epochs = asked.epochs.value_or(static_cast<int>(epochs)),
                                     .batch_size = signed_size(batch),
                                     .learning_rate = asked.learning_rate,
                                     .penalty = {.l2 = 0.05 / people},
                                     .patience = 0,
                                     .seed = options.seed,
                                     .threads = options.threads,
                                     .stop = options.stop};
  const bool fits = needs.size() > 0 && cells <= most_cover_cells && (asked.epochs || epochs >= 1);
  return {training, fits ? training.epochs * epoch_work : infinity};
}

struct TrainedCover {
  CoverWeights weights;
  double wrong = 0;  ///< The share of the labels that it takes to be wrong.
};

inline TrainedCover train_cover(const TrainedCover& start, const Choices& choices,
                                nn::TrainingOptions training, const LearnOptions& options) {
  constexpr double longer_steps = 12;  // than a dense network's: these weights are log-odds, which go far
  constexpr float merit_steps = 3;     // times as long again
  constexpr double sharpening = 10;
  const CoverWeights& from = start.weights;
  CoverWeights moves{0 * from.merits, 0 * from.bars, 0 * from.holes};
  float sharpness = 1;
  const auto layer_on = [&](nn::Tape& tape) {
    return CoverLayer<nn::Var>{
        sharpness * (tape.constant(from.merits) + merit_steps * tape.variable(moves.merits)),
        tape.constant(from.bars) + tape.variable(moves.bars),
        tape.constant(from.holes) + tape.variable(moves.holes)};
  };
  ChoiceLoss loss{choices, start.wrong};
  using enum nn::Parameter::Role;
  const nn::Objective objective{
      .parameters = {{&moves.merits, offset}, {&moves.bars, weight}, {&moves.holes, weight}},
      .rows = std::ssize(choices.people),
      .loss =
          [&](nn::Tape& tape, std::span<const nn::Index> rows, std::uint64_t) {
            loss.review();
            return mean(loss(plan_outputs(layer_on(tape), choices.plans), rows));
          },
      .validation = [&](nn::Tape&) { return -double{sharpness}; }};  // so the last epoch is the one kept
  training.schedule = [&](double done) {
    sharpness = static_cast<float>(std::pow(sharpening, done));
    return longer_steps * nn::warm_cosine(done);
  };
  training.observer = [&](const nn::Progress& at) {
    if (options.progress) options.progress(text("cover network: epoch ", at.epoch, " of ", training.epochs));
  };
  nn::minimize(objective, training);
  require_running(options.stop);
  nn::Tape tape;
  const CoverLayer<nn::Var> layer = layer_on(tape);
  TrainedCover trained{{layer.merits.value(), layer.bars.value(), layer.holes.value()}, loss.wrong()};
  // The loss is bounded, since any label may be wrong, so only the weights can show divergence.
  if (!trained.weights.in_range())
    fail("training diverged: a weight is out of range. Lower the learning rate (now ",
         options.network.learning_rate, ")");
  return trained;
}

/// Trains from the counts. If many labels turn out to be wrong, those have misled the counts, so it starts
/// once more and allows for them, if there is work left for that.
inline CoverWeights fit_cover(const TrainingSet& sample, const Needs& needs, std::size_t parts,
                              const LearnOptions& options) {
  const Choices choices{
      map_to_vector(sample.history.people, [&](Values person) { return list_needs(needs, person); }),
      sample.labels, sample.book.plans};
  const CoverSchedule schedule = schedule_cover(sample, needs, parts, options);
  const auto train = [&](double wrong) {
    const NeedCounts counts{choices, needs.size(), parts, wrong};
    return train_cover({parts > 0 ? start_parts(counts, sample, needs) : start_whole(counts), wrong}, choices,
                       schedule.training, options);
  };
  TrainedCover trained = train(1e-3);
  if (trained.wrong > 0.025 && 2 * schedule.work <= options.network.work) trained = train(trained.wrong);
  return std::move(trained.weights);
}

}  // namespace recourse::detail::learned
