#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "recourse/core/detail/pool.hpp"
#include "recourse/method/detail/alternatives.hpp"
#include "recourse/method/detail/diagnosis.hpp"
#include "recourse/method/detail/export.hpp"
#include "recourse/method/detail/request_budget.hpp"

namespace recourse {

/// The native solvers first, then this back end for any program that they find hard.
template <ilp::Backend Backend>
struct Fallback {
  Backend backend;
};

template <ilp::Backend Backend>
Fallback(Backend) -> Fallback<Backend>;

/// Finds the cheapest plan and proves it so, or proves that there is none. Linear and threshold models are
/// solved as integer programs, trees by a search over boxes, and ReLU networks on a back end. Any other
/// classifier is asked about one plan after another, cheapest first, whichever solver was chosen. Prepared
/// once; calls are safe from many threads, and copies share the preparation.
class Exact {
 public:
  explicit Exact(Problem problem) : Exact{std::move(problem), detail::Engine{}} {}

  template <ilp::Backend Backend>
  Exact(Problem problem, Backend backend) : Exact{std::move(problem), engine(false, std::move(backend))} {}

  template <ilp::Backend Backend>
  Exact(Problem problem, Fallback<Backend> fallback)
      : Exact{std::move(problem), engine(true, std::move(fallback.backend))} {}

  [[nodiscard]] const Problem& problem() const { return state_->prepared.problem; }

  /// With `request.top` above 1, `alternatives` holds the next cheapest plans, none of which uses all the
  /// actions and adjusted features of an earlier one. A bad request throws; an unusable person gets
  /// `invalid_input`.
  Result operator()(Values person, const Request& request = {}) const {
    return answer(person, request, false);
  }

  /// A plan for every pair of `cost` and `second_cost` that no other plan beats on both: the cheapest in
  /// `plan`, and the rest in `alternatives`.
  [[nodiscard]] Result pareto(Values person, const Request& request = {}) const {
    return answer(person, request, true);
  }

  /// Why someone is `infeasible`. Throws for an unusable person, and for one who is approved or has a plan.
  [[nodiscard]] Diagnosis diagnose(Values person, const Request& request = {}) const {
    detail::Budget budget = detail::budget_for(request);
    detail::Terms own;
    const detail::Terms& terms = state_->prepared.spec.terms_for(request, own);
    const auto search = borrow();
    search->checker.load(person);
    detail::Finding finding;
    if (!search->checker.approved()) search->cheapest(terms, budget, finding);
    if (search->checker.approved() || finding.plan)
      detail::fail("there is nothing to diagnose: a yes is in reach");
    return finding.proved ? detail::Diagnostician{*search, terms, budget}.run() : Diagnosis{};
  }

  /// This person's problem as an integer program, for `ilp::write_lp` or a solver of your own.
  [[nodiscard]] ilp::Program program(Values person, const Request& request = {}) const {
    detail::Terms own;
    const auto search = borrow();
    search->checker.load(person);
    return detail::export_program(*search, state_->prepared.spec.terms_for(request, own));
  }

 private:
  struct State {
    State(Problem problem, detail::Engine engine) : prepared{std::move(problem), std::move(engine)} {}

    detail::Prepared prepared;
    detail::Pool<detail::Search> searches;
  };

  Exact(Problem problem, detail::Engine chosen)
      : state_{std::make_shared<State>(std::move(problem), std::move(chosen))} {}

  template <ilp::Backend Backend>
  static detail::Engine engine(bool native, Backend backend) {
    const auto held = std::make_shared<const Backend>(std::move(backend));
    return {native, [held](const detail::CountProgram& program, const detail::Extension& extension,
                           detail::Budget& budget, detail::Solution& out) {
              detail::solve_with(*held, program, extension, budget, out);
            }};
  }

  [[nodiscard]] detail::Pool<detail::Search>::Loan borrow() const {
    return state_->searches.borrow(state_->prepared);
  }

  [[nodiscard]] Result answer(Values person, const Request& request, bool pareto) const {
    detail::Budget budget = detail::budget_for(request);
    detail::Terms own;
    const detail::Terms& terms = state_->prepared.spec.terms_for(request, own);
    const auto search = borrow();
    Result result;
    try {
      search->checker.load(person);
    } catch (const Error& error) {
      return {.status = Status::invalid_input, .message = error.what()};
    }
    result.probability_before = state_->prepared.spec.probability(search->checker.score_before());
    if (search->checker.approved()) {
      result.status = Status::approved;
      return result;
    }
    detail::Finding finding;
    search->cheapest(terms, budget, finding);
    if (finding.proved) {
      result.status = finding.plan ? Status::optimal : Status::infeasible;
      if (finding.plan) result.lower_bound = finding.plan->cost;
    } else {
      result.status = finding.plan ? Status::feasible : Status::not_found;
      result.lower_bound = finding.plan ? std::min(finding.bound, finding.plan->cost) : finding.bound;
      result.message = why_unproved(*search, budget);
    }
    result.plan = std::move(finding.plan);
    if (result.status != Status::optimal || (!pareto && request.top == 1)) return result;

    std::vector<Plan> plans{std::move(*result.plan)};
    const bool complete = pareto ? detail::add_pareto_plans(*search, terms, budget, plans)
                                 : detail::add_different_plans(*search, terms, request.top, budget, plans);
    if (!complete) result.message = "there may be further plans: " + why_unproved(*search, budget);
    result.plan = std::move(plans.front());
    result.alternatives.assign(std::make_move_iterator(plans.begin() + 1),
                               std::make_move_iterator(plans.end()));
    return result;
  }

  static std::string why_unproved(const detail::Search& search, const detail::Budget& budget) {
    if (budget.stopped()) return std::string{budget.reason()};
    if (search.prepared.networks && search.layout().opaque) return detail::why_network_unproved(search.spec);
    return search.spec.links.has_ratios() ? "a ratio among the features defeats a proof"
                                          : "the solver's tolerances defeat a proof";
  }

  std::shared_ptr<State> state_;
};

}  // namespace recourse
