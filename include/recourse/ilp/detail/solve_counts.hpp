#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "recourse/ilp/detail/dispatch.hpp"
#include "recourse/ilp/detail/formulation.hpp"

namespace recourse::detail {

inline void solve_as_given(Dispatcher& backend, const CountProgram& counts, const Extension& extension,
                           Budget& budget, Solution& out) {
  out.clear();
  if (!backend.await_turn(budget)) return;
  // A program takes longer to load than to write, and a half-written one takes time to free.
  Budget writing = budget.sooner(0.5);
  Formulation formulation{counts, writing, extension};
  if (!writing.alive()) budget.halt(writing.stop());
  if (!budget.alive()) return;
  const ilp::Answer answer = backend.solve(formulation.release(), budget);
  const bool settled = answer.outcome == ilp::Outcome::optimal || answer.outcome == ilp::Outcome::infeasible;
  if (budget.spend(answer.nodes) && answer.outcome == ilp::Outcome::stopped) {
    budget.halt(budget.nodes_left().value_or(2) <= 1 || !budget.time_left() ? Budget::Stop::nodes
                                                                            : Budget::Stop::time);
  }
  if (answer.values) formulation.decode(*answer.values, out);
  out.bound = std::min(answer.bound, out.cost);
  // Within its tolerance a solver can dodge a stair or a fixed cost, so the true cost must meet the bound.
  out.proved = settled && (!out.found() || out.cost - out.bound <= 1e-6 * std::abs(out.cost));
  if (out.cost > counts.cap * (1 + sum_tolerance)) {
    out.picks.clear();
    out.cost = infinity;
    out.proved = out.proved || out.bound > counts.cap * (1 + 1e-6);
  }
}

/// Solves on a back end. A huge bound makes a useless big-M, so long columns are first cut short; the cost of
/// a solution then says how long each can usefully be.
inline void solve_counts(Dispatcher& backend, const CountProgram& counts, const Extension& extension,
                         Budget& budget, Solution& out) {
  double longest = 1e5;
  const auto too_long = [&](const CountProgram::Column& column) { return column.upper > longest; };
  if (std::ranges::none_of(counts.columns, too_long))
    return solve_as_given(backend, counts, extension, budget, out);
  const bool rising =
      std::ranges::none_of(counts.columns, [](const auto& column) { return column.cost < 0; });
  Solution best;
  for (CountProgram cut = counts;; longest *= 10) {
    const auto useful = [&](std::size_t j) {
      return rising ? counts.affordable(j, std::min(counts.cap, best.cost) * (1 + 1e-9))
                    : counts.columns[j].upper;
    };
    for (std::size_t j = 0; j < cut.columns.size(); ++j) cut.columns[j].upper = std::min(useful(j), longest);
    solve_as_given(backend, cut, extension, budget, out);
    if (out.cost < best.cost) best = out;
    bool whole = true;
    for (std::size_t j = 0; j < cut.columns.size(); ++j) whole = whole && useful(j) <= longest;
    if (rising && best.cost == 0) whole = true;
    if (!whole && !budget.stopped()) continue;
    best.proved = whole && out.proved && (out.found() || !best.found());
    best.bound = whole ? std::min(out.bound, best.cost) : -infinity;
    out = best;
    return;
  }
}

}  // namespace recourse::detail
