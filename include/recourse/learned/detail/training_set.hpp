#pragma once

// A history in the form that every method learns from: plans and their parts as numbers.

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "recourse/learned/history.hpp"
#include "recourse/nn/detail/binary.hpp"

namespace recourse::detail::learned {

/// Numbers of parts, rising. An identifier is a plan of one part.
using Parts = std::vector<std::size_t>;

struct Prediction {
  Parts parts = {};
  double confidence = 0;
};

inline double real(std::size_t count) { return static_cast<double>(count); }

/// The distinct plans and parts of a history, numbered as they first appear, so that no result depends on
/// names.
struct Codebook {
  PlanKind kind = PlanKind::id;
  std::vector<std::string> parts = {};
  std::vector<Parts> plans = {};

  [[nodiscard]] std::string spell(const Parts& plan) const {
    return join_parts(map_to_vector(plan, [&](std::size_t part) { return parts[part]; }));
  }

  void save(BinaryWriter& out) const { out.put(kind, parts, plans); }

  static Codebook load(BinaryReader& in) {
    Codebook book{.kind = in.enumerator(PlanKind::discrete)};
    book.parts.resize(in.count());
    for (std::string& part : book.parts) part = in.string();
    book.plans.resize(in.count());
    for (Parts& plan : book.plans) plan = in.indices(book.parts.size());
    in.require(!book.plans.empty() && std::ranges::none_of(book.plans, &Parts::empty), "a plan is missing");
    return book;
  }
};

/// Whether two parts take the same action, or set the same feature.
inline bool repeats_a_name(const Parts& plan, const Codebook& book) {
  std::set<std::pair<std::string, bool>> names;
  return std::ranges::any_of(plan, [&](std::size_t number) {
    const PlanPart part = parse_part(book.parts[number]);
    return !names.emplace(part.name, part.value.has_value()).second;
  });
}

/// A history with its plans numbered as class labels. A plan's takers are the people who were given it.
/// Borrows the history.
struct TrainingSet {
  const History& history;
  Codebook book;
  std::vector<std::size_t> labels;               ///< Each person's plan.
  std::vector<std::vector<std::size_t>> takers;  ///< By plan: the rows of the people who were given it.

  explicit TrainingSet(const History& source) : history{source}, book{.kind = source.kind} {
    Names spellings;
    Names parts;
    const auto number = [&](const std::string& part) {
      parts.add(part);
      return *parts.find(part);
    };
    for (const std::string& plan : canonical_plans(source)) {
      if (spellings.add(plan)) {
        Parts& numbers = book.plans.emplace_back();
        if (book.kind == PlanKind::id) {
          numbers.push_back(number(plan));
        } else {
          for (const PlanPart& part : parse_plan(plan)) numbers.push_back(number(part_text(part)));
        }
        std::ranges::sort(numbers);
        takers.emplace_back();
      }
      labels.push_back(*spellings.find(plan));
      takers[labels.back()].push_back(labels.size() - 1);
    }
    book.parts = parts.list();
  }

  [[nodiscard]] std::size_t size() const { return labels.size(); }
  [[nodiscard]] std::size_t plans() const { return book.plans.size(); }

  /// The chance that a new person needs a new plan, as by Good and Turing: the share of people whose plan is
  /// theirs alone.
  [[nodiscard]] double share_of_new_plans() const {
    const auto singletons = std::ranges::count(takers, 1U, &std::vector<std::size_t>::size);
    return (static_cast<double>(singletons) + 0.5) / real(size() + 1);
  }
};

/// Plans as minus their probability, then their number, so that the likeliest sorts first.
using RankedPlans = std::vector<std::pair<double, std::size_t>>;

inline std::vector<Prediction> to_predictions(const RankedPlans& ranked, const Codebook& book) {
  return map_to_vector(ranked,
                       [&](const auto& each) { return Prediction{book.plans[each.second], -each.first}; });
}

/// The `top` plans of the greatest weight, the earlier of equals first.
inline std::vector<Prediction> top_plans(const std::map<std::size_t, double>& weights, const Codebook& book,
                                         std::size_t top) {
  RankedPlans order =
      map_to_vector(weights, [](const auto& each) { return std::pair{-each.second, each.first}; });
  std::ranges::sort(order);
  order.resize(std::min(top, order.size()));
  return to_predictions(order, book);
}

}  // namespace recourse::detail::learned
