#pragma once

// Section 4.1 and Appendix 6.1 of the paper.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "report.hpp"

namespace study {

/// As in the paper, education is a category and the overdue history may change. The rows are shuffled.
inline Task credit_task(const std::string& path, std::uint64_t seed) {
  Sheet sheet{path, "Married"};
  detail::Random{seed}.shuffle(sheet.rows);
  std::vector<std::string> adjustable = sheet.names;
  std::erase_if(adjustable, [](const std::string& name) {
    return name == "Married" || name == "Single" || name.starts_with("Age_");
  });
  return {sheet, "NoDefaultNextMonth", adjustable, {"HistoryOfOverduePayments"}, {"EducationLevel"}};
}

/// Table 9, and the classifier with the penalty that the paper goes on with.
inline NetworkModel sweep_penalty(const char* name, const Task& task, const std::vector<nn::Index>& hidden,
                                  double kept) {
  const nn::Examples training = task.examples(0, 18'000);
  const nn::Examples validation = task.examples(18'000, 24'000);
  const nn::Examples test = task.examples(24'000, task.people.size());
  std::vector<nn::Network> chosen;
  std::printf("| %s |", name);
  for (const double l1 : {0.0, 1e-5, 1e-4, 1e-3, 1e-2}) {
    const nn::Network network = fit_classifier(training, hidden, l1, &validation);
    std::printf(" %.2f%% |", 100 * accuracy(network, test));
    if (l1 == kept) chosen.push_back(network);
  }
  std::puts("");
  return {task.inputs, chosen.at(0)};
}

/// Tables 7 and 8: every number is positive, and every layer affine.
inline Autoencoder train_as_published(ManifoldTable table, std::uint64_t seed) {
  for (ManifoldColumn& column : table.columns) {
    if (!column.conditioned && column.levels.empty()) column.likelihood = Likelihood::positive;
  }
  return Autoencoder::train_hivae(
      table.columns, table.rows,
      {.latent = 5,
       .hidden = {},
       .training = {.epochs = 1230, .batch_size = 1000, .patience = 0, .seed = seed}});
}

/// A row of Table 4 or 6, from the ends of the paths before any rounding.
inline void sweep_lambda(const Problem& problem, const Autoencoder& manifold, const People& refused,
                         double lambda) {
  struct Ends {
    std::vector<float> start, latent, decoded;
  };
  std::vector<Ends> ends(refused.size());
  const auto observe = [&](const ReviseStep& step) {
    Ends& own = ends[step.person];
    own.latent.assign(step.point.latent.begin(), step.point.latent.end());
    own.decoded.assign(step.point.decoded.begin(), step.point.decoded.end());
    if (step.point.step == 0) own.start = own.latent;
  };
  const std::vector<Result> results =
      Revise{problem, manifold, {.published = true, .lambda = lambda, .observer = observe}}.batch(
          refused, {}, {.threads = 1});
  std::vector<double> latent, plain, costs, decoded_changes, changes;
  for (std::size_t i = 0; i < refused.size(); ++i) {
    const std::optional<Plan>& plan = results[i].plan;
    if (!plan) continue;
    std::vector<float> slopes(ends[i].start.size());
    latent.push_back(std::sqrt(SquaredDistance{}(ends[i].start, ends[i].latent, slopes)));
    double& length = plain.emplace_back();
    double& moved = decoded_changes.emplace_back();
    auto value = ends[i].decoded.begin();
    for (const ManifoldColumn& column : manifold.columns()) {
      const Feature& feature = problem.schema()[problem.schema().index(column.name)];
      const double own = refused[i][problem.schema().index(column.name)];
      const auto next = value + static_cast<std::ptrdiff_t>(column.width());
      const auto level = static_cast<std::size_t>(std::max_element(value, next) - value);
      const double gap = column.levels.empty()
                             ? std::abs(*value - own)
                             : static_cast<double>(column.levels[level] != feature.format(own));
      length += gap;
      moved += gap > 0 ? 1 : 0;
      value = next;
    }
    costs.push_back(plan->cost);
    changes.push_back(static_cast<double>(plan->changes.size()));
  }
  std::printf("| %g | %zu | %.3f | %.0f | %.3f | %g | %g |\n", lambda, costs.size(), mean_of(latent),
              mean_of(plain), mean_of(costs), median_of(decoded_changes), median_of(changes));
}

/// Table 1.
inline void print_advice(const Schema& schema, const std::vector<double>& person,
                         const std::vector<std::pair<std::string, Result>>& answers) {
  std::string table = "| Feature | Now |";
  std::string rule = "|---|---|";
  for (const auto& answer : answers) {
    table += ' ' + answer.first + " |";
    rule += "---|";
  }
  table += '\n' + rule + '\n';
  for (std::size_t f = 0; f < schema.size(); ++f) {
    std::string row = detail::text("| ", schema[f].name, " | ", schema[f].format(person[f]), " |");
    bool changed = false;
    for (const auto& [name, result] : answers) {
      const double value = result.plan ? after(person, *result.plan)[f] : person[f];
      changed = changed || value != person[f];
      row += value == person[f] ? " - |" : ' ' + schema[f].format(value) + " |";
    }
    if (changed) table += row + '\n';
  }
  std::printf("\nTable 1\n\n%s", table.c_str());
}

/// Amounts move in steps of 250, so that the exact method can enumerate a network's plans.
inline Rules coarsened(Rules rules) {
  for (auto& [name, feature] : rules.features) {
    if (feature.max > 1000) feature.step = 250;
  }
  return rules;
}

inline int credit(std::span<const std::string> arguments) {
  const Settings settings = read_settings(arguments);
  const auto data = data_file("data/credit/credit_processed.csv");
  if (!data) return skipped;
  const Task task = credit_task(*data, settings.seed);
  std::puts(
      "Table 9: test accuracy by L1 penalty\n\n| Classifier | 0 | 1e-5 | 1e-4 | 1e-3 | 1e-2 "
      "|\n|---|---|---|---|---|---|");
  const Problem softmax{as_linear(sweep_penalty("Softmax", task, {}, 1e-5)), task.rules};
  const NetworkModel network = sweep_penalty("MLP", task, {32, 32, 32}, 1e-4);
  const Problem mlp{network, task.rules};

  const Rows held_out = Rows{task.people}.subspan(settings.validation ? 18'000 : 24'000, 6'000);
  const ManifoldTable table = manifold_table(softmax, Rows{task.people}.first(18'000));
  const Autoencoder affine =
      timed("\nThe paper's HI-VAE", [&] { return train_as_published(table, settings.seed); });
  const Autoencoder vae =
      timed("The default VAE", [&] { return Autoencoder::train_vae(table.columns, table.rows); });

  const std::vector<double> person = those(mlp, those(softmax, held_out, false), false, 1).at(0);
  std::vector<std::pair<std::string, Result>> advice;
  for (const bool deep : {false, true}) {
    const Problem& problem = deep ? mlp : softmax;
    const std::string name = deep ? "MLP" : "Softmax";
    const People refused = those(problem, held_out, false, 100);
    std::printf(
        "\nTable %d: %s\n\n| Lambda | Answered | Mean latent distance | Mean L1 distance | Mean cost | "
        "Median changes, decoded | Rounded |\n|---|---|---|---|---|---|---|\n",
        deep ? 6 : 4, name.c_str());
    for (const double lambda : {1e-5, 1e-3, 0.1, 10.0}) sweep_lambda(problem, affine, refused, lambda);

    Report report{problem, refused, held_out, vae};
    const std::vector<std::pair<std::string, Answer>> methods{
        {name + ", exact", exact_answer(deep ? Problem{network, coarsened(task.rules)} : problem)},
        {name + ", published", Revise{problem, affine, {.published = true}}},
        {name + ", default", Revise{problem, vae}}};
    for (const auto& [method, answer] : methods) {
      report.add(method, answer);
      advice.emplace_back(method, answer(person));
    }
  }
  print_advice(softmax.schema(), person, advice);
  return 0;
}

}  // namespace study
