#pragma once

// German credit, under rules that a real applicant would live by. The rules and prices are our own.

#include <algorithm>
#include <string>

#include "tables.hpp"

namespace real_data {

/// Every numeric column. Gender and the purpose of the loan are text, and the model does without them.
inline Table german_credit(const std::string& data) {
  const std::string path = data + "/german/german_processed.csv";
  Names features = recourse::io::CsvFile{path, {}}.columns();
  for (const char* const left_out : {"GoodCustomer", "Gender", "PurposeOfLoan"})
    std::erase(features, left_out);
  return fit_table(path, features, "GoodCustomer");
}

/// Whatever has no cost here cannot be changed: age (but by waiting), origin, family and credit history.
inline recourse::Rules german_rules(const Rows& people) {
  using namespace recourse;
  Rules rules{.defaults = {.type = Type::integer}, .reference = people};
  for (auto& person : rules.reference) person.push_back(missing);  // MonthlyPayment, which is derived
  const Cost shift = Cost::log_percentile();
  const auto add_flag = [&](const std::string& name, Direction direction, double cost) {
    rules.features[name] = {.type = Type::binary, .direction = direction, .unit_cost = cost};
  };

  // Ask for less, or for a shorter term, but keep the monthly payment within reason.
  rules.features["LoanAmount"] = {
      .min = 250, .step = 50, .direction = Direction::down, .fixed_cost = 0.05, .cost = shift};
  rules.features["LoanDuration"] = {
      .min = 6, .step = 3, .max_change = 18, .direction = Direction::down, .fixed_cost = 0.05, .cost = shift};
  rules.features["MonthlyPayment"] = {.max = 400, .ratio = Ratio{"LoanAmount", "LoanDuration"}};

  // Each pair of columns is one balance.
  rules.thermometer = {{"Checking", {"CheckingAccountBalance_geq_0", "CheckingAccountBalance_geq_200"}},
                       {"Savings", {"SavingsAccountBalance_geq_100", "SavingsAccountBalance_geq_500"}}};
  rules.features["Checking"] = {.direction = Direction::up, .unit_cost = 0.4};
  rules.features["Savings"] = {.direction = Direction::up, .unit_cost = 0.5};

  add_flag("HasTelephone", Direction::up, 0.1);
  add_flag("HasGuarantor", Direction::up, 1.5);
  add_flag("OtherLoansAtBank", Direction::down, 1);
  add_flag("OtherLoansAtStore", Direction::down, 0.6);
  rules.if_then = {{conditions("HasGuarantor == 1"), conditions("HasCoapplicant == 0")}};

  rules.features["YearsAtCurrentHome"] = {.max = 4, .direction = Direction::up, .unit_cost = 0.8};
  rules.side_effects = {{.source = "YearsAtCurrentHome", .target = "Age"}};
  rules.limits.changes = 3;
  return rules;
}

}  // namespace real_data
