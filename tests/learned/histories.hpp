#pragma once

// Small made-up histories with a known rule behind them.

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <sstream>
#include <string>

#include "../../examples/learned_tables/synthetic.hpp"
#include "recourse/learned/evaluate.hpp"
#include "recourse/learned/learn.hpp"

namespace histories {

using namespace recourse;
using synthetic::corrupt;
using synthetic::synthesise;
using synthetic::World;

inline History as(PlanKind kind, History history) {
  history.kind = kind;
  return history;
}

/// 12 binary features and 15 actions; about 1,500 people.
inline const World& checklist() {
  static const World world = synthesise({.features = 12, .actions = 15, .draws = 3000, .seed = 3});
  return world;
}

/// 40 binary features and 24 actions; 9,000 people, and many rare plans.
inline const World& wide() {
  static const World world = synthesise({.features = 40, .actions = 24, .draws = 9000, .seed = 4});
  return world;
}

/// Plans are slabs across a direction in 6 numeric features of very different scales.
inline History slabs(std::size_t people, int plans, std::uint64_t seed) {
  History history;
  for (int i = 0; i < 6; ++i) history.features.push_back({detail::text('x', i)});
  detail::Random random{seed};
  while (history.size() < people) {
    std::vector<double>& person = history.people.emplace_back();
    double score = 0;
    for (int i = 0; i < 6; ++i) {
      const double value = random.normal();
      score += (i - 2) * value / 4.4;
      person.push_back((value + 3) * std::pow(10, i - 2));
    }
    history.plans.push_back(detail::text("plan ", std::floor(plans * detail::sigmoid(1.7 * score))));
  }
  return history;
}

/// A rule that is neither a cover nor a line, on a category and two numbers, one of them often missing.
inline History mixed(std::size_t people, std::uint64_t seed) {
  History history{
      .features = {{"age"}, {"debt"}, {"housing", Type::category, {"rent", "own", "family"}, {0, 1, 2}}}};
  detail::Random random{seed};
  while (history.size() < people) {
    const double age = random.uniform(20, 70);
    const double debt = random.chance(0.2) ? missing : random.uniform(0, 1e4);
    const double housing = random.integer(0, 2);
    history.people.push_back({age, debt, housing});
    const bool odd = (age > 45) != (debt > 5e3);
    history.plans.emplace_back(is_missing(debt) ? "ask | \"again\""
                               : housing == 1   ? "=remortgage*2"
                               : odd            ? "save\\"
                                                : "épargner");
  }
  return history;
}

/// With a small dense network.
inline LearnOptions quick(LearnMethod method, int epochs = 30) {
  return {.method = method, .network = {.hidden = {48, 48}, .epochs = epochs}};
}

inline double held_out(const History& history, const LearnOptions& options, double noise = 0) {
  auto [training, test] = split_history(history, 0.25, 1);
  corrupt(training, noise, 2);
  return evaluate(learn(training, options), test).overall.share();
}

inline std::string bytes_of(const Generator& generator) {
  std::ostringstream out;
  generator.save(out);
  return out.str();
}

inline Generator from_bytes(const std::string& bytes) {
  std::istringstream in{bytes};
  return Generator::load(in);
}

}  // namespace histories
