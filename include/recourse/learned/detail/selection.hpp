#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recourse/core/detail/sort.hpp"
#include "recourse/learned/augment.hpp"
#include "recourse/learned/detail/fitter.hpp"

namespace recourse::detail::learned {

/// Tries estimators on the training people, and keeps the one that does best on the validation people.
class ModelSelection {
 public:
  ModelSelection(HistorySplit split, const LearnOptions& options)
      : options_{options},
        training_{std::move(split.training)},
        validation_{std::move(split.test)},
        plain_{training_, options},
        reachable_{share_reachable()} {
    // Copies keep all that their originals lack, so they would mislead `Needs` about which side is the bad
    // one.
    const Augmentation& more = options.augmentation;
    if (more.copies > 0 || more.min_frequency > 0)
      augmented_.emplace(with_copies_.emplace(augment(training_, more, options.seed)), options, &plain_);
  }

  ModelSelection(const ModelSelection&) = delete;
  ModelSelection& operator=(const ModelSelection&) = delete;

  void run() {
    const bool any = options_.method == LearnMethod::automatic;
    const bool networks = any || options_.method == LearnMethod::network;
    if (any || options_.method == LearnMethod::inferred) try_inference();
    if (networks && options_.network.cover && options_.network.hidden.empty()) {
      if (training_.kind != PlanKind::id && may_pay(Estimator::network_of_parts))
        try_out(Estimator::network_of_parts, "a cover network over the parts of plans");
      if (may_pay(Estimator::cover_network)) try_out(Estimator::cover_network, "a cover network");
    }
    if (options_.method == LearnMethod::nearest || (any && short_of(0.95) && !lacks_only_people()))
      try_out(Estimator::nearest, "the nearest people");
    if (networks && (!best_ || may_pay(Estimator::dense_network)))
      try_out(Estimator::dense_network, "a dense network");
  }

  /// The winner, fitted again to the whole history, unless it is a network that took long. The new fit
  /// has seen the validation people, so if it does clearly worse on them it has gone wrong, and the old one
  /// stays.
  Generator finish(const History& history) && {
    Trial& best = best_.value();
    sort_by(trials_, [&](const MethodTrial& a) { return a.method != method_of(best.predictor); });
    const double scale = std::min(1.0, (real(best.score.accuracy.correct) + 1) / (best.score.confidence + 1));
    if (worth_refitting(best.estimator)) {
      tell("fitting the best to everyone");
      const bool copies = augments(best.estimator);
      const History more = copies ? augment(history, options_.augmentation, options_.seed) : History{};
      Fitter whole{copies ? more : history, options_, copies || best.actions ? &plain_ : nullptr};
      std::optional<Predictor> predictor =
          best.actions ? whole.fit(*best.actions) : whole.fit(best.estimator, {});
      const Codebook& book = whole.sample().book;
      if (predictor && measure(*predictor, book, validation_).accuracy.share() >= best.score.accuracy.low())
        return make_generator({history.features, book, trials_, scale, std::move(*predictor)});
    }
    return make_generator(
        {history.features, fitter(best.estimator).sample().book, trials_, scale, std::move(best.predictor)});
  }

 private:
  static constexpr double little_work = 3e11;  // some seconds

  struct Score {
    Accuracy accuracy = {};
    double confidence = 0;  ///< Summed over the people.
  };

  struct Trial {
    Estimator estimator;
    Predictor predictor;
    Score score;
    std::optional<PricedActions> actions;  ///< If they were refined, which is too slow to repeat.
  };

  void try_inference() {
    const double by_intervals = try_out(Estimator::intervals, "a direction and intervals");
    const double by_covers = try_out(Estimator::covers, "what each plan serves");
    // Inferring actions refines the covers, so it is pointless where those fit far worse than intervals.
    if (by_covers < by_intervals / 2) return;
    try_out(Estimator::named_actions, "what each action serves");
    double by_actions = try_out(Estimator::hidden_actions, "the actions behind the plans");
    if (options_.method != LearnMethod::automatic || !options_.network.cover) return;
    // The network corrects actions that are nearly right, again and again while that gains.
    for (int round = 0; round < 3 && by_actions > accuracy() / 2 && short_of(0.995); ++round) {
      const double before =
          std::exchange(by_actions, try_out(Estimator::refined_actions, "a network over those actions"));
      if (by_actions < before + 0.002) return;
    }
  }

  static bool is_network(Estimator estimator) {
    using enum Estimator;
    return estimator == dense_network || estimator == cover_network || estimator == network_of_parts;
  }

  /// A dense network gains little from a tenth more people, while a cover network gains their rare plans.
  bool worth_refitting(Estimator estimator) {
    return !is_network(estimator) ||
           fitter(estimator).work(estimator) <= (estimator == Estimator::dense_network ? 1 : 5) * little_work;
  }

  /// `inferred` weighs each person as evidence, which copies of them would distort.
  [[nodiscard]] bool augments(Estimator estimator) const {
    return augmented_ && (is_network(estimator) || estimator == Estimator::nearest);
  }
  Fitter& fitter(Estimator estimator) { return augments(estimator) ? *augmented_ : plain_; }

  [[nodiscard]] double accuracy() const { return best_ ? best_->score.accuracy.share() : 0; }

  /// The share of the validation people whose plan can be spelled from those of the training people.
  [[nodiscard]] double share_reachable() const {
    const Codebook& book = plain_.sample().book;
    const std::set<std::string> known(book.parts.begin(), book.parts.end());
    const auto is_known = [&](const std::string& plan) {
      if (book.kind == PlanKind::id) return known.contains(plan);
      return std::ranges::all_of(parse_plan(plan),
                                 [&](const PlanPart& part) { return known.contains(part_text(part)); });
    };
    return static_cast<double>(std::ranges::count_if(canonical_plans(validation_), is_known)) /
           real(validation_.size());
  }

  /// Whether the best so far gets right less than this share of those people.
  [[nodiscard]] bool short_of(double share) const { return !best_ || accuracy() < share * reachable_; }

  /// Whether a cover network is the best so far, and errs mostly because it has seen too few takers of each
  /// plan: it does well on those whom it has seen. An estimator that assumes less would do worse, unless
  /// there are numbers, which the cover network only cuts into steps.
  bool lacks_only_people() {
    constexpr std::size_t probes = 2000;
    const auto is_flag = [](const Feature& each) {
      return each.type == Type::binary || each.type == Type::category;
    };
    if (short_of(0.5) || !std::holds_alternative<CoverNetwork>(best_.value().predictor) ||
        training_.size() < probes || !std::ranges::all_of(training_.features, is_flag)) {
      return false;
    }
    const Score fit = measure(best_.value().predictor, fitter(best_.value().estimator).sample().book,
                              select_rows(training_, first_numbers(probes)));
    return 1 - fit.accuracy.share() < (reachable_ - accuracy()) / 2;
  }

  bool may_pay(Estimator network) {
    if (!short_of(0.99)) return false;
    const double work = fitter(network).work(network);
    if (work <= little_work) return true;
    const double enough = options_.method == LearnMethod::automatic ? 0.95 : 0.98;
    return std::isfinite(work) && short_of(enough) && !lacks_only_people();
  }

  static Score measure(const Predictor& predictor, const Codebook& book, const History& history) {
    const std::vector<std::string> wanted = canonical_plans(history);
    Score score;
    for (const std::vector<Prediction>& predictions : rank_all(predictor, book, history.people, 1)) {
      score.accuracy.count(book.spell(predictions[0].parts) == wanted[score.accuracy.people]);
      score.confidence += predictions[0].confidence;
    }
    return score;
  }

  /// Returns its accuracy. Of equals, the first stays.
  double try_out(Estimator estimator, std::string_view name) {
    tell(text("trying ", name));
    std::optional<Predictor> predictor = fitter(estimator).fit(estimator, validation_);
    if (!predictor) return 0;
    const Score score = measure(*predictor, fitter(estimator).sample().book, validation_);
    const std::size_t correct = score.accuracy.correct;
    tell(text(name, ": ", correct, " of ", score.accuracy.people, " right"));
    const auto earlier = std::ranges::find(trials_, method_of(*predictor), &MethodTrial::method);
    if (earlier == trials_.end()) {
      trials_.push_back({method_of(*predictor), score.accuracy});
    } else if (correct > earlier->accuracy.correct) {
      earlier->accuracy = score.accuracy;
    }
    if (!best_ || correct > best_->score.accuracy.correct) {
      best_ = Trial{estimator, std::move(*predictor), score,
                    estimator == Estimator::refined_actions ? std::optional{plain_.actions()} : std::nullopt};
    }
    return score.accuracy.share();
  }

  void tell(std::string_view words) const {
    if (options_.progress) options_.progress(words);
  }

  const LearnOptions& options_;
  History training_;
  History validation_;
  std::optional<History> with_copies_;  ///< The training people, augmented.
  Fitter plain_;
  std::optional<Fitter> augmented_;
  double reachable_;
  std::vector<MethodTrial> trials_;
  std::optional<Trial> best_;
};

}  // namespace recourse::detail::learned
