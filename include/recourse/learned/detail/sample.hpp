#pragma once

// A history in the form that every method learns from: plans and their parts as numbers.

#include <algorithm>
#include <cstddef>
#include <cstdint>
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

struct Guess {
  Parts parts;
  double confidence = 0;
};

inline double real(std::size_t count) { return static_cast<double>(count); }

inline void write_numbers(BinaryWriter& out, const std::vector<std::size_t>& numbers) {
  out.integer(numbers.size());
  for (const std::size_t number : numbers) out.integer(number);
}

inline std::size_t read_below(BinaryReader& in, std::size_t limit) {
  in.require(limit > 0, "it refers to an empty list");
  return in.integer<std::size_t>(0, limit - 1);
}

inline std::vector<std::size_t> read_numbers(BinaryReader& in, std::size_t limit) {
  std::vector<std::size_t> numbers(in.count());
  for (std::size_t& number : numbers) number = read_below(in, limit);
  return numbers;
}

inline double read_real(BinaryReader& in, double low = -1e308, double high = 1e308) {
  const double value = in.real();
  in.require(value >= low && value <= high, "a number is out of range");
  return value;
}

/// The distinct plans and parts of a history, numbered as they first appear, so that no result depends on
/// names.
struct PlanBook {
  PlanKind kind = PlanKind::id;
  std::vector<std::string> parts;
  std::vector<Parts> plans;

  [[nodiscard]] std::string spell(const Parts& plan) const {
    std::vector<std::string> words;
    for (const std::size_t part : plan) words.push_back(parts[part]);
    return join_parts(std::move(words));
  }

  void save(BinaryWriter& out) const {
    out.integer(static_cast<int>(kind));
    out.integer(parts.size());
    for (const std::string& part : parts) out.string(part);
    out.integer(plans.size());
    for (const Parts& plan : plans) write_numbers(out, plan);
  }

  static PlanBook load(BinaryReader& in) {
    PlanBook book{.kind = static_cast<PlanKind>(in.integer(0, static_cast<int>(PlanKind::discrete)))};
    book.parts.resize(in.count());
    for (std::string& part : book.parts) part = in.string();
    book.plans.resize(in.count());
    for (Parts& plan : book.plans) plan = read_numbers(in, book.parts.size());
    in.require(!book.plans.empty() && std::ranges::none_of(book.plans, &Parts::empty), "a plan is missing");
    return book;
  }
};

/// Whether two parts take the same action, or set the same feature.
inline bool repeats_a_name(const Parts& plan, const PlanBook& book) {
  std::set<std::pair<std::string, bool>> names;
  return std::ranges::any_of(plan, [&](std::size_t number) {
    const PlanPart part = parse_part(book.parts[number]);
    return !names.emplace(part.name, part.value.has_value()).second;
  });
}

/// Borrows its history.
struct Sample {
  const History& history;
  PlanBook book;
  std::vector<std::size_t> labels;  ///< Each person's plan.
  std::vector<std::size_t> takers;  ///< How many people each plan has.

  explicit Sample(const History& source) : history{source}, book{.kind = source.kind} {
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
        takers.push_back(0);
      }
      labels.push_back(*spellings.find(plan));
      ++takers[labels.back()];
    }
    book.parts = parts.list();
  }

  [[nodiscard]] std::size_t size() const { return labels.size(); }
  [[nodiscard]] std::size_t plans() const { return book.plans.size(); }
};

/// The `top` plans of the greatest weight, the earlier of equals first.
inline std::vector<Guess> heaviest(const std::map<std::size_t, double>& weights, const PlanBook& book,
                                   std::size_t top) {
  std::vector<std::pair<double, std::size_t>> order;
  order.reserve(weights.size());
  for (const auto& [plan, weight] : weights) order.emplace_back(-weight, plan);
  std::ranges::sort(order);
  order.resize(std::min(top, order.size()));
  std::vector<Guess> guesses;
  guesses.reserve(order.size());
  for (const auto& [weight, plan] : order) guesses.push_back({book.plans[plan], -weight});
  return guesses;
}

}  // namespace recourse::detail::learned
