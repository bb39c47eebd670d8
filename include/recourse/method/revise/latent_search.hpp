#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "recourse/method/local/answer.hpp"
#include "recourse/method/revise/choice.hpp"
#include "recourse/method/revise/objective.hpp"

namespace recourse::detail {

inline void append_code(LatentCode& all, const LatentCode& more) {
  const auto append = [](nn::Matrix& to, const nn::Matrix& rows) {
    if (to.rows() > 0 && to.cols() != rows.cols()) fail("the manifold's codes differ in width");
    to.conservativeResize(to.rows() + rows.rows(), rows.cols());
    to.bottomRows(rows.rows()) = rows;
  };
  append(all.latent, more.latent);
  append(all.context, more.context);
}

/// REVISE for one refused person: minimise  loss(score(decode(z))) + lambda * distance(person, decode(z))
/// over the latent point z, by gradient descent. It follows one path for each lambda, and makes plans of the
/// points that they reach. It shares nothing with anyone else's search.
class LatentSearch {
 public:
  /// `checker` holds the person, and `row` is them as the manifold takes them.
  LatentSearch(const ReviseSetup& setup, Checker checker, RuleSettings settings, Budget budget,
               const nn::Matrix& row, std::size_t person)
      : setup_{setup},
        checker_{std::move(checker)},
        settings_{std::move(settings)},
        budget_{std::move(budget)},
        readout_{setup, checker_, settings_},
        slopes_{readout_.variables},
        repair_{readout_.variables},
        objective_{setup, readout_, slopes_, repair_, row_of(as_decoded(setup.manifold.columns(), row), 0)},
        choice_{setup, readout_.variables, repair_, slopes_, budget_},
        person_{person} {
    if (!setup.options.published) starts_ = setup.manifold.other_modes(row);
    starts_.insert(starts_.begin(), setup.manifold.encode(row));
    if (settings_.wait.min > 0) choice_.offer({});  // The least wait may be a plan by itself.
  }

  LatentSearch(const LatentSearch&) = delete;
  LatentSearch& operator=(const LatentSearch&) = delete;

  /// Appends where this round's paths start, and returns how many there are. The first round starts at the
  /// person's encoding and the manifold's other modes. If that gives no plan, the default tries once more
  /// from random points around them, with no regard to the prior and little to cost.
  std::size_t begin(int round, LatentCode& all) {
    first_path_ += std::ssize(paths_);
    paths_.clear();
    if (!readout_.variables.any_moves() || !choice_.empty() || !budget_.alive() ||
        round > (setup_.options.published ? 0 : 1))
      return 0;
    if (round == 0 && setup_.keeps_floor()) choice_.keep_near({setup_, readout_, starts_});
    steps_ = setup_.steps * (round == 0 ? 1 : restart_length);
    prior_weight_ = round == 0 && !setup_.options.published ? objective_.prior_weight() : 0;
    Random random{setup_.options.seed};
    for (const LatentCode& start : starts_) {
      LatentCode code = start;
      for (const double lambda : lambdas(round)) {
        paths_.push_back({lambda});
        append_code(all, code);
        for (nn::Index k = 0; round > 0 && k < code.latent.size(); ++k) {
          code.latent(k) = start.latent(k) + static_cast<float>(restart_spread * random.normal());
        }
      }
    }
    return paths_.size();
  }

  [[nodiscard]] double prior_weight() const { return prior_weight_; }

  /// One step of one path, which is a node. Writes the objective's slopes, and returns whether to go on.
  bool visit(std::size_t index, int step, std::span<const float> latent, std::span<const float> decoded,
             std::span<float> out) {
    if (!budget_.spend()) return false;
    Path& path = paths_[index];
    readout_.snap(decoded, path.last);
    const auto [score, distance] = objective_.at(decoded, path.last, path.lambda, out);
    const bool crossed = score >= setup_.spec.goal;
    if (setup_.options.observer) {
      setup_.options.observer(
          {person_,
           path.lambda,
           {first_path_ + static_cast<nn::Index>(index), step, latent, decoded, score, distance, crossed}});
    }
    if (crossed && path.crossing.empty()) path.crossing = path.last;
    return step < steps_ && !(setup_.options.published && crossed && choice_.offer(path.last));
  }

  void end_round() {
    if (setup_.options.published || paths_.empty()) return;
    std::vector<Assignment> points;
    points.reserve(2 * paths_.size());
    for (const Path& path : paths_) points.push_back(path.last);
    for (const Path& path : paths_) points.push_back(path.crossing);
    std::erase(points, Assignment{});
    choice_.refine(points, objective_.uphill());
    for (std::size_t i = 0; i < points.size() && choice_.empty() && budget_.stopped(); ++i)
      choice_.salvage(points[i]);
  }

  void conclude(std::size_t top, Result& result) {
    report_plans(
        choice_.best(top), budget_, "latent descent",
        readout_.variables.any_moves()
            ? "no path on the manifold led to a valid plan; the exact method can tell whether there is one"
            : "this person can adjust none of the manifold's features",
        result);
    checker_.complete(settings_, result);
  }

 private:
  static constexpr int restart_length = 3;       ///< A restart takes this many times the steps,
  static constexpr double restart_spread = 1.5;  ///< from about this far away in each latent variable.

  struct Path {
    double lambda = 0;
    Assignment crossing = {};  ///< The first point that the model approved.
    Assignment last = {};
  };

  [[nodiscard]] std::vector<double> lambdas(int round) const {
    std::vector<double> shares{0.6, 0.35, 0.15, 0.05, 0};
    if (setup_.options.published) shares = {0.3, 0.1, 0.03, 0.01, 0};
    if (round > 0) shares = {0, 0.05, 0, 0.05, 0, 0.05, 0, 0};
    for (double& share : shares) share = setup_.options.lambda.value_or(share * objective_.exchange_rate());
    if (setup_.options.lambda && round == 0) shares.resize(1);
    return shares;
  }

  const ReviseSetup& setup_;
  Checker checker_;
  RuleSettings settings_;
  Budget budget_;
  Readout readout_;
  Slopes slopes_;
  Repair repair_;
  ReviseObjective objective_;
  PlanChoice choice_;
  std::size_t person_;
  std::vector<LatentCode> starts_;
  std::vector<Path> paths_;
  nn::Index first_path_ = 0;
  int steps_ = 0;
  double prior_weight_ = 0;
};

/// Runs one round of everyone's paths as the rows of one batch. False if no one had any.
inline bool search_together(const ReviseSetup& setup, std::span<LatentSearch* const> searches, int round) {
  std::vector<std::pair<LatentSearch*, std::size_t>> paths;
  LatentCode all;
  for (LatentSearch* search : searches) {
    const std::size_t count = search->begin(round, all);
    for (std::size_t i = 0; i < count; ++i) paths.emplace_back(search, i);
  }
  if (paths.empty()) return false;
  // Only the slopes of these terms are used, so their values are left at 0.
  const auto objective = [&](const DescentBatch& batch, std::span<char> done) {
    const auto owner = [&](nn::Index i) {
      return paths[static_cast<std::size_t>(batch.rows[static_cast<std::size_t>(i)])];
    };
    const nn::Var prior =
        nn::row_function(batch.latent, [&](nn::Index i, std::span<const float> z, std::span<float> slopes) {
          const auto weight = static_cast<float>(owner(i).first->prior_weight());
          std::ranges::transform(z, slopes.begin(), [=](float value) { return weight * value; });
          return 0.0;
        });
    return prior + nn::row_function(batch.decoded, [&](nn::Index i, std::span<const float> decoded,
                                                       std::span<float> slopes) {
             const auto [search, path] = owner(i);
             const bool moving =
                 search->visit(path, batch.step, row_of(batch.latent.value(), i), decoded, slopes);
             done[static_cast<std::size_t>(i)] = moving ? 0 : 1;
             return 0.0;
           });
  };
  follow_slopes(setup.manifold, std::move(all), setup.options.published ? Stepper::gradient : Stepper::adam,
                setup.rate, objective);
  for (LatentSearch* search : searches) search->end_round();
  return true;
}

}  // namespace recourse::detail
