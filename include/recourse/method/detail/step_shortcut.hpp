#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "recourse/core/plan.hpp"
#include "recourse/method/detail/ranges.hpp"
#include "recourse/solver/small_search.hpp"

namespace recourse::detail {

/// The everyday feature-level problem: a linear model, a handful of numbers adjusted at a price per unit, and
/// a few linear rules. It keeps bounds, linear rules and one limit on changes, and so relaxes the rest.
class StepShortcut {
 public:
  /// Nothing, if the problem is of another kind or too large.
  static std::optional<StepShortcut> prepare(const Spec& spec) {
    if (!spec.scorer.linear || !spec.catalog.empty() || !spec.links.all().empty()) return {};
    if (spec.rules.combine != Combine::sum) return {};
    StepShortcut shortcut{spec};
    std::vector<std::vector<double>> rows(1 + spec.sums.size(), std::vector<double>(spec.width()));
    for (std::size_t i = 0; i < spec.inputs.size(); ++i)
      rows[0][spec.inputs[i].feature] = spec.scorer.linear->weights[i];
    for (std::size_t r = 0; r < spec.sums.size(); ++r) {
      for (const Term& term : spec.sums[r].terms) rows[r + 1][term.feature] = term.amount;
    }
    for (std::size_t f = 0; f < spec.width(); ++f) {
      if (spec.pricing[f].adjustable && !shortcut.add_columns(f, rows)) return {};
    }
    if (!shortcut.fill_first_that_fits<0>(rows)) return {};
    return shortcut;
  }

  void solve(Values before, double score, const Terms& terms, Budget& budget, Solution& out,
             Plan& plan) const {
    std::visit([&](const auto& program) { solve(program, before, score, terms, budget, out); }, program_);
    plan.adjustments.reserve(out.picks.size());
    for (const Pick& pick : out.picks) {
      const auto [f, sign] = columns_[pick.index];
      plan.adjustments.push_back(
          {.feature = f, .to = spec_->pricing[f].advance(before[f], sign * static_cast<double>(pick.count))});
    }
  }

 private:
  struct Column {
    std::size_t feature;
    double sign;
  };

  using Rows = std::vector<std::vector<double>>;  // The model's, then the linear rules', by feature.
  using Programs = std::variant<SmallProgram<8, 1>, SmallProgram<16, 4>, SmallProgram<32, 8>>;

  explicit StepShortcut(const Spec& spec) : spec_{&spec} {}

  /// A direction gets a column only if it raises the score or eases a rule.
  bool add_columns(std::size_t f, const Rows& rows) {
    const Pricing& pricing = spec_->pricing[f];
    if (spec_->schema[f].has_levels() || pricing.fixed > 0 || pricing.custom ||
        !pricing.ladder.values.empty())
      return false;
    for (const double sign : {1.0, -1.0}) {
      bool helps = sign * rows[0][f] > 0;
      for (std::size_t r = 1; r < rows.size(); ++r) {
        const Range range = spec_->terms.linear[r - 1];
        helps = helps || (sign * rows[r][f] > 0 && range.min > -infinity) ||
                (sign * rows[r][f] < 0 && range.max < infinity);
      }
      const double rate = sign > 0 ? pricing.up : pricing.down;
      if (rate == 0) return false;
      if (helps && rate < infinity) columns_.push_back({f, sign});
    }
    return true;
  }

  template <std::size_t Size>
  bool fill_first_that_fits(const Rows& rows) {
    if constexpr (Size < std::variant_size_v<Programs>) {
      return fill(program_.emplace<Size>(), rows) || fill_first_that_fits<Size + 1>(rows);
    }
    return false;
  }

  template <std::size_t Width, std::size_t Height>
  bool fill(SmallProgram<Width, Height>& program, const Rows& rows) {
    if (columns_.size() > Width || rows.size() > Height) return false;
    scales_.clear();
    for (std::size_t r = 0; r < rows.size(); ++r) {
      double largest = 0;
      for (std::size_t j = 0; j < columns_.size(); ++j) {
        const auto [f, sign] = columns_[j];
        largest =
            std::max(largest, std::abs(program.weights[r][j] = sign * rows[r][f] * spec_->pricing[f].step));
      }
      scales_.push_back(largest > 0 ? 1 / largest : 1);
      for (double& weight : program.weights[r]) {
        weight *= scales_[r];
        if (weight != 0 && std::abs(weight) < 1e-7)
          return false;  // Too near the rounding error of a tableau.
      }
    }
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      const auto [f, sign] = columns_[j];
      program.cost[j] = (sign > 0 ? spec_->pricing[f].up : spec_->pricing[f].down) * spec_->pricing[f].step;
      const bool limited =
          !spec_->change_sets.empty() && std::ranges::count(spec_->change_sets.back().features, f) != 0;
      program.quota_members |= std::uint64_t{limited} << j;
    }
    return true;
  }

  template <std::size_t Width, std::size_t Height>
  void solve(SmallProgram<Width, Height> program, Values before, double score, const Terms& terms,
             Budget& budget, Solution& out) const {
    for (std::size_t j = 0; j < columns_.size(); ++j) {
      const auto [f, sign] = columns_[j];
      if (is_missing(before[f])) continue;
      Range range = terms.features[f].room(before[f]);
      if (spec_->schema[f].type == Type::binary) range = range.meet({-before[f], 1 - before[f]});
      program.upper[j] = spec_->pricing[f].steps_within(sign > 0 ? range.max : -range.min, before[f]);
    }
    program.ranges[0].min = Ranges::need(spec_->goal, score) * scales_[0];
    for (std::size_t r = 1; r < scales_.size(); ++r) {
      const double present = spec_->sums[r - 1].at(before);
      if (is_missing(present)) continue;
      const Range range = terms.linear[r - 1].including(present).shifted(-present);
      const Range room = range.widened(sum_tolerance * spec_->sums[r - 1].magnitude(before));
      program.ranges[r] = {room.min * scales_[r], room.max * scales_[r]};
    }
    if (!terms.changes.empty()) program.quota = terms.changes.back();
    SmallSearch{program, budget}.solve(out);
  }

  const Spec* spec_;
  std::vector<Column> columns_;
  std::vector<double> scales_;
  Programs program_;
};

}  // namespace recourse::detail
