#pragma once

// The problems of Naggita et al., each with named actions and feature by feature (their Appendix C.1).

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "recourse/core/problem.hpp"
#include "recourse/model/threshold.hpp"
#include "tables.hpp"

namespace real_data {

struct Posed {
  std::string title;
  recourse::Problem problem;
};

struct Setting {
  std::string title;
  Rows people;
  Posed low;
  std::vector<Posed> high;
};

/// Each nutrient may move between its 1st and 99th percentile, at the cost of Ustun, Spangher and Liu.
inline recourse::Rules nutrient_rules(const Table& table) {
  using namespace recourse;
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

inline Setting nutrition(const std::string& root, Measure measure) {
  const std::string data = root + "/data";
  const Table table = nhanes(data, measure);
  return {measure == Measure::bmi ? "NHANES BMI" : "NHANES waist-to-hip",
          table.people,
          {"nutrient by nutrient", {table.model, nutrient_rules(table)}},
          {{"foods by price", {table.model, foods(data, table.model.features(), true)}},
           {"foods by calories", {table.model, foods(data, table.model.features(), false)}}}};
}

inline Setting risk_factors(const std::string& root) {
  using namespace recourse;
  const std::string path = root + "/data/brfss/brfss_16_binary.csv";
  const Names features = io::CsvFile{path, {}}.columns();
  const Rows people = read_columns(path, features);
  const ThresholdModel model{features, std::vector<double>(features.size(), 1)};
  const Rules plain{.defaults = {.type = Type::binary}};
  const Rules priced{.defaults = {.type = Type::binary, .cost = Cost::log_percentile()}, .reference = people};
  const Schema schema{features, plain};
  const Catalog actions = io::ActionsFile{root + "/cases/brfss/actions.csv", schema, {}}.catalog(schema);
  return {"BRFSS",
          people,
          {"factor by factor", {model, priced}},
          {{"capability actions", {model, actions, plain}}}};
}

/// The first `count` whom the model refuses, or with 0 all of them.
inline Rows refused_by(const recourse::Problem& problem, const Rows& everyone, std::size_t count) {
  Rows refused;
  for (std::vector<double> person : everyone) {
    person.resize(problem.schema().size(), recourse::missing);  // derived features
    if (problem.probability(person) <= 0.5 && (count == 0 || refused.size() < count))
      refused.push_back(std::move(person));
  }
  return refused;
}

}  // namespace real_data
