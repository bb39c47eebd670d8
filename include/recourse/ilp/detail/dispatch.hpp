#pragma once

#include <algorithm>
#include <chrono>
#include <future>
#include <utility>

#include "recourse/core/detail/budget.hpp"
#include "recourse/core/detail/pool.hpp"
#include "recourse/ilp/backend.hpp"

namespace recourse::detail {

/// Holds any back end to a time limit. A solver cannot be stopped while it loads or factors a program, and
/// some read the clock only now and then. So under a limit it runs on a thread of its own, and the caller
/// leaves without its answer if that is late.
///
/// A late solve is left to reach its own limit. The same caller's next solve waits for it, so that they do
/// not pile up, and the destructor waits for them all.
class Dispatcher {
 public:
  explicit Dispatcher(AnyBackend backend) : backend_{std::move(backend)} {}

  ilp::Answer solve(ilp::Program program, const Budget& budget) {
    const auto limits = [&] { return ilp::Limits{budget.time_left(), budget.nodes_left(), budget.token()}; };
    if (!(budget.time_left().value_or(forever) < forever)) return backend_.solve(program, limits());
    const auto errand = errands_.borrow();
    if (errand->valid() && !done(*errand, *budget.time_left())) return {};
    *errand = std::async(std::launch::async, [this, held = std::move(program), given = limits()]() mutable {
      return backend_.solve(ilp::Program{std::move(held)}, given);  // Freed on this thread.
    });
    const Seconds left = *budget.time_left();
    return done(*errand, left + std::max(left / 20, Seconds{5e-4})) ? errand->get() : ilp::Answer{};
  }

 private:
  /// Beside a limit this long no delay matters, and a far longer wait would overflow the clock.
  static constexpr Seconds forever{3600};

  static bool done(const std::future<ilp::Answer>& errand, Seconds wait) {
    return errand.wait_for(wait) == std::future_status::ready;
  }

  AnyBackend backend_;
  Pool<std::future<ilp::Answer>> errands_;  // Destroyed first, since they use the back end.
};

}  // namespace recourse::detail
