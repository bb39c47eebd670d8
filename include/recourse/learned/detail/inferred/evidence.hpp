#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "recourse/core/detail/sort.hpp"
#include "recourse/learned/detail/needs.hpp"

namespace recourse::detail::learned {

/// What a history shows of each plan: it serves at least the needs that its takers had.
///
/// One wrong label would make a plan seem to serve everything, so outliers are first dropped. If a plan does
/// not serve a need, none of its n takers has it, which happens by chance with probability (1 - share)^n.
/// Takers are set aside as outliers where that makes the rest likelier by more than the odds against a wrong
/// label.
struct Evidence {
  BitRows people;                                ///< Each person's needs.
  std::vector<double> rarity;                    ///< Per need: -ln of the share of people without it.
  std::vector<std::vector<std::size_t>> takers;  ///< Per plan, without the outliers.
  std::vector<std::size_t> outliers;             ///< Per plan: how many.
  BitRows seen;                                  ///< Per plan: the needs of its takers.

  Evidence(const TrainingSet& sample, const Needs& needs)
      : people{sample.size(), needs.size()}, takers{sample.takers}, seen{0, needs.size()} {
    for (std::size_t row = 0; row < sample.size(); ++row) needs.read(sample.history.people[row], people[row]);
    for (const std::size_t count : counts(first_numbers(sample.size()))) {
      rarity.push_back(-std::log(1 - real(count) / real(sample.size() + 1)));
    }
    for (std::vector<std::size_t>& rows : takers) {
      const std::size_t all = rows.size();
      drop_outliers(rows);
      outliers.push_back(all - rows.size());
      seen.push_back(people.union_of(rows));
    }
  }

  [[nodiscard]] std::size_t width() const { return people.width(); }

  /// How many of these people have each need.
  [[nodiscard]] std::vector<std::size_t> counts(const std::vector<std::size_t>& rows) const {
    std::vector<std::size_t> having(width());
    for (const std::size_t row : rows) for_each_bit(people[row], [&](std::size_t need) { ++having[need]; });
    return having;
  }

  /// Of the needs that a plan serves, about how many none of its takers happened to have.
  [[nodiscard]] double overlooked(std::size_t plan) const {
    double expected = 0;
    for (const double each : rarity) expected += each > 0 ? std::exp(-each * real(takers[plan].size())) : 0;
    return expected;
  }

  /// Plans by falling number of takers, at most `count` of them.
  [[nodiscard]] std::vector<std::size_t> commonest(std::size_t count) const {
    std::vector<std::size_t> plans = first_numbers(takers.size());
    sort_by(plans, [&](std::size_t plan) { return takers[plan].size(); }, Order::descending);
    plans.resize(std::min(plans.size(), count));
    return plans;
  }

 private:
  static constexpr double unserved_odds = -1.5;  // ln of the prior odds that a plan does not serve a need
  static constexpr double outlier_odds = -2.5;   // and that a label is wrong

  [[nodiscard]] double likelihood(const std::vector<std::size_t>& having, std::size_t kept,
                                  std::size_t dropped) const {
    double total = outlier_odds * real(dropped);
    for (std::size_t need = 0; need < width(); ++need) {
      const double odds = unserved_odds + real(kept) * rarity[need];
      if (having[need] == 0) total += odds > 20 ? odds : std::log1p(std::exp(odds));
    }
    return total;
  }

  /// Drops the takers of one need after another, the most under-represented first, and keeps the best stage.
  void drop_outliers(std::vector<std::size_t>& rows) const {
    constexpr int most_stages = 64;
    std::vector<std::size_t> kept = rows;
    std::vector<std::size_t> having = counts(rows);
    const std::size_t all = rows.size();
    double best = likelihood(having, all, 0);
    for (int stage = 0; stage < most_stages && all > 2; ++stage) {
      std::pair<double, std::size_t> scarcest{0, width()};
      for (std::size_t need = 0; need < width(); ++need) {
        const double gain = real(kept.size() - having[need]) * rarity[need] - 1.5 * real(having[need]);
        if (having[need] > 0 && gain > scarcest.first) scarcest = {gain, need};
      }
      if (scarcest.second == width()) return;
      std::erase_if(kept, [&](std::size_t row) {
        if (!has(people[row], scarcest.second)) return false;
        for_each_bit(people[row], [&](std::size_t need) { --having[need]; });
        return true;
      });
      if (const double found = likelihood(having, kept.size(), all - kept.size()); found > best) {
        best = found;
        rows = kept;
      }
    }
  }
};

}  // namespace recourse::detail::learned
