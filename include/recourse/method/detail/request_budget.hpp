#pragma once

#include "recourse/core/detail/budget.hpp"
#include "recourse/core/error.hpp"
#include "recourse/core/request.hpp"

namespace recourse::detail {

inline void validate_limits(const Request& request) {
  if (request.time_limit && !(request.time_limit->count() >= 0)) {
    fail("time_limit must be 0 or more, not ", request.time_limit->count(), " s");
  }
  if (request.top == 0) fail("top must be 1 or more");
}

/// Starts the clock. Throws for a request whose limits make no sense.
inline Budget budget_for(const Request& request) {
  validate_limits(request);
  return {request.time_limit, request.node_limit, request.stop};
}

}  // namespace recourse::detail
