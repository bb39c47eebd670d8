#pragma once

// The credit task with a fixed logistic model, where the optimum is known.

#include <algorithm>
#include <cstdio>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "recourse/io/load.hpp"
#include "recourse/io/rules_toml.hpp"
#include "report.hpp"

namespace study {

/// Copies the adjustable values of the cheapest real person whose values would be approved.
inline Result copy_someone(const Problem& problem, Rows others, Values person) {
  std::vector<std::pair<std::size_t, double>> rates;
  for (const auto& [name, feature] : problem.rules().features) {
    if (feature.unit_cost) rates.emplace_back(problem.schema().index(name), *feature.unit_cost);
  }
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t i = 0; i < others.size(); ++i) {
    double cost = 0;
    for (const auto& [f, rate] : rates) cost += rate * std::abs(others[i][f] - person[f]);
    order.emplace_back(cost, i);
  }
  std::ranges::sort(order);
  std::vector<double> end(person.begin(), person.end());
  for (const auto& [cost, i] : order) {
    for (const auto& [f, rate] : rates) end[f] = others[i][f];
    if (problem.probability(end) <= 0.5) continue;
    if (Verdict verdict = check_final(problem, person, end); verdict.valid)
      return {Status::feasible, std::move(verdict.plan)};
  }
  return {};
}

/// The model learned from rows 0 to 23,999. With `validation` the last 4,000 of those stand in for the test
/// rows.
inline int logistic(std::span<const std::string> arguments) {
  const Settings settings = read_settings(arguments);
  const auto data = data_file("data/credit/credit_processed.csv");
  const auto model = data_file("models/credit/logistic.coefficients.csv");
  const auto rules = data_file("cases/credit-logistic/rules.toml");
  const auto linked_rules = data_file("cases/credit-logistic-linked/rules.toml");
  if (!data || !model || !rules || !linked_rules) return skipped;
  io::Loaded loaded = io::load(io::read_model_table(*model), io::read_rules(*rules), {*data});
  const Problem& problem = loaded.problem;
  const People people = loaded.people.read_all();
  const Rows training = Rows{people}.first(settings.validation ? 20'000 : 24'000);
  const Rows held_out = Rows{people}.subspan(training.size(), settings.validation ? 4'000 : 6'000);

  const ManifoldTable table = manifold_table(problem, training);
  AutoencoderOptions options;
  options.training.seed = settings.seed;
  const Autoencoder vae =
      timed("VAE", [&] { return Autoencoder::train_vae(table.columns, table.rows, options); });
  const Autoencoder hivae =
      timed("HI-VAE", [&] { return Autoencoder::train_hivae(table.columns, table.rows, options); });

  const std::size_t count = settings.validation ? held_out.size() : 100;
  Report report{problem, those(problem, held_out, false, count), held_out, vae};
  report.add("Exact", exact_answer(problem));
  report.add("Copy a real person", [&](Values person) { return copy_someone(problem, training, person); });
  report.add("Published", Revise{problem, vae, {.published = true}});
  report.add("Default", Revise{problem, vae});
  report.add("Default, HI-VAE", Revise{problem, hivae});
  report.add("No floor", Revise{problem, vae, {.floor = false}});
  for (const double realism : {0.0, 0.01, 0.03, 0.3, 1.0}) {
    report.add(detail::text("realism ", realism), Revise{problem, vae, {.realism = realism}});
  }

  std::puts("\nTold the three data rules, and allowed two changes:");
  const Problem linked =
      io::load(io::read_model_table(*model), io::read_rules(*linked_rules), {*data}).problem;
  Report second{linked, report.refused(), held_out, vae};
  second.add("Exact", exact_answer(linked));
  second.add("Default", Revise{linked, vae});
  return 0;
}

}  // namespace study
