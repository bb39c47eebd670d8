#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "recourse/solver/frontier_builder.hpp"
#include "recourse/solver/knapsack_item.hpp"
#include "recourse/solver/solution.hpp"

namespace recourse::detail {

/// The answers to a covering knapsack for every need at once, from zero up to as far as a fixed amount of
/// work reaches. Prepared once, then safe to share between threads.
///
/// Items that cost nothing stay out of the frontier. A look-up counts on all of them, buys the rest, and then
/// takes only as many of them as it must, largest first.
class Frontier {
 public:
  explicit Frontier(std::vector<Item> items) : items_{std::move(items)} {
    check_items(items_);
    for (const Item& item : items_) total_gain_ += item.gain * static_cast<double>(item.copies);
    list_free_items();
    store(FrontierBuilder{items_});
  }

  /// False if `need` lies beyond what was built. Otherwise `out` is proved: cheapest, or impossible.
  bool lookup(double need, Solution& out) const {
    out.clear();
    if (need > total_gain_) {
      out.bound = infinity;
      out.proved = true;
      return true;
    }
    const double to_buy = need - free_gains_.back();
    if (!(to_buy <= reach_)) return false;
    const std::size_t at = first_reaching(gains_, to_buy);
    const Plan& plan = plans_[at];
    out.picks.assign(picks_.data() + plan.begin, picks_.data() + plan.end);
    out.cost = plan.cost;
    if (!free_.empty() && need > gains_[at]) add_free(need - gains_[at], out.picks);
    // A cost too small to show in the sum can leave a pick redundant.
    if (gains_[at] - to_buy >= plan.least_gain) trim_picks(items_, need, out);
    out.bound = out.cost;
    out.proved = true;
    return true;
  }

  /// Every need up to this is answered.
  [[nodiscard]] double reach() const { return reach_ + free_gains_.back(); }

 private:
  static constexpr std::size_t max_picks = std::size_t{1} << 19U;

  struct Plan {
    double cost = 0;
    double least_gain = infinity;
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
  };
  struct FreeItem {
    Pick pick;
    std::size_t rank = 0;  ///< By falling gain.
  };

  /// The first of some rising values that is at least `wanted`, else the last. It has no branch to
  /// mispredict.
  static std::size_t first_reaching(const std::vector<double>& values, double wanted) {
    std::size_t at = 0;
    for (std::size_t size = values.size(); size > 1; size -= size / 2) {
      at += static_cast<std::size_t>(values[at + size / 2 - 1] < wanted) * (size / 2);
    }
    return at;
  }

  void list_free_items() {
    for (std::uint32_t index = 0; index < items_.size(); ++index) {
      if (items_[index].cost == 0 && items_[index].copies > 0)
        free_.push_back({{index, items_[index].copies}});
    }
    std::ranges::sort(free_, {}, [&](const FreeItem& free) {
      return std::pair{-items_[free.pick.index].gain, free.pick.index};
    });
    for (FreeItem& free : free_) {
      free.rank = free_gains_.size() - 1;
      const double gain = items_[free.pick.index].gain * static_cast<double>(free.pick.count);
      free_gains_.push_back(free_gains_.back() + gain);
    }
    std::ranges::sort(free_, {}, [](const FreeItem& free) { return free.pick.index; });
  }

  void store(const FrontierBuilder& builder) {
    std::vector<Pick> picks;
    for (const FrontierBuilder::Point& point : builder.points()) {
      builder.trace(point, picks);
      if (picks_.size() + picks.size() > max_picks) break;
      Plan plan{.cost = point.cost, .begin = static_cast<std::uint32_t>(picks_.size())};
      for (const Pick& pick : picks) plan.least_gain = std::min(plan.least_gain, items_[pick.index].gain);
      picks_.insert(picks_.end(), picks.begin(), picks.end());
      plan.end = static_cast<std::uint32_t>(picks_.size());
      plans_.push_back(plan);
      gains_.push_back(point.gain);
    }
    reach_ = std::min(builder.reach(), gains_.back());
  }

  /// Merges in, from the back, the largest free items that gain `need`.
  void add_free(double need, std::vector<Pick>& picks) const {
    const std::size_t count = first_reaching(free_gains_, need);
    std::size_t bought = picks.size();
    std::size_t place = bought + count;
    picks.resize(place);
    for (auto free = free_.rbegin(); place > bought; ++free) {
      if (free->rank >= count) continue;
      Pick pick = free->pick;
      if (free->rank + 1 == count && pick.count > 1) {
        pick.count = copies_for(need - free_gains_[free->rank], items_[pick.index].gain, 1, pick.count);
      }
      while (bought > 0 && picks[bought - 1].index > pick.index) picks[--place] = picks[--bought];
      picks[--place] = pick;
    }
  }

  std::vector<Item> items_;
  double total_gain_ = 0;
  double reach_ = 0;           ///< Without the free items.
  std::vector<double> gains_;  ///< Rising; one for each plan.
  std::vector<Plan> plans_;
  std::vector<Pick> picks_;
  std::vector<FreeItem> free_;         ///< By index.
  std::vector<double> free_gains_{0};  ///< What the first so many by rank gain together.
};

}  // namespace recourse::detail
