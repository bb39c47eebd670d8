#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "recourse/core/detail/sort.hpp"
#include "recourse/learned/detail/cover_network/layer.hpp"
#include "recourse/learned/detail/needs.hpp"

namespace recourse::detail::learned {

/// The numbers of a person's needs, rising.
using NeedList = std::vector<std::uint16_t>;
static_assert(Needs::most_needs <= 1U << 16U);

inline NeedList list_needs(const Needs& needs, Values person) {
  std::vector<Word> bits(needs.size() / 64 + 1);
  needs.read(person, bits);
  NeedList list;
  for_each_bit(bits, [&](std::size_t need) { list.push_back(static_cast<std::uint16_t>(need)); });
  return list;
}

/// The outputs of the layer, laid out to be set against people. Plans are in falling order of merit, in
/// blocks that fit the level 1 cache. A person has few needs and few plans suit them, so a scan adds one row
/// for each need, and stops at the first block whose merit is too low to matter.
class PenaltyTable {
 public:
  static constexpr std::size_t registers = 8;
  static constexpr std::size_t block_size = registers * nn::detail::Lanes::width;

  void assign(const PlanOutputs& outputs) {
    const nn::ConstView penalties = outputs.penalties.value();
    const std::span<const float> merits = entries_of(outputs.merits.value());
    needs_ = static_cast<std::size_t>(penalties.cols());
    plans_ = first_numbers(merits.size());
    sort_by(plans_, [&](std::size_t plan) { return merits[plan]; }, Order::descending);
    merits_ = map_to_vector(plans_, [&](std::size_t plan) { return merits[plan]; });
    cells_.resize(blocks() * needs_ * block_size);
    for (std::size_t at = 0; at < plans_.size(); ++at) {
      float* const column = &cells_[at / block_size * needs_ * block_size + at % block_size];
      for (std::size_t need = 0; const float penalty : row_of(penalties, signed_size(plans_[at])))
        column[need++ * block_size] = penalty;
    }
  }

  [[nodiscard]] std::size_t blocks() const { return (plans_.size() + block_size - 1) / block_size; }
  [[nodiscard]] float best_merit(std::size_t block) const { return merits_[block * block_size]; }

  /// Visits the plan, merit and penalty of each in the block whose penalty for these needs is below `limit`.
  template <std::invocable<std::size_t, float, float> Visit>
  void scan(std::size_t block, const NeedList& needs, float limit, const Visit& visit) const {
    std::array<float, block_size> sums;
    if (add_rows(block, needs, sums.data(), std::make_index_sequence<registers>{}) >= limit) return;
    const std::size_t first = block * block_size;
    const std::size_t count = std::min(block_size, plans_.size() - first);
    std::array<std::size_t, block_size> low;
    std::size_t found = 0;
    for (std::size_t i = 0; i < count; ++i) {  // with no branch, which could not be predicted
      low[found] = i;
      found += sums[i] < limit ? 1U : 0U;
    }
    for (const std::size_t i : std::span{low}.first(found))
      visit(plans_[first + i], merits_[first + i], sums[i]);
  }

 private:
  /// Returns the least sum. The registers are a parameter pack so that the sums never leave them.
  template <std::size_t... Register>
  float add_rows(std::size_t block, const NeedList& needs, float* out,
                 std::index_sequence<Register...> /*registers*/) const {
    using nn::detail::Lanes;
    constexpr std::size_t width = Lanes::width;
    Lanes sums[] = {(static_cast<void>(Register), Lanes{0})...};
    for (const std::size_t need : needs) {
      const float* const row = &cells_[(block * needs_ + need) * block_size];
      ((sums[Register] = sums[Register] + Lanes::load(row + Register * width)), ...);
    }
    Lanes negated = -sums[0];
    ((sums[Register].store(out + Register * width), negated = max(negated, -sums[Register])), ...);
    return -negated.largest();
  }

  std::size_t needs_ = 0;
  std::vector<std::size_t> plans_;
  std::vector<float> merits_;
  std::vector<float> cells_;  ///< By block, then need, then plan.
};

}  // namespace recourse::detail::learned
