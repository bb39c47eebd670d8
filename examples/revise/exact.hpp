#pragma once

#include <functional>

#include "recourse/method/exact.hpp"

namespace study {

inline std::function<recourse::Result(recourse::Values)> exact_answer(const recourse::Problem& problem) {
  return [exact = recourse::Exact{problem}](recourse::Values person) {
    return exact(person, {.node_limit = 2'000'000});
  };
}

}  // namespace study
