#pragma once

// The layer of the cover network. It gives each plan a merit, and a penalty for each need. A plan suits a
// person with probability exp(-sum of the penalties of their needs). That is linear in what they lack, and
// penalties are never negative: lacking more cannot make a plan suit better.
//
// Weights belong to units, which are either whole plans or their parts. A plan of parts has the sum of their
// merits, and fails over a need in two ways:
//
//   a bar    any one of its parts is closed to people with the need, as to a group
//   a hole   none of its parts serves the need
//
// With b and h the log-odds of these for a part, the penalty is
//
//   sum of softplus(b)  -  ln(1 - product of sigmoid(h)).
//
// For a whole plan the two are the same thing, so it has bars alone.

#include <concepts>
#include <cstddef>
#include <span>
#include <vector>

#include "recourse/learned/detail/encoder.hpp"
#include "recourse/nn/activations.hpp"

namespace recourse::detail::learned {

/// Matrices, or their stand-ins on a tape, with a row per unit.
template <class Rows>
  requires std::same_as<Rows, nn::Matrix> || std::same_as<Rows, nn::Var>
struct CoverLayer {
  Rows merits;  ///< One column.
  Rows bars;    ///< A column per need.
  Rows holes;   ///< The same, or with no rows if the units are whole plans.

  [[nodiscard]] bool by_parts() const { return holes.rows() > 0; }

  /// Whether every number is far from overflow.
  [[nodiscard]] bool in_range() const {
    const auto small = [](const Rows& rows) { return (rows.array().abs() < 1e9F).all(); };
    return small(merits) && small(bars) && small(holes);
  }
};

using CoverWeights = CoverLayer<nn::Matrix>;

/// With a row per plan.
struct PlanOutputs {
  nn::Var merits;
  nn::Var penalties;
};

/// For each plan, the sum of the rows of its parts. Borrows the plans until the tape is cleared.
inline nn::Var sum_over_parts(nn::Var rows, std::span<const Parts> plans) {
  const nn::Tape::Result sums = rows.tape().result(std::ssize(plans), rows.cols(), {rows});
  nn::View out{sums.data, std::ssize(plans), rows.cols()};
  out.setZero();
  const nn::ConstView in = rows.value();
  for (nn::Index plan = 0; const Parts& parts : plans) {
    for (const std::size_t part : parts) out.row(plan) += in.row(signed_size(part));
    ++plan;
  }
  return rows.tape().record(sums.var, [=](const float* gradient) {
    const nn::ConstView slopes{gradient, std::ssize(plans), rows.cols()};
    nn::View back = rows.gradient();
    for (nn::Index plan = 0; const Parts& parts : plans) {
      for (const std::size_t part : parts) back.row(signed_size(part)) += slopes.row(plan);
      ++plan;
    }
  });
}

/// The most that a hole is believed, so that its penalty is finite.
inline constexpr float surest_hole = 1 - 1e-5F;

inline PlanOutputs plan_outputs(const CoverLayer<nn::Var>& layer, std::span<const Parts> plans) {
  using nn::detail::Lanes;
  const nn::Var barred = activate(layer.bars, nn::Activation::softplus);
  if (!layer.by_parts()) return {layer.merits, barred};
  const nn::Var served = sum_over_parts(activate(-1 * layer.holes, nn::Activation::softplus), plans);
  const nn::Var unserved = nn::detail::entrywise(
      served, [](Lanes x) { return -log(1 - surest_hole * exp(-x)); },
      [](Lanes, Lanes penalty) { return 1 - exp(penalty); });
  return {sum_over_parts(layer.merits, plans), sum_over_parts(barred, plans) + unserved};
}

}  // namespace recourse::detail::learned
