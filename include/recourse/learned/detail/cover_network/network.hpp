#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "recourse/learned/detail/cover_network/composition.hpp"
#include "recourse/learned/detail/cover_network/training.hpp"

namespace recourse::detail::learned {

/// The trained cover network, as a predictor. layer.hpp has its form, and choice_loss.hpp its probabilities.
class CoverNetwork {
 public:
  /// A layer of parts may suggest new plans, unless it would thereby get wrong more of the training people
  /// than are likely to need one.
  CoverNetwork(Needs needs, CoverWeights weights, const TrainingSet& sample, const std::stop_token& stop)
      : needs_{std::move(needs)}, weights_{std::move(weights)}, novelty_{sample.share_of_new_plans()} {
    tabulate(sample.book);
    const std::size_t longest = std::ranges::max(sample.book.plans, {}, &Parts::size).size() + 1;
    if (!weights_.by_parts() ||
        longest * static_cast<std::size_t>(weights_.holes.size()) > Composition::most_work)
      return;
    most_parts_ = longest;
    const std::size_t probes = std::min<std::size_t>(sample.size(), 2000);
    std::size_t spoiled = 0;
    for (std::size_t i = 0; i < probes; ++i) {
      require_running(stop);
      const std::size_t row = i * sample.size() / probes;
      const std::vector<Prediction> found = rank(sample.history.people[row], sample.book, 2);
      const bool is_new = std::ranges::find(sample.book.plans, found[0].parts) == sample.book.plans.end();
      spoiled += is_new && found.back().parts == sample.book.plans[sample.labels[row]] ? 1U : 0U;
    }
    if (real(spoiled) > novelty_ * real(probes)) most_parts_ = 0;
  }

  [[nodiscard]] std::vector<Prediction> rank(Values person, const Codebook& book, std::size_t top) const {
    const NeedList needs = list_needs(needs_, person);
    std::vector<Contender> found = shortlist(needs, book, std::max(top, close_contenders));
    const std::vector<Contender> rest(found.begin() + signed_size(std::min(found.size(), close_contenders)),
                                      found.end());
    found.resize(found.size() - rest.size());
    compose(needs, book, found);
    std::vector<Prediction> predictions = compare(found);
    for (const Contender& plan : rest) {
      if (std::ranges::find(found, plan.parts, &Contender::parts) == found.end())
        predictions.push_back({plan.parts, 0});
    }
    predictions.resize(std::min(predictions.size(), top));
    return predictions;
  }

  void save(BinaryWriter& out) const {
    out.put(needs_, weights_.by_parts(), most_parts_, novelty_);
    for (const nn::Matrix* matrix : {&weights_.merits, &weights_.bars, &weights_.holes})
      out.put_each(entries_of(*matrix));
  }

  CoverNetwork(BinaryReader& in, std::size_t features, const Codebook& book) : needs_{in, features} {
    const bool by_parts = in.flag();
    most_parts_ = in.integer<std::size_t>(0, by_parts ? book.parts.size() + 1 : 0);
    novelty_ = in.real(1e-30, 1);
    const std::size_t units = by_parts ? book.parts.size() : book.plans.size();
    in.require(needs_.size() > 0 && needs_.size() <= Needs::most_needs &&
                   real(std::max(units, book.plans.size())) * real(needs_.size()) <= most_cover_cells,
               "its network does not match its features and plans");
    const auto read = [&](nn::Matrix& matrix, std::size_t rows, std::size_t columns) {
      in.require(4 * rows * columns <= in.remaining(), "it holds less than it describes");
      matrix.resize(signed_size(rows), signed_size(columns));
      in.floats(entries_of(matrix));
    };
    read(weights_.merits, units, 1);
    read(weights_.bars, units, needs_.size());
    read(weights_.holes, by_parts ? units : 0, needs_.size());
    in.require(weights_.in_range(), "a weight is out of range");
    tabulate(book);
  }

 private:
  /// So many plans are compared pair by pair. Any further runners-up get a confidence of 0.
  static constexpr std::size_t close_contenders = 12;

  void tabulate(const Codebook& book) {
    nn::Tape tape;
    table_.assign(plan_outputs(
        {tape.constant(weights_.merits), tape.constant(weights_.bars), tape.constant(weights_.holes)},
        book.plans));
  }

  /// The likeliest plans of the history, roughly: going down by merit, each takes most of the probability
  /// that is left, as far as it suits.
  [[nodiscard]] std::vector<Contender> shortlist(const NeedList& needs, const Codebook& book,
                                                 std::size_t count) const {
    struct Entry {
      float surprise;
      std::size_t plan;
      float merit;
      float penalty;
    };
    std::vector<Entry> entries;
    float passed = 0;  // -ln of what is left
    float worst = std::numeric_limits<float>::infinity();
    for (std::size_t block = 0; block < table_.blocks() && passed < worst; ++block) {
      table_.scan(block, needs, std::max(worst - passed, felt),
                  [&](std::size_t plan, float merit, float penalty) {
                    if (const float surprise = passed + penalty; surprise < worst) {
                      entries.insert(std::ranges::upper_bound(entries, surprise, {}, &Entry::surprise),
                                     {surprise, plan, merit, penalty});
                      if (entries.size() > count) entries.pop_back();
                      if (entries.size() == count) worst = entries.back().surprise;
                    }
                    if (penalty < felt) passed -= std::log(1 - 0.8F * std::exp(-penalty));
                  });
    }
    return map_to_vector(entries, [&](const Entry& entry) {
      return Contender{book.plans[entry.plan], entry.merit, entry.penalty};
    });
  }

  /// Adds a new plan, if one is found with more merit than any known plan that suits.
  void compose(const NeedList& needs, const Codebook& book, std::vector<Contender>& found) const {
    if (most_parts_ == 0) return;
    float floor = -static_cast<float>(most_parts_) * weights_.merits.cwiseAbs().maxCoeff();
    for (const Contender& plan : found) {
      if (plan.penalty < std::log(2.0F)) floor = std::max(floor, plan.merit);
    }
    std::optional<Contender> plan = Composition{weights_, needs}.best_above(floor, most_parts_);
    if (plan && std::ranges::find(found, plan->parts, &Contender::parts) == found.end() &&
        !repeats_a_name(plan->parts, book)) {
      found.push_back(std::move(*plan));
    }
  }

  /// The likeliest first, with some probability left for none of them: most of it, where none suits.
  [[nodiscard]] std::vector<Prediction> compare(const std::vector<Contender>& plans) const {
    const float least = std::ranges::min(plans, {}, &Contender::penalty).penalty;
    double total = novelty_ * std::exp(double{least});
    std::vector<Prediction> predictions = map_to_vector(plans, [&](const Contender& plan) {
      double probability = std::exp(least - plan.penalty);
      for (const Contender& rival : plans)
        probability *= &rival == &plan ? 1 : 1 - Rivalry{rival.merit - plan.merit, rival.penalty}.upset;
      total += probability;
      return Prediction{plan.parts, probability};
    });
    sort_by(predictions, [](const Prediction& each) { return each.confidence; }, Order::descending);
    for (Prediction& each : predictions) each.confidence /= total;
    return predictions;
  }

  static constexpr float felt = 8;  // a plan with more penalty takes nothing from those after it

  Needs needs_;
  CoverWeights weights_;
  double novelty_ = 1;          ///< The chance that a person needs a plan that nobody has had.
  std::size_t most_parts_ = 0;  ///< Of a new plan; 0 if there are to be none.
  PenaltyTable table_;
};

}  // namespace recourse::detail::learned
