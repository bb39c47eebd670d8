#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "recourse/method/local/repair.hpp"
#include "recourse/method/revise/readout.hpp"
#include "recourse/method/revise/slopes.hpp"

namespace recourse::detail {

/// One person's Eq. 2 as a function of a decoded row: a loss on the score, plus lambda times the distance.
///
/// As published the model sees the decoded numbers, and the loss is the cross-entropy. By default it sees the
/// nearest legal values, with the gradient passed straight through the rounding; the loss aims well past the
/// cut-off, so that a plan lies between the person and a decoded point; and broken rules push back.
class ReviseObjective {
 public:
  struct Reading {
    double score = 0;
    double distance = 0;
  };

  /// `origin` is the person as a decoded row.
  ReviseObjective(const ReviseSetup& setup, Readout& readout, Slopes& slopes, Repair& repair,
                  std::span<const float> origin)
      : options_{setup.options},
        readout_{readout},
        variables_{readout.variables},
        slopes_{slopes},
        repair_{repair},
        origin_(origin.begin(), origin.end()),
        up_(origin.size()),
        down_(origin.size()),
        by_distance_(origin.size()) {
    for (std::size_t v = 0; v < variables_.size(); ++v) set_weights(v);
    slopes_.at(x_);
    double largest = 0;
    for (std::size_t v = 0; v < variables_.size(); ++v) {
      double best = 0;
      for (const double count : typical_counts(v)) {
        const double gain = slopes_.gain(v, 0, count);
        if (gain > best) set_count(uphill_, {v, count});
        best = std::max(best, gain);
        const double length = distance_of(v, count);
        largest = std::max(largest, gain);
        if (length > 0) exchange_rate_ = std::max(exchange_rate_, gain / length);
      }
    }
    const double needed = variables_.spec.goal - variables_.checker.score_before();
    softness_ = needed / 4 + largest / 20;
    if (!std::isfinite(softness_)) softness_ = 1;
  }

  /// The most score that a unit of distance buys at the start. With a larger lambda it is best to stay.
  [[nodiscard]] double exchange_rate() const { return exchange_rate_; }

  /// Each variable's most helpful typical move, by the model's slopes at the person.
  [[nodiscard]] const Assignment& uphill() const { return uphill_; }

  /// The weight of |z|^2 / 2, which keeps a path where the decoder has seen people.
  [[nodiscard]] double prior_weight() const { return softness_ / 5; }

  /// Writes the objective's derivatives to `out`, which starts at zero. `nearest` is the row, snapped.
  Reading at(std::span<const float> decoded, const Assignment& nearest, double lambda, std::span<float> out) {
    x_ = nearest;
    for (std::size_t v = 0; options_.published && v < variables_.size(); ++v) {
      const double count = readout_.read(v, decoded);
      if (!variables_[v].has_levels() && variables_[v].moves() && std::isfinite(count))
        set_count(x_, {v, count});
    }
    const Reading reading{slopes_.at(x_), distance(decoded)};
    const double margin = reading.score - variables_.spec.goal;
    const double loss_slope = sigmoid(options_.published ? -margin : aimed_margin - margin / softness_);
    for (std::size_t j = 0; j < out.size(); ++j) out[j] = static_cast<float>(lambda * by_distance_[j]);
    for (std::size_t v = 0; v < variables_.size(); ++v)
      add_variable(v, decoded, is_missing(loss_slope) ? 0 : loss_slope, lambda, out);
    if (!options_.published) {
      for (const Repair::Rule& rule : repair_.rules()) add_rule(rule, out);
    }
    return reading;
  }

 private:
  static constexpr double aimed_margin = 4;  ///< Where the default loss levels off, in units of `softness_`.
  static constexpr double rule_force = 1.5;  ///< A broken rule pushes this much harder than the score pulls.

  /// Each open level, or one scale each way.
  [[nodiscard]] std::vector<double> typical_counts(std::size_t v) const {
    const Variable& variable = variables_[v];
    const double scale = std::ceil(readout_.scale(v));
    return variable.has_levels() ? variable.level_counts()
                                 : std::vector{variable.snap(-scale), variable.snap(scale)};
  }

  /// The rules' costs as weights on each decoded number: their average over a typical move each way.
  void set_weights(std::size_t v) {
    const Variable& variable = variables_[v];
    if (readout_.is_category(v)) {
      for (const double count : typical_counts(v))
        up_[readout_.slot(v, count)] = variables_.cost(Part{v, count});
      return;
    }
    for (const double direction : {-1.0, 1.0}) {
      double count = variable.snap(direction * std::ceil(readout_.scale(v)));
      if (count == 0) count = direction > 0 ? variable.counts.max : variable.counts.min;
      if (count == 0) continue;
      (direction > 0 ? up_ : down_)[readout_.slot(v)] =
          variables_.cost(Part{v, count}) / std::abs(count * variable.step);
    }
  }

  double distance(std::span<const float> decoded) {
    std::ranges::fill(by_distance_, 0.0F);
    if (options_.distance) return options_.distance(origin_, decoded, by_distance_);
    double total = 0;
    for (std::size_t j = 0; j < decoded.size(); ++j) {
      const double gap = decoded[j] - origin_[j];
      if (gap == 0 || is_missing(gap)) continue;
      const double slope = gap > 0 ? up_[j] : -down_[j];
      by_distance_[j] = static_cast<float>(slope);
      total += slope * gap;
    }
    return total;
  }

  double distance_of(std::size_t v, double count) {
    if (!options_.distance) return variables_.cost(Part{v, count});
    std::vector<float> moved = origin_;
    if (readout_.is_category(v)) {
      std::swap(moved[readout_.slot(v, 0)], moved[readout_.slot(v, count)]);
    } else {
      moved[readout_.slot(v)] += static_cast<float>(count * variables_[v].step);
    }
    return distance(moved);
  }

  /// Outside its domain a variable gains nothing, and is drawn back so that the decoded person stays like
  /// this one.
  void add_variable(std::size_t v, std::span<const float> decoded, double loss_slope, double lambda,
                    std::span<float> out) const {
    const Variable& variable = variables_[v];
    const double restoring =
        options_.published || exchange_rate_ == 0 ? 0 : softness_ * std::min(1.0, lambda / exchange_rate_);
    if (readout_.is_category(v)) {
      for (const double count : readout_.open_levels(v))
        out[readout_.slot(v, count)] -=
            static_cast<float>(restoring + loss_slope * slopes_.gain(v, 0, count));
      return;
    }
    const double wanted = readout_.read(v, decoded);
    const double beyond = options_.published && variable.moves()
                              ? 0
                              : wanted - std::clamp(wanted, variable.counts.min, variable.counts.max);
    double slope = variable.moves() ? -loss_slope * slopes_.per_step(v, count_of(x_, v)) : 0;
    if (beyond != 0)
      slope = (slope * beyond > 0 ? slope : 0) + std::copysign(restoring / readout_.scale(v), beyond);
    out[readout_.slot(v)] += static_cast<float>(slope / variable.step);
  }

  /// The push of a broken rule and the pull of the score are compared with each variable in its own scale.
  void add_rule(const Repair::Rule& rule, std::span<float> out) {
    const double present = repair_.violation(rule, variables_.outcome(x_));
    if (present == 0) return;
    reliefs_.clear();
    double pull = 0;
    double push = 0;
    for (const std::size_t v : rule.adjustments) {
      if (readout_.is_category(v)) continue;
      const double up = repair_.relief(rule, present, x_, v, 1);
      const double down = repair_.relief(rule, present, x_, v, -1);
      reliefs_.emplace_back(v, std::max({up, down, 0.0}) * (up > down ? 1 : -1));
      push += std::pow(reliefs_.back().second * readout_.scale(v), 2);
      pull += std::pow(slopes_.per_step(v, count_of(x_, v)) * readout_.scale(v), 2);
    }
    if (push == 0) return;
    const double force = rule_force * std::max(std::sqrt(pull), softness_) / std::sqrt(push);
    for (const auto& [v, relief] : reliefs_)
      out[readout_.slot(v)] -= static_cast<float>(force * relief / variables_[v].step);
  }

  const ReviseOptions& options_;
  const Readout& readout_;
  Variables& variables_;
  Slopes& slopes_;
  Repair& repair_;
  std::vector<float> origin_;
  std::vector<double> up_;    ///< Cost for each unit that a decoded number is above the person's,
  std::vector<double> down_;  ///< and below.
  std::vector<float> by_distance_;
  std::vector<std::pair<std::size_t, double>> reliefs_;  ///< With the variable of each.
  Assignment x_;
  Assignment uphill_;
  double exchange_rate_ = 0;
  double softness_ = 1;  ///< The scale of the loss, in units of score.
};

}  // namespace recourse::detail
