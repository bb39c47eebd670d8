#pragma once

// What one method achieved in one cell: in words, and as a line of JSON for bench/learning.py.

#include <cmath>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

#include "recourse/learned/evaluate.hpp"
#include "recourse/learned/verifier.hpp"
#include "synthetic.hpp"

namespace tables {

using namespace recourse;
using detail::text;

struct Record {
  Evaluation scores;
  std::string
      mistakes;  ///< For each, the cost of the plan given, that of the one suggested, and if it is valid.
};

inline double cost_of(const std::string& plan, const std::map<std::string, double>& prices) {
  double cost = 0;
  for (const PlanPart& part : parse_plan(plan))
    cost += prices.at(part.name) * std::abs(static_cast<double>(part.times));
  return cost;
}

inline Record judge(const Generator& generator, const synthetic::World& world, const History& test) {
  EvaluationOptions options;
  for (std::size_t row = 0; world.problems.size() > 1 && row < test.size(); ++row)
    options.groups.push_back(test.features.back().format(test.people[row].back()));
  std::map<std::string, double> prices;
  for (const NamedAction& action : world.history.actions) prices[action.name] = action.cost;
  const std::vector<Verifier> verifiers(world.problems.begin(), world.problems.end());
  Record record;
  options.accepts = [&](std::size_t row, const std::string& plan) {
    const Verifier& verifier = verifiers[world.group(test.people[row])];
    const bool valid =
        verifier.accepts(std::span{test.people[row]}.first(verifier.problem().schema().size()), plan);
    record.mistakes += text(record.mistakes.empty() ? "[" : ",[", cost_of(test.plans[row], prices), ',',
                            cost_of(plan, prices), valid ? ",true]" : ",false]");
    return valid;
  };
  record.scores = evaluate(generator, test, options);
  return record;
}

inline void print(const Generator& generator, const Evaluation& scores) {
  std::printf("%.4f [%.4f, %.4f]; validation:", scores.overall.share(), scores.overall.low(),
              scores.overall.high());
  for (const MethodTrial& trial : generator.trials())
    std::printf(" %s %.4f", std::string{to_string(trial.method)}.c_str(), trial.accuracy.share());
  std::printf("\n    mistakes: %zu valid, %zu invalid; by actions:", scores.valid_mistakes,
              scores.invalid_mistakes);
  for (const auto& [size, accuracy] : scores.by_size) {
    if (size <= 4) std::printf(" %zu: %.3f", size, accuracy.share());
  }
  for (const auto& [group, accuracy] : scores.by_group)
    std::printf("; %s: %.3f", group.c_str(), accuracy.share());
  std::printf("\n");
  std::fflush(stdout);
}

/// The members of a JSON object. Each accuracy is the people who were right, and all.
inline std::string json_members(const Record& record) {
  const auto counts = [](const auto& accuracies) {
    std::string out;
    for (const auto& [key, accuracy] : accuracies)
      out += text(out.empty() ? "\"" : ",\"", key, "\":[", accuracy.correct, ',', accuracy.people, ']');
    return '{' + out + '}';
  };
  return text("\"accuracy\":", record.scores.overall.share(), ",\"by_size\":", counts(record.scores.by_size),
              ",\"by_group\":", counts(record.scores.by_group), ",\"mistakes\":[", record.mistakes, ']');
}

}  // namespace tables
