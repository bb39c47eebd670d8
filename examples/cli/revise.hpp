#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "recourse/core/problem.hpp"

namespace cli {

/// The flags of `explain --method revise`.
struct ReviseFlags {
  using Search = std::function<recourse::Result(recourse::Values, const recourse::Request&)>;

  std::string manifold;
  bool published = false;
  std::optional<double> realism;
  std::optional<double> lambda;

  void add_flags(std::vector<Flag>& flags);
  /// Throws `WrongCall` unless they suit the method, which is REVISE if `chosen`.
  void validate(bool chosen) const;
  [[nodiscard]] Search prepare(const recourse::Problem& problem, std::uint64_t seed) const;
};

}  // namespace cli
