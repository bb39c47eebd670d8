#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "recourse/core/detail/sort.hpp"
#include "recourse/method/local/repair.hpp"
#include "recourse/method/local/trim.hpp"
#include "recourse/method/revise/crowd.hpp"
#include "recourse/method/revise/setup.hpp"
#include "recourse/method/revise/slopes.hpp"

namespace recourse::detail {

/// Gathers checked plans from the points that the descent reached, and chooses among them. A point differs
/// from the person in nearly every feature, so what is searched here is which of its changes to keep.
class PlanChoice {
 public:
  PlanChoice(const ReviseSetup& setup, Variables& variables, Repair& repair, Slopes& slopes, Budget& budget)
      : setup_{setup},
        variables_{variables},
        repair_{repair},
        slopes_{slopes},
        budget_{budget},
        any_cost_{variables.settings},
        trimmer_{variables, any_cost_, budget} {
    any_cost_.cost = infinity;
  }

  /// From now on the choice keeps a floor on density, as this crowd measures it.
  void keep_near(Crowd crowd) { crowd_.emplace(std::move(crowd)); }

  [[nodiscard]] bool empty() const { return plans_.empty(); }

  /// Keeps an assignment as it is, if the checker passes it.
  bool offer(const Assignment& x, std::size_t point = no_limit, double penalty = 0) {
    if (const auto known = std::ranges::find(plans_, x, &Candidate::parts); known != plans_.end()) {
      known->penalty = std::min(known->penalty, penalty);
      return true;
    }
    if (!variables_.verify(x)) return false;
    Candidate& added = plans_.emplace_back(Candidate{x, variables_.plan(), point, penalty});
    std::ranges::sort(added.plan.adjustments, {}, &Adjustment::feature);
    if (!setup_.weighs_realism()) return true;
    rows_.resize(rows_.size() + setup_.manifold.columns().size());
    setup_.binding.write_row(variables_.checker.after(),
                             std::span{rows_}.last(setup_.manifold.columns().size()));
    return true;
  }

  /// For when the budget ends before any point is refined.
  void salvage(Assignment x) {
    if (!variables_.verify(x)) return;
    trimmer_.drop_spare(x);
    offer(x);
  }

  /// Tries the most efficient changes of each point, in growing numbers. Then, from the best plans, one more
  /// or one fewer. `uphill` is a further point, which was not decoded.
  void refine(const std::vector<Assignment>& points, const Assignment& uphill) {
    for (const Assignment& point : points) try_point(point, true);
    try_point(uphill, false);
    for (int round = 0; round < rounds && !budget_.stopped(); ++round) {
      sort();
      const std::vector<Candidate> best(plans_.begin(),
                                        plans_.begin() + std::min(kept_per_round, std::ssize(plans_)));
      for (const Candidate& each : best) try_neighbours(each);
    }
  }

  /// The best plan. Then costlier ones by rising cost, none of which adjusts all the features of an earlier
  /// one.
  std::vector<Plan> best(std::size_t count) {
    sort();
    std::vector<Plan> chosen;
    const std::span others = std::span{plans_}.subspan(empty() ? 0 : 1);
    sort_by(others, [](const Candidate& each) { return each.plan.cost; });
    for (const Candidate& each : plans_) {
      const auto rules_out = [&](const Plan& earlier) {
        return each.plan.cost < earlier.cost ||
               std::ranges::includes(each.plan.adjustments, earlier.adjustments, {}, &Adjustment::feature,
                                     &Adjustment::feature);
      };
      if (chosen.size() < count && std::ranges::none_of(chosen, rules_out)) chosen.push_back(each.plan);
    }
    return chosen;
  }

 private:
  /// How many of a point's changes are tried alone, and added to a good plan. It bounds the work on wide
  /// tables.
  static constexpr std::size_t singles = 4;
  static constexpr std::size_t neighbours = 10;
  static constexpr int rounds = 3;
  static constexpr std::ptrdiff_t kept_per_round = 3;
  static constexpr double least_cost = 1e-12;  ///< Added to a cost before dividing by it or taking its log.
  /// A density is too smooth to show the edges of the data, which a plan that goes past its decoded point may
  /// cross.
  static constexpr double extrapolation_penalty = 3;
  /// Changes that were never decoded are often to rare values, so they must save much more to be chosen.
  static constexpr double undecoded_penalty = 20;
  /// A plan is under the floor if it ends this much further from the crowd than the person is now.
  static constexpr double floor_distance = 1.5;
  /// Under it, a unit of that distance counts as this many nats, but never as more than `dearest_distance` of
  /// ln(cost), so that a higher `realism` does not multiply it.
  static constexpr double nats_per_distance = 25;
  static constexpr double dearest_distance = 2.5;
  /// The most times that the floor may multiply a plan's cost.
  static constexpr double dearest_floor = 16;

  struct Candidate {
    Assignment parts;
    Plan plan;
    std::size_t point = 0;
    double penalty = 0;  ///< Nats taken off its density.
    double density = 0;
    double from_crowd = missing;  ///< Until it is needed.
  };

  struct Point {
    Assignment parts;
    std::vector<Part> order;  ///< Its changes, by falling gain for their cost.
    bool decoded = true;
  };

  /// A change's gain is the mean of the model's slopes at the person and at the point.
  std::vector<Part> rank(const Assignment& point) {
    std::vector<double> worth(variables_.size());
    for (const Assignment& where : {Assignment{}, point}) {
      slopes_.at(where);
      for (const Part& part : point)
        worth[part.variable] +=
            slopes_.gain(part.variable, 0, part.count) / (variables_.cost(part) + least_cost);
    }
    std::vector<Part> order = point;
    sort_by(order, [&](Part part) { return -worth[part.variable]; });
    return order;
  }

  void try_direction(const Assignment& direction, std::size_t point) {
    if (budget_.stopped() || !variables_.within_change_limits(direction) || !tried_.insert(direction).second)
      return;
    const auto harm = [&](std::size_t v, double from, double to) { return -slopes_.gain(v, from, to); };
    const std::size_t repairs = 2 * repair_.rules().size() + 4;  // One repair can break another rule.
    const std::optional<Assignment> found =
        trimmer_.along(direction, [&](Assignment& x) { repair_.run(x, repairs, harm); });
    if (!found) return;
    const auto beyond = [&](Part part) { return count_of(*found, part.variable) / part.count > 1; };
    const double if_decoded = std::ranges::any_of(direction, beyond) ? extrapolation_penalty : 0;
    offer(*found, point, points_[point].decoded ? if_decoded : undecoded_penalty);
  }

  void try_point(const Assignment& point, bool decoded) {
    if (std::ranges::count(points_, point, &Point::parts) != 0 || !budget_.alive()) return;
    points_.push_back({point, rank(point), decoded});
    try_prefixes(points_.size() - 1);
  }

  void try_prefixes(std::size_t point) {
    const std::vector<Part>& order = points_[point].order;
    Assignment direction;
    for (std::size_t i = 0, next = 1; i < order.size(); ++i) {
      set_count(direction, order[i]);
      if (!variables_.within_change_limits(direction)) set_count(direction, {order[i].variable, 0});
      if (i + 1 != next && i + 1 != order.size()) continue;
      try_direction(direction, point);
      next += std::max<std::size_t>(1, next / 3);
    }
    for (std::size_t i = 1; i < std::min(singles, order.size()); ++i) try_direction({order[i]}, point);
  }

  void try_neighbours(const Candidate& from) {
    assert(from.point < points_.size());
    const Point& point = points_[from.point];
    const auto unused = [&](Part part) { return count_of(from.parts, part.variable) == 0; };
    Assignment used = point.parts;
    std::erase_if(used, unused);
    for (std::size_t i = 0; i < point.order.size(); ++i) {
      const Part part = point.order[i];
      if (unused(part) && i >= neighbours) continue;
      Assignment direction = used;
      set_count(direction, {part.variable, unused(part) ? part.count : 0});
      try_direction(direction, from.point);
    }
  }

  /// Scores the plans that are new since the last call, in one batch, and puts the best first. If that one is
  /// under the floor, the distance from the crowd counts too, among the plans that it can afford.
  void sort() {
    if (!rows_.empty()) {
      const auto width = std::ssize(setup_.manifold.columns());
      const std::vector<double> densities =
          setup_.manifold.log_density(nn::ConstView{rows_.data(), std::ssize(rows_) / width, width});
      auto plan = plans_.end() - std::ssize(densities);
      for (const double density : densities) (plan++)->density = std::isfinite(density) ? density : -infinity;
      rows_.clear();
    }
    sort_by(plans_, [](const Candidate& each) { return each.plan.cost; });  // This breaks ties.
    sort_by(plans_, [&](const Candidate& each) { return loss(each); });
    if (!crowd_ || plans_.size() < 2) return;
    if (crowd_->distance(plans_.front().parts) <= crowd_->distance({}) + floor_distance) return;
    // Often no plan reaches the floor, so nearness is weighed and not required: no one loses their answer.
    const double most = plans_.front().plan.cost * dearest_floor;
    for (Candidate& each : plans_) {
      if (is_missing(each.from_crowd)) each.from_crowd = crowd_->distance(each.parts);
    }
    const double weight = std::min(setup_.options.realism * nats_per_distance, dearest_distance);
    sort_by(plans_, [&](const Candidate& each) {
      return each.plan.cost > most ? infinity : loss(each) + weight * each.from_crowd;
    });
  }

  [[nodiscard]] double loss(const Candidate& candidate) const {
    const double bonus = setup_.options.realism * (candidate.density - candidate.penalty);
    return std::log(candidate.plan.cost + least_cost) - bonus;
  }

  const ReviseSetup& setup_;
  Variables& variables_;
  Repair& repair_;
  Slopes& slopes_;
  Budget& budget_;
  RuleSettings any_cost_;  ///< Under a limit on cost, going further along a ray would not always be safer.
  Trimmer trimmer_;
  std::optional<Crowd> crowd_;
  std::vector<Point> points_;
  std::set<Assignment> tried_;
  std::vector<Candidate> plans_;
  std::vector<float> rows_;  ///< The outcomes of the plans that have no density yet.
};

}  // namespace recourse::detail
