#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "recourse/explainer.hpp"

namespace cli {

/// The flags of `explain --method revise`.
struct ReviseFlags {
  std::string manifold;
  bool published = false;
  bool no_floor = false;
  std::optional<double> realism;
  std::optional<double> lambda;

  void add_flags(std::vector<Flag>& flags);
  /// Throws `WrongCall` unless they suit the method, which is REVISE if `chosen`.
  void validate(bool chosen) const;
  [[nodiscard]] recourse::ExplainerOptions::AnyMethod prepare(const recourse::Problem& problem,
                                                              std::uint64_t seed) const;
};

}  // namespace cli
