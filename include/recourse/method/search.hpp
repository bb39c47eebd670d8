#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "recourse/core/detail/pool.hpp"
#include "recourse/core/problem.hpp"
#include "recourse/method/detail/lowering.hpp"
#include "recourse/method/detail/request_budget.hpp"
#include "recourse/method/detail/search_explore.hpp"

namespace recourse {

struct SearchOptions {
  /// About how many outcomes the model is asked to score for one plan. Time grows in proportion.
  std::size_t questions = 2000;
  std::uint64_t seed = 0;
};

/// Finds a cheap plan for any classifier, from its answers alone. Every plan has passed the checker and has
/// no part to spare. Nothing is proved, so a refused person gets `feasible` or `not_found`. Short of a time
/// limit, the answer depends only on the person, the request and the options. Prepared once; calls are safe
/// from many threads, and copies share the preparation.
class Search {
 public:
  explicit Search(Problem problem, SearchOptions options = {})
      : state_{std::make_shared<State>(std::move(problem))}, options_{options} {
    if (options.questions == 0) detail::fail("questions must be 1 or more");
  }

  [[nodiscard]] const Problem& problem() const { return state_->problem; }

  /// With `request.top` above 1, each of the `alternatives` comes from a further search, and none uses all
  /// the actions and adjusted features of an earlier plan. A bad request throws; an unusable person gets
  /// `invalid_input`.
  Result operator()(Values person, const Request& request = {}) const {
    detail::Budget budget = detail::budget_for(request);
    detail::Terms own;
    const detail::Terms& terms = state_->spec.terms_for(request, own);
    const auto worker = state_->workers.borrow(state_->spec, state_->lowering);
    try {
      worker->checker.load(person);
    } catch (const Error& error) {
      return {.status = Status::invalid_input, .message = error.what()};
    }
    Result result{.probability_before = state_->spec.probability(worker->checker.score_before())};
    if (worker->checker.approved()) {
      result.status = Status::approved;
      return result;
    }
    std::vector<Plan> plans = find(*worker, terms, request.top, budget);
    if (budget.stopped()) result.message = budget.reason();
    if (plans.empty()) {
      if (!budget.stopped())
        result.message = "the search found no plan, which does not prove that there is none";
      return result;
    }
    result.status = Status::feasible;
    result.plan = std::move(plans.front());
    result.alternatives.assign(std::make_move_iterator(plans.begin() + 1),
                               std::make_move_iterator(plans.end()));
    return result;
  }

 private:
  static constexpr int most_passed_over = 8;

  struct Worker {
    Worker(const detail::Spec& spec, detail::Lowering shared) : checker{spec}, lowering{std::move(shared)} {}

    detail::Checker checker;
    detail::Lowering lowering;
  };

  struct State {
    explicit State(Problem given)
        : problem{std::move(given)},
          spec{detail::spec_of(problem)},
          layout{spec, true},
          lowering{spec, layout} {}

    Problem problem;
    const detail::Spec& spec;
    detail::Layout layout;
    detail::Lowering lowering;
    detail::Pool<Worker> workers;
  };

  /// A later search that beats an earlier one is passed over, so that costs rise and asking for more plans
  /// never alters the first ones.
  std::vector<Plan> find(Worker& worker, const detail::Terms& terms, std::size_t count,
                         detail::Budget& budget) const {
    const detail::CountProgram& program = worker.lowering.lower(worker.checker, terms, {}, budget);
    std::vector<Plan> plans;
    std::vector<detail::Setting> earlier;
    for (int passed_over = 0; plans.size() < count && passed_over < most_passed_over;) {
      detail::Explorer explorer{state_->spec, state_->layout, program, worker.checker,
                                terms,        options_.seed,  earlier};
      std::optional<Plan> plan = explorer.run(options_.questions, budget);
      if (!plan) break;
      earlier.push_back(explorer.best());
      passed_over = !plans.empty() && plan->cost < plans.back().cost ? passed_over + 1 : 0;
      if (passed_over == 0) plans.push_back(std::move(*plan));
    }
    return plans;
  }

  std::shared_ptr<State> state_;
  SearchOptions options_;
};

}  // namespace recourse
