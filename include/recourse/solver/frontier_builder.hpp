#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "recourse/solver/knapsack_item.hpp"
#include "recourse/solver/solution.hpp"

namespace recourse::detail {

/// Lists the (cost, gain) pairs that no other choice of the priced items beats, by merging in one item at a
/// time, best rate first (Nemhauser and Ullmann). The list is cut from the top to a length that shrinks as
/// the work runs out; what remains is exact, since a point depends only on points below it.
class FrontierBuilder {
 public:
  struct Point {
    double cost = 0;
    double gain = 0;
    std::uint32_t link = 0;
  };

  explicit FrontierBuilder(std::span<const Item> items) {
    std::vector<std::tuple<double, double, std::uint32_t>> order;
    for (std::uint32_t index = 0; index < items.size(); ++index) {
      const Item& item = items[index];
      if (item.cost > 0) order.emplace_back(item.cost / item.gain, -item.gain, index);
    }
    std::ranges::sort(order);
    for (const auto& [rate, gain, index] : order) add(items[index], index);
  }

  /// By rising cost and gain, from taking nothing.
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

  /// The points are the cheapest for every need up to this.
  [[nodiscard]] double reach() const { return reach_; }

  void trace(const Point& point, std::vector<Pick>& picks) const {
    picks.clear();
    for (std::uint32_t at = point.link; at != 0; at = links_[at].before)
      picks.push_back(pieces_[links_[at].piece]);
    merge_picks(picks);
  }

 private:
  static constexpr std::size_t max_points = 16384;
  static constexpr std::size_t min_points = 16;
  static constexpr std::size_t max_work = 8'000'000;  // Points read, over all merges.
  static constexpr std::size_t merges_ahead = 256;    // The work left must last for this many merges.
  /// Costs this close are one cost summed in two orders. Keeping both would multiply the points.
  static constexpr double same_cost = 1 + 1e-14;

  struct Link {
    std::uint32_t piece = 0;
    std::uint32_t before = 0;
  };

  /// Copies go in as pieces of 1, 2, 4, ... and the rest.
  void add(const Item& item, std::uint32_t index) {
    for (std::int64_t left = item.copies, size = 1; left > 0; size += std::min(size, left)) {
      const std::int64_t count = std::min(size, left);
      left -= count;
      const double cost = item.cost * static_cast<double>(count);
      const double gain = item.gain * static_cast<double>(count);
      if (known_useless(cost, gain)) continue;
      pieces_.push_back({index, count});
      if (!merge(cost, gain)) note_useless(cost, gain);
    }
  }

  /// A piece that improved no point would improve none later either, so nor can one that it dominates.
  [[nodiscard]] bool known_useless(double cost, double gain) const {
    const auto larger = std::ranges::lower_bound(useless_, gain, {}, &Point::gain);
    return larger != useless_.end() && larger->cost <= cost;
  }

  void note_useless(double cost, double gain) {
    std::erase_if(useless_, [&](const Point& other) { return other.gain <= gain && other.cost >= cost; });
    useless_.insert(std::ranges::lower_bound(useless_, gain, {}, &Point::gain), {cost, gain});
  }

  /// Merges the points with their copies that take the newest piece. False if none of those was worth
  /// keeping.
  bool merge(double cost, double gain) {
    const std::size_t limit =
        std::clamp((max_work - std::min(work_, max_work)) / merges_ahead, min_points, max_points);
    const std::size_t size = points_.size();
    const std::size_t links = links_.size();
    const auto piece = static_cast<std::uint32_t>(pieces_.size() - 1);
    merged_.assign(1, points_.front());
    std::size_t kept = 1;
    std::size_t moved = 0;
    while (kept + moved < 2 * size && merged_.size() < limit && merged_.back().gain < reach_) {
      const bool move = kept == size || (moved < size && points_[moved].cost + cost < points_[kept].cost);
      Point point = points_[move ? moved++ : kept++];
      if (move) point = {point.cost + cost, point.gain + gain, point.link};
      if (point.gain <= merged_.back().gain) continue;
      if (move) {
        links_.push_back({piece, point.link});
        point.link = static_cast<std::uint32_t>(links_.size() - 1);
      }
      if (point.cost <= merged_.back().cost * same_cost) merged_.pop_back();
      merged_.push_back(point);
    }
    if (merged_.size() == limit) reach_ = std::min(reach_, merged_.back().gain);
    work_ += kept + moved;
    std::swap(points_, merged_);
    return links_.size() > links;
  }

  std::vector<Point> points_{Point{}};
  std::vector<Point> merged_;
  std::vector<Point> useless_;  ///< By rising gain and cost.
  std::vector<Link> links_{Link{}};
  std::vector<Pick> pieces_;
  double reach_ = infinity;
  std::size_t work_ = 0;
};

}  // namespace recourse::detail
