#pragma once

// The public tables under RECOURSE_DATA_DIR, and logistic models fitted to them.

#include <cstddef>
#include <string>
#include <vector>

#include "recourse/io/actions_file.hpp"
#include "recourse/io/people.hpp"
#include "recourse/model/fit_logistic.hpp"

namespace real_data {

using Names = std::vector<std::string>;
using Rows = std::vector<std::vector<double>>;

inline Rows read_columns(const std::string& path, const Names& columns) {
  return recourse::io::People{path, recourse::Schema{columns, {}}}.read_all();
}

/// People, and a model fitted to all of them. The good outcome is a label above zero.
struct Table {
  Rows people;
  recourse::LinearModel model;
};

inline Table fit_table(const std::string& path, const Names& features, const std::string& label) {
  const Rows people = read_columns(path, features);
  Eigen::MatrixXd rows(people.size(), features.size());
  for (Eigen::Index row = 0; const auto& person : people) {
    rows.row(row++) = Eigen::Map<const Eigen::RowVectorXd>{person.data(), rows.cols()};
  }
  std::vector<double> good;
  for (const auto& value : read_columns(path, {label})) good.push_back(value[0] > 0 ? 1 : 0);
  return {people, recourse::fit_logistic(features, rows, good)};
}

enum class Measure { bmi, waist_to_hip };

/// NHANES: sex, age, ethnicity and a day's nutrients. For BMI the paper leaves out folate.
inline Table nhanes(const std::string& data, Measure measure) {
  const bool bmi = measure == Measure::bmi;
  Names features{"RIAGENDR", "RIDAGEYR", "RIDRETH1"};
  for (const std::string nutrient :
       {"PROT", "CARB", "FIBE", "CALC", "IRON", "MAGN", "PHOS", "POTA", "SODI", "ZINC",
        "COPP", "SELE", "VC",   "NIAC", "VB6",  "FOLA", "VB12", "SFAT", "MFAT", "PFAT"}) {
    if (!bmi || nutrient != "FOLA") features.push_back("DR1T" + nutrient);
  }
  const std::string name = bmi ? "bmi" : "whr";
  return fit_table(data + "/nhanes/nhanes_" + name + ".csv", features, "healthy_" + name);
}

/// Each of 4,435 foods may be added or removed, 100 g of it, at its price or its calories.
inline recourse::Catalog foods(const std::string& data, const Names& features, bool by_price) {
  const recourse::Schema schema{features, {}};
  const recourse::io::CatalogOptions columns{
      .name = "description", .cost = by_price ? "price_100gm" : "DR1TKCAL", .is_signed = true};
  recourse::Catalog catalog =
      recourse::io::ActionsFile{data + "/foods/fndds_2017_2018_priced.csv", schema, columns}.catalog(schema);
  for (recourse::NamedAction& food : catalog) food.unit = "100 g";
  return catalog;
}

}  // namespace real_data
