#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <vector>

#include "recourse/learned/detail/inferred/line.hpp"

namespace recourse::detail::learned {

/// Places a person on a line, and suggests the plan of the interval that they fall in. The place is taken to
/// have a logistic error of scale 1, which gives the confidence and the runners-up.
class Intervals {
 public:
  explicit Intervals(const Sample& sample) : line_{sample} { cut(sample); }

  [[nodiscard]] std::vector<Guess> rank(Values person, const PlanBook& book, std::size_t top) const {
    const double at = line_.place(person);
    const auto own = static_cast<std::size_t>(std::ranges::lower_bound(segments_, at, {}, &Segment::end) -
                                              segments_.begin());
    const std::size_t reach = top + 2;
    std::map<std::size_t, double> weights;
    for (std::size_t i = own - std::min(own, reach); i < std::min(segments_.size(), own + reach + 1); ++i) {
      const double start = i == 0 ? -infinity : segments_[i - 1].end;
      const double purity = (segments_[i].takers + 0.5) / (segments_[i].people + 1);
      weights[segments_[i].plan] += purity * (sigmoid(segments_[i].end - at) - sigmoid(start - at));
    }
    return heaviest(weights, book, top);
  }

  void save(BinaryWriter& out) const {
    line_.save(out);
    out.integer(segments_.size());
    for (const Segment& segment : segments_) {
      out.integer(segment.plan);
      for (const double number : {segment.end, segment.people, segment.takers}) out.real(number);
    }
  }

  Intervals(BinaryReader& in, std::size_t features, const PlanBook& book)
      : line_{in, features}, segments_(in.count(32)) {
    double start = -infinity;
    for (Segment& segment : segments_) {
      segment = {read_below(in, book.plans.size()), read_real(in, start, infinity), read_real(in, 0)};
      segment.takers = read_real(in, 0, segment.people);
      start = segment.end;
    }
    in.require(start == infinity, "its intervals leave a gap");
  }

 private:
  /// The price of a cut is the one that best predicts every other person from the rest. Under 1, a plan with
  /// one taker gets an interval, which suits a clean history; a noisy one needs more.
  void cut(const Sample& sample) {
    std::vector<double> places;
    std::vector<double> half_places;
    std::vector<std::size_t> half_labels;
    for (std::size_t row = 0; row < sample.size(); ++row) {
      places.push_back(line_.place(sample.history.people[row]));
      if (row % 2 == 1) continue;
      half_places.push_back(places.back());
      half_labels.push_back(sample.labels[row]);
    }
    const auto hits = [&](double price) {
      const std::vector<Segment> trial = cut_line(half_places, half_labels, sample.plans(), price);
      std::size_t count = 0;
      for (std::size_t row = 1; row < sample.size(); row += 2) {
        count += std::ranges::lower_bound(trial, places[row], {}, &Segment::end)->plan == sample.labels[row]
                     ? 1U
                     : 0U;
      }
      return count;
    };
    segments_ = cut_line(places, sample.labels, sample.plans(),
                         std::ranges::max({0.9, 1.4, 2.5, 5.5, 12.5}, {}, hits));
  }

  Line line_;
  std::vector<Segment> segments_;
};

}  // namespace recourse::detail::learned
