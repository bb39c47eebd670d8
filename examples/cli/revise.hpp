#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "inputs.hpp"
#include "recourse/explainer.hpp"

namespace recourse {
struct ManifoldColumn;
}

namespace cli {

/// The flags that `manifold` and `cevae` share.
struct TrainingFlags {
  std::string out;
  bool unconditioned = false;
  std::optional<std::uint64_t> latent;
  std::optional<std::uint64_t> epochs;
  std::optional<std::uint64_t> seed;

  /// Throws `WrongCall` for a number that is out of range.
  void validate() const;
};

/// Tells which columns are modelled, and which are conditioned on.
void note_columns(const std::vector<recourse::ManifoldColumn>& columns);

/// The networks work in float32, so further digits would be noise.
std::string single_precision(double number);

/// The flags of `explain --method revise`.
struct ReviseFlags {
  std::string manifold;
  bool published = false;
  bool no_floor = false;
  std::optional<double> realism;
  std::optional<double> lambda;

  void add_flags(std::vector<Flag>& flags);
  /// Throws `WrongCall` unless they suit the method, which is REVISE if `chosen`.
  void validate(bool chosen, const Inputs& inputs) const;
  [[nodiscard]] recourse::ExplainerOptions::AnyMethod prepare(const recourse::Problem& problem,
                                                              const Inputs& inputs, std::uint64_t seed) const;
};

}  // namespace cli
