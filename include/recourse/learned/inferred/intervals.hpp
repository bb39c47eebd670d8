#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <vector>

#include "recourse/learned/inferred/direction.hpp"

namespace recourse::detail::learned {

/// Places a person on a line, and suggests the plan of the interval that they fall in. The place is taken to have
/// a logistic error of scale 1, which gives the confidence and the runners-up.
class Intervals {
 public:
  /// Fitting takes the cube of the inputs.
  static constexpr std::size_t most_inputs = 500;

  explicit Intervals(const Sample& sample) : encoder_{sample.history} {
    const Points points = gather(sample);
    Eigen::VectorXd direction = narrowest_direction(points);
    Eigen::VectorXd best = direction;
    double best_fit = -infinity;
    for (int round = 0;; ++round) {
      // Borders are fitted to long runs only: a short one may be an accident of a rough direction.
      const std::vector<Segment> segments = cut_line(points.places(direction), points.labels, points.plans, 2.5);
      double fit = -2.5 * real(segments.size());
      for (const Segment& segment : segments) fit += segment.takers;
      if (fit >= best_fit) {
        best_fit = fit;
        best = direction;
      }
      if (round == 3 || segments.size() < 2) break;
      BorderFit borders{points, segments};
      for (int step = 0; step < 6; ++step) borders.step(direction);
    }
    direction_.assign(best.begin(), best.end());
    cut(sample);
  }

  [[nodiscard]] std::vector<Guess> rank(Values person, const PlanBook& book, std::size_t top) const {
    const double at = place(person);
    const auto own = static_cast<std::size_t>(std::ranges::lower_bound(segments_, at, {}, &Segment::end) - segments_.begin());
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
    encoder_.save(out);
    for (const double weight : direction_) out.real(weight);
    out.integer(segments_.size());
    for (const Segment& segment : segments_) {
      out.integer(segment.plan);
      for (const double number : {segment.end, segment.people, segment.takers}) out.real(number);
    }
  }

  Intervals(BinaryReader& in, std::size_t features, const PlanBook& book)
      : encoder_{Encoder::load(in, features)}, direction_(encoder_.size()) {
    for (double& weight : direction_) weight = read_real(in, -1e100, 1e100);
    segments_.resize(in.count(32));
    double start = -infinity;
    for (Segment& segment : segments_) {
      segment = {read_below(in, book.plans.size()), read_real(in, start, infinity), read_real(in, 0)};
      segment.takers = read_real(in, 0, segment.people);
      start = segment.end;
    }
    in.require(start == infinity, "its intervals leave a gap");
  }

 private:
  [[nodiscard]] double place(Values person) const {
    double total = 0;
    for (std::size_t at = 0; at < direction_.size(); ++at) total += direction_[at] * encoder_.input(person, at);
    return total;
  }

  /// Evenly spaced people, as many as keep each step of the fit under a second.
  [[nodiscard]] Points gather(const Sample& sample) const {
    const std::size_t inputs = encoder_.size();
    const std::size_t count = std::min({sample.size(), 500'000'000 / (inputs * inputs), std::size_t{200'000}});
    Points points{.inputs = Eigen::MatrixXd(inputs, count), .plans = sample.plans()};
    double* next = points.inputs.data();
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t row = i * sample.size() / count;
      for (std::size_t at = 0; at < inputs; ++at) *next++ = encoder_.input(sample.history.people[row], at);
      points.labels.push_back(sample.labels[row]);
    }
    points.inputs.colwise() -= points.inputs.rowwise().mean().eval();
    return points;
  }

  /// The price of a cut is the one that best predicts every other person from the rest. Under 1, a plan with
  /// one taker gets an interval, which suits a clean history; a noisy one needs more.
  void cut(const Sample& sample) {
    std::vector<double> places;
    std::vector<double> half_places;
    std::vector<std::size_t> half_labels;
    for (std::size_t row = 0; row < sample.size(); ++row) {
      places.push_back(place(sample.history.people[row]));
      if (row % 2 == 1) continue;
      half_places.push_back(places.back());
      half_labels.push_back(sample.labels[row]);
    }
    const auto hits = [&](double price) {
      const std::vector<Segment> trial = cut_line(half_places, half_labels, sample.plans(), price);
      std::size_t count = 0;
      for (std::size_t row = 1; row < sample.size(); row += 2) {
        count += std::ranges::lower_bound(trial, places[row], {}, &Segment::end)->plan == sample.labels[row] ? 1U : 0U;
      }
      return count;
    };
    segments_ = cut_line(places, sample.labels, sample.plans(), std::ranges::max({0.9, 1.4, 2.5, 5.5, 12.5}, {}, hits));
  }

  Encoder encoder_;
  std::vector<double> direction_;
  std::vector<Segment> segments_;
};

}  // namespace recourse::detail::learned
