#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "recourse/core/error.hpp"
#include "recourse/solver/solution.hpp"

namespace recourse::detail {

/// Something that may be taken up to `copies` times. Costs are finite and not negative; gains are positive.
struct Item {
  double cost = 0;
  double gain = 0;
  std::int64_t copies = 1;
};

inline void check_items(std::span<const Item> items) {
  for (std::size_t i = 0; i < items.size(); ++i) {
    const auto& [cost, gain, copies] = items[i];
    if (cost >= 0 && cost < infinity && gain > 0 && gain < infinity && copies >= 0) continue;
    fail("item ", i, " cannot have the cost ", cost, ", the gain ", gain, " and ", copies, " copies");
  }
}

/// The fewest copies that gain `need`, held within [low, high]. Both may be negative, for copies given back.
inline std::int64_t copies_for(double need, double gain, std::int64_t low, std::int64_t high) {
  const double count = std::ceil(need / gain);
  if (count >= static_cast<double>(high)) return high;
  return count <= static_cast<double>(low) ? low : static_cast<std::int64_t>(count);
}

/// Orders picks by index and adds up those of one item.
inline void merge_picks(std::vector<Pick>& picks) {
  std::ranges::sort(picks, {}, &Pick::index);
  std::size_t size = 0;
  for (const Pick pick : picks) {
    if (size > 0 && picks[size - 1].index == pick.index) {
      picks[size - 1].count += pick.count;
    } else {
      picks[size++] = pick;
    }
  }
  picks.resize(size);
  std::erase_if(picks, [](const Pick& pick) { return pick.count == 0; });
}

/// Gives back every copy that `need` can do without, costliest and then smallest first, and sets the cost.
inline void trim_picks(std::span<const Item> items, double need, Solution& out) {
  double surplus = -need;
  for (const Pick& pick : out.picks) surplus += items[pick.index].gain * static_cast<double>(pick.count);
  std::vector<Pick*> spare;
  for (Pick& pick : out.picks) {
    if (items[pick.index].gain <= surplus) spare.push_back(&pick);
  }
  std::ranges::sort(spare, {}, [&](const Pick* pick) {
    return std::tuple{-items[pick->index].cost, items[pick->index].gain, -std::int64_t{pick->index}};
  });
  for (Pick* const pick : spare) {
    const std::int64_t change = copies_for(-surplus, items[pick->index].gain, -pick->count, 0);
    pick->count += change;
    surplus += items[pick->index].gain * static_cast<double>(change);
  }
  std::erase_if(out.picks, [](const Pick& pick) { return pick.count == 0; });
  out.cost = 0;
  for (const Pick& pick : out.picks) out.cost += items[pick.index].cost * static_cast<double>(pick.count);
}

}  // namespace recourse::detail
