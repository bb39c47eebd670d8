#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "recourse/solver/node.hpp"

namespace recourse::detail {

/// Solves a `CountProgram` depth first, bounding each box by a small LP. With many columns it starts under a
/// cap on cost just above the root's bound and raises the cap until a solution appears: under a tight cap the
/// reduced costs rule out nearly every column at once. It keeps its buffers, so it belongs to one thread at a
/// time.
class BranchAndBound {
 public:
  /// With `any`, the first solution ends the search.
  void solve(const CountProgram& program, Budget& budget, Solution& out, bool any = false) {
    program_ = &program;
    budget_ = &budget;
    out_ = &out;
    any_ = any;
    out.clear();
    exhaustive_ = true;
    cap_ = infinity;
    dive_at_ = never;
    bounder_.start(program);
    make_root();
    out.bound = floor_;
    set_limit();
    if (nodes_[0].lp.n() <= few_columns) {
      explore(0);
    } else {
      explore_under_caps();
    }
    out.proved = !budget.stopped() && exhaustive_ && !(any && out.found());
    out.bound = out.proved ? out.cost : std::min(out.bound, out.cost);
  }

 private:
  static constexpr std::size_t few_columns = 40;
  static constexpr std::uint64_t patience = 500;  ///< Nodes before a dive, and in it.
  static constexpr std::uint64_t never = UINT64_MAX;
  static constexpr std::size_t max_bytes = std::size_t{1} << 30U;
  static constexpr double whole_enough = 1e-6;

  /// Splits a column's box after the count `last`.
  struct Split {
    std::size_t column;
    double last;
    bool upper_first = true;
  };

  void make_root() {
    if (nodes_.empty()) deepen();
    Node& root = nodes_[0];
    std::vector<std::uint32_t>& ids = sheets_[0].ids;
    const bool closed = std::ranges::count(program_->quotas, 0U) != 0;
    const auto shut = [&](std::uint32_t q) { return program_->quotas[q] == 0; };
    ids.clear();
    for (std::uint32_t id = 0; id < program_->columns.size(); ++id) {
      const CountProgram::Column& column = program_->columns[id];
      if (column.upper == 0 && column.lower == 0) continue;
      if (!closed || std::ranges::none_of(program_->quotas_of[id], shut)) ids.push_back(id);
    }
    root.lp.start(ids.size());
    root.curved.clear();
    root.sheet = 0;
    floor_ = 0;
    least_cost_ = infinity;
    for (std::uint32_t j = 0; j < ids.size(); ++j) {
      const CountProgram::Column& column = program_->columns[ids[j]];
      root.lp.low()[j] = column.lower;
      root.lp.high()[j] = column.upper;
      root.lp.cost()[j] = column.cost;
      if (column.cost < 0) floor_ += column.cost * column.upper;
      if (column.cost != 0) least_cost_ = std::min(least_cost_, std::abs(column.cost));
      if (program_->stairs[ids[j]].empty()) continue;
      root.curved.push_back(j);
      least_cost_ = std::min(least_cost_, program_->stairs[ids[j]][0].cost);
    }
    if (least_cost_ == infinity) least_cost_ = 1;
    root.bound = floor_;
    root.stale = !root.curved.empty();
    root.lp.reset();
  }

  void deepen() {
    nodes_.emplace_back();
    sheets_.emplace_back();
  }

  /// Solutions matter up to `worth_`; this pass looks as far as `limit_`.
  void set_limit() {
    worth_ = program_->cap * (1 + sum_tolerance);
    if (out_->found()) {
      const double tie = cost_tolerance * std::max(std::abs(out_->cost), least_cost_);
      worth_ = any_ ? -infinity : out_->cost - std::max(tie, program_->cost_grain * 0.999 - tie);
    }
    limit_ = worth_ < out_->bound ? -infinity : std::min(worth_, cap_);
  }

  void explore_under_caps() {
    if (!budget_->spend() || !bounder_.evaluate(nodes_[0], sheets_[0], limit_, *budget_)) return;
    round_off(nodes_[0]);
    if (nodes_.size() < 2) deepen();
    const double grain = program_->cost_grain;
    const double root_bound = out_->bound = nodes_[0].bound;
    double gap = root_bound == 0 ? least_cost_ : 0.005 * std::abs(root_bound);
    dive_at_ = budget_->spent() + patience;
    for (std::uint64_t earlier = 0; out_->bound <= worth_;) {
      const std::uint64_t start = budget_->spent();
      cap_ = std::max(root_bound + gap, out_->bound + 0.999 * grain);
      if (grain > 0) cap_ = (std::floor(cap_ / grain) + 0.001) * grain;
      capped_ = false;
      set_limit();
      nodes_[1] = nodes_[0];
      explore(1);
      if (budget_->stopped() || !capped_ || worth_ <= cap_) return;
      out_->bound = cap_ + 0.998 * grain;
      // Each pass should cost a few times the last, so that all but the final one add little.
      const std::uint64_t spent = budget_->spent() - start;
      gap = (cap_ - root_bound) * (spent > 2 * earlier + 8 ? 1.5 : 2.5);
      earlier = spent;
    }
  }

  /// Searches the node at depth `base`, or until the budget has spent `until`. Each node on the stack below
  /// the top is a box still to be searched.
  void explore(std::size_t base, std::uint64_t until = never) {
    for (std::size_t top = base; budget_->spent() < until;) {
      if (budget_->spent() >= dive_at_) dive(top + 1);
      const std::optional<Split> split = nodes_[top].bound > limit_ ? prune() : visit(top);
      if (budget_->stopped()) {
        double least = limit_;
        for (std::size_t depth = base; depth <= top; ++depth) least = std::min(least, nodes_[depth].bound);
        if (until == never) out_->bound = std::max(out_->bound, least);
        return;
      }
      if (split) {
        descend(top++, *split);
      } else if (top-- == base) {
        return;
      }
    }
  }

  /// Under a tight cap a long search may see no solution at all. A short one under a loose cap finds one to
  /// return, should the budget end.
  void dive(std::size_t depth) {
    dive_at_ = never;
    if (out_->found()) return;
    if (depth == nodes_.size()) deepen();
    nodes_[depth] = nodes_[0];
    nodes_[depth].sheet = depth;
    sheets_[depth] = sheets_[0];
    const double cap = cap_;
    cap_ += 10 * (cap - nodes_[0].bound);
    set_limit();
    explore(depth, budget_->spent() + patience);
    cap_ = cap;
    set_limit();
    dive_at_ = 4 * budget_->spent();
  }

  std::nullopt_t prune() {
    capped_ = true;
    return std::nullopt;
  }

  void descend(std::size_t depth, const Split& split) {
    if (depth + 1 == nodes_.size()) deepen();
    Node& later = nodes_[depth];
    Node& first = nodes_[depth + 1];
    if ((depth + 1) * later.lp.bytes() > max_bytes) budget_->halt(Budget::Stop::memory);
    later.stale = later.stale || std::ranges::binary_search(later.curved, split.column);
    first = later;
    const Range box{later.lp.low()[split.column], later.lp.high()[split.column]};
    (split.upper_first ? first : later).lp.narrow(split.column, split.last + 1, box.max);
    (split.upper_first ? later : first).lp.narrow(split.column, box.min, split.last);
  }

  /// How to split the node, or nothing if it is settled.
  std::optional<Split> visit(std::size_t depth) {
    Node& node = nodes_[depth];
    do {
      if (!budget_->spend() || !bounder_.evaluate(node, sheets_[node.sheet], limit_, *budget_)) return {};
      if (node.bound <= limit_) round_off(node);
      if (node.bound > limit_) return prune();
      if (limit_ < infinity && bounder_.narrow(node, sheets_[node.sheet], limit_)) capped_ = true;
    } while (node.stale);
    if (bounder_.compact(node, sheets_[node.sheet], sheets_[depth])) node.sheet = depth;
    return choose_split(node, sheets_[node.sheet]);
  }

  /// Rounds the relaxation's solution up, and keeps it if it is valid and the best so far.
  void round_off(Node& node) {
    picks_.clear();
    double cost = 0;
    for (const auto& [column, id, value] : bounder_.support()) {
      const double count =
          std::clamp(std::ceil(value - whole_enough), node.lp.low()[column], node.lp.high()[column]);
      if (count != 0) picks_.push_back({id, static_cast<std::int64_t>(count)});
      cost += program_->cost_of(id, count);
    }
    keep(cost);
  }

  bool valid() {
    used_.assign(program_->quotas.size(), 0);
    for (const Pick& pick : picks_) {
      for (const std::uint32_t q : program_->quotas_of[pick.index]) {
        if (++used_[q] > program_->quotas[q]) return false;
      }
    }
    return std::ranges::all_of(program_->rows, [&](const CountProgram::Row& row) {
      return row.range.unbounded() || row.range.contains(activity(row, picks_)) ||
             (row.unless && std::ranges::binary_search(picks_, *row.unless, {}, &Pick::index));
    });
  }

  std::optional<Split> choose_split(Node& node, const Sheet& sheet) {
    if (const auto split = split_quota(node)) return split;
    if (const auto id = bounder_.open_switch()) {
      const auto at = std::ranges::lower_bound(sheet.ids, *id);
      const auto j = static_cast<std::size_t>(at - sheet.ids.begin());
      if (at != sheet.ids.end() && *at == *id && node.lp.low()[j] < node.lp.high()[j]) return Split{j, 0};
    }
    if (const auto split = split_gap(node, sheet)) return split;
    return split_any(node, sheet);
  }

  /// The dearest undecided column of a quota that the solution overfills: in use or not?
  std::optional<Split> split_quota(Node& node) {
    if (program_->quotas.empty()) return {};
    used_.assign(program_->quotas.size(), 0);
    for (const auto& entry : bounder_.support()) {
      for (const std::uint32_t q : program_->quotas_of[entry.id])
        used_[q] += entry.value > whole_enough ? 1U : 0U;
    }
    std::optional<Split> split;
    double most = -1;
    for (const auto& [j, id, value] : bounder_.support()) {
      const double share = std::abs(node.lp.cost()[j] * value);
      if (node.lp.low()[j] > 0 || node.lp.high()[j] == 0 || share <= most) continue;
      const auto over = [&](std::uint32_t q) { return used_[q] > program_->quotas[q]; };
      if (std::ranges::none_of(program_->quotas_of[id], over)) continue;
      most = share;
      split = Split{j, 0};
    }
    return split;
  }

  /// The column that hides most cost from the bound, by a fractional count or by stairs.
  std::optional<Split> split_gap(Node& node, const Sheet& sheet) {
    Relaxation& lp = node.lp;
    std::optional<Split> split;
    double most = 0;
    for (const std::size_t j : lp.basis) {
      if (j >= lp.n() || !program_->columns[sheet.ids[j]].whole) continue;
      const double whole = std::floor(lp.x()[j]);
      const double distance = std::min(lp.x()[j] - whole, whole + 1 - lp.x()[j]);
      if (whole < lp.low()[j] || whole >= lp.high()[j]) continue;
      const double hidden =
          distance * (std::abs(lp.cost()[j]) + least_cost_) * (distance < whole_enough ? 1e-9 : 1);
      if (hidden <= most) continue;
      most = hidden;
      split = Split{j, whole};
    }
    for (const std::uint32_t j : node.curved) {
      const Staircase term = bounder_.staircase(node, sheet, j);
      if (term.flat()) continue;
      const double x = lp.x()[j];
      const double hidden =
          program_->cost_of(sheet.ids[j], x) - (lp.cost()[j] - lp.reduced()[j]) * x - term.least();
      if (hidden <= most) continue;
      most = hidden;
      split = Split{j, term.cut(x), x > term.cut(x)};
    }
    return split;
  }

  /// The relaxation has nothing to say: its solution misses a row by less than its tolerance, or it met
  /// rounding error, or narrowing overtook it. Halving a box then always makes progress, so no proof rests on
  /// the simplex method succeeding. Only columns that could mend the missed row are worth halving.
  std::optional<Split> split_any(Node& node, const Sheet& sheet) {
    Relaxation& lp = node.lp;
    const auto missed = std::ranges::find_if(program_->rows, [&](const CountProgram::Row& row) {
      const auto at = row.unless ? std::ranges::lower_bound(sheet.ids, *row.unless) : sheet.ids.end();
      const bool binds =
          at == sheet.ids.end() || *at != *row.unless || lp.high()[at - sheet.ids.begin()] == 0;
      return binds && !row.range.contains(activity(row, picks_));
    });
    const auto halve = [&](std::size_t j) -> std::optional<Split> {
      if (lp.low()[j] == lp.high()[j] || !program_->columns[sheet.ids[j]].whole) return {};
      if (missed != program_->rows.end() && missed->weights[sheet.ids[j]] == 0) return {};
      const double last = std::floor((lp.low()[j] + lp.high()[j]) / 2);
      return Split{j, last, lp.x()[j] > last};
    };
    if (missed != program_->rows.end() && out_of_reach(*missed, lp, sheet)) return {};
    for (const auto& entry : bounder_.support()) {
      if (const auto split = halve(entry.column)) return split;
    }
    for (std::size_t j = 0; j < lp.n(); ++j) {
      if (const auto split = halve(j)) return split;
    }
    // Every count that matters is fixed, though narrowing may have fixed it away from the solution.
    for (std::size_t j = 0; j < lp.n(); ++j) {
      if (lp.low()[j] == lp.high()[j]) continue;
      if (program_->columns[sheet.ids[j]].whole)
        return Split{j, std::floor((lp.low()[j] + lp.high()[j]) / 2), false};
      exhaustive_ = false;
    }
    picks_.clear();
    double cost = 0;
    for (std::size_t j = 0; j < lp.n(); ++j) {
      if (lp.low()[j] != 0) picks_.push_back({sheet.ids[j], static_cast<std::int64_t>(lp.low()[j])});
      cost += program_->cost_of(sheet.ids[j], lp.low()[j]);
    }
    keep(cost);
    return {};
  }

  static bool out_of_reach(const CountProgram::Row& row, Relaxation& lp, const Sheet& sheet) {
    Range reach{0, 0};
    for (std::size_t j = 0; j < lp.n(); ++j) {
      const double a = row.weights[sheet.ids[j]] * lp.low()[j];
      const double b = row.weights[sheet.ids[j]] * lp.high()[j];
      reach = {reach.min + std::min(a, b), reach.max + std::max(a, b)};
    }
    return reach.min > row.range.max || reach.max < row.range.min;
  }

  void keep(double cost) {
    if (cost > worth_ || !valid()) return;
    out_->picks = picks_;
    out_->cost = cost;
    set_limit();
  }

  const CountProgram* program_ = nullptr;
  Budget* budget_ = nullptr;
  Solution* out_ = nullptr;
  bool any_ = false;
  bool capped_ = false;     ///< This pass left something out for its cost.
  bool exhaustive_ = true;  ///< No box was left unsettled, as one with fractional columns can be.
  double floor_ = 0;        ///< The bound that the boxes alone give.
  double least_cost_ = 0;   ///< The smallest cost that is not zero: the scale of tolerances near zero.
  std::uint64_t dive_at_ = never;
  double cap_ = infinity;
  double worth_ = infinity;
  double limit_ = infinity;
  Bounder bounder_;
  std::vector<Node> nodes_;
  std::vector<Sheet> sheets_;
  std::vector<Pick> picks_;
  std::vector<std::size_t> used_;
};

}  // namespace recourse::detail
