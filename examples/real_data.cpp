// Plans for real people: the problems of Naggita et al. on NHANES and BRFSS, with named actions and feature
// by feature (their Appendix C.1), and flipsets for German credit. None of it is health or financial advice.
//
//   RECOURSE_DATA_DIR=DATA example_real_data [PEOPLE]     the first PEOPLE refused in each table (200; 0 for
//   all)

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

#include "real_data/german.hpp"
#include "recourse/core/batch.hpp"
#include "recourse/io/advice.hpp"
#include "recourse/method/exact.hpp"
#include "recourse/model/threshold.hpp"

namespace {

using namespace recourse;
using namespace real_data;

class Study {
 public:
  explicit Study(std::size_t count) : count_{count} {}

  /// Prints a summary, and the first plan in full.
  void report(const std::string& title, const Problem& problem, const Rows& everyone, std::size_t top = 1) {
    Rows refused;
    for (std::vector<double> person : everyone) {
      person.resize(problem.schema().size(), missing);  // derived features
      if (problem.probability(person) <= 0.5 && (count_ == 0 || refused.size() < count_))
        refused.push_back(person);
    }
    const Exact explain{problem};
    const auto start = std::chrono::steady_clock::now();
    const auto results =
        batch(refused, [&](Values person) { return explain(person, {.node_limit = 200'000, .top = top}); },
              {.threads = 1});
    const std::chrono::duration<double, std::micro> took = std::chrono::steady_clock::now() - start;

    std::map<Status, std::size_t> statuses;
    double plans = 0;
    double cost = 0;
    double parts = 0;
    for (const Result& result : results) {
      ++statuses[result.status];
      if (!result.plan) continue;
      ++plans;
      cost += result.plan->cost;
      parts += static_cast<double>(result.plan->actions.size() + result.plan->adjustments.size());
    }
    std::cout << "== " << title << "\n" << refused.size() << " refused:";
    for (const auto& [status, number] : statuses)
      std::cout << ' ' << number << ' ' << to_string(status) << ',';
    std::cout << " mean cost " << cost / plans << ", " << parts / plans << " parts a plan, "
              << took.count() / static_cast<double>(refused.size()) << " us a person\n";
    const auto first = std::ranges::find(results, Status::optimal, &Result::status);
    if (first == results.end()) {
      all_answered_ = false;
      return;
    }
    std::cout << "One of them: "
              << io::advice(problem.schema(), problem.catalog(), *first, {.graded = problem.graded()})
              << '\n';
  }

  [[nodiscard]] bool all_answered() const { return all_answered_; }

 private:
  std::size_t count_;
  bool all_answered_ = true;
};

/// Each nutrient may move between its 1st and 99th percentile, at the cost of Ustun, Spangher and Liu.
Rules nutrient_rules(const Table& table) {
  Rules rules{.reference = table.people};
  const Names& names = table.model.features();
  for (std::size_t f = 0; f < names.size(); ++f) {
    if (!names[f].starts_with("DR1T")) continue;
    std::vector<double> column;
    column.reserve(table.people.size());
    for (const auto& person : table.people) column.push_back(person[f]);
    std::ranges::sort(column);
    const std::size_t tail = column.size() / 100;
    rules.features[names[f]] = {
        .min = column[tail], .max = column[column.size() - 1 - tail], .cost = Cost::log_percentile()};
  }
  return rules;
}

void nutrition(Study& study, const std::string& data, Measure measure, const std::string& title) {
  const Table table = nhanes(data, measure);
  study.report(title + ", foods by price", {table.model, foods(data, table.model.features(), true)},
               table.people);
  study.report(title + ", foods by calories", {table.model, foods(data, table.model.features(), false)},
               table.people);
  study.report(title + ", nutrient by nutrient", {table.model, nutrient_rules(table)}, table.people);
}

void risk_factors(Study& study, const std::string& root) {
  const std::string path = root + "/data/brfss/brfss_16_binary.csv";
  const Names features = io::CsvFile{path, {}}.columns();
  const Rows people = read_columns(path, features);
  const ThresholdModel model{features, std::vector<double>(features.size(), 1)};
  Rules rules{.defaults = {.type = Type::binary}};
  const Schema schema{features, rules};
  const Catalog actions = io::ActionsFile{root + "/cases/brfss/actions.csv", schema, {}}.catalog(schema);
  study.report("BRFSS, capability actions", {model, actions, rules}, people);
  rules.defaults.cost = Cost::log_percentile();
  rules.reference = people;
  study.report("BRFSS, factor by factor", {model, rules}, people);
}

}  // namespace

int main(int argc, char** argv) try {
  const char* const root = std::getenv("RECOURSE_DATA_DIR");
  if (root == nullptr) {
    std::cout << "skipped: RECOURSE_DATA_DIR is not set\n";
    return 77;
  }
  const std::string data = std::string{root} + "/data";
  Study study{argc > 1 ? std::stoul(argv[1]) : 200};
  nutrition(study, data, Measure::bmi, "NHANES BMI");
  nutrition(study, data, Measure::waist_to_hip, "NHANES waist-to-hip");
  risk_factors(study, root);
  const Table german = german_credit(data);
  study.report("German credit, flipsets", {german.model, german_rules(german.people)}, german.people, 3);
  return study.all_answered() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
