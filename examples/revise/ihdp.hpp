#pragma once

// The CEVAE's estimates where every person's effect is known: Hill's simulated outcomes on the IHDP
// covariates. With `validation` it only compares the sizes of the networks, on the first replication.

#include <array>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <span>
#include <string>
#include <vector>

#include "twins.hpp"

namespace study {

/// A row is the treatment, the outcome, the other outcome, the two mean outcomes, then 25 covariates.
inline People read_ihdp(const std::string& path) {
  std::ifstream in{path};
  io::Cells cells;
  People rows;
  for (std::string line; std::getline(in, line);) {
    if (!cells.parse(line, ',') || cells.size() != 30)
      detail::fail(path, ", row ", rows.size(), ": it must have 30 cells");
    std::vector<double>& row = rows.emplace_back();
    for (std::size_t c = 0; c < cells.size(); ++c)
      row.push_back(detail::to_number(cells[c]).value_or(missing));
    row[5 + 13] -= 1;  // the one binary that is coded 1 and 2
  }
  return rows;
}

inline Observations ihdp_observations(Rows rows) {
  Observations data{nn::Matrix(rows.size(), 25)};
  float* out = data.rows.data();
  for (const std::vector<double>& row : rows) {
    data.treatments.push_back(row[0] == 1 ? 1 : 0);
    data.outcomes.push_back(row[1]);
    for (const double value : std::span{row}.subspan(5)) *out++ = static_cast<float>(value);
  }
  return data;
}

/// One estimate's errors over the replications: the absolute error of the average effect, and the root mean
/// squared error of each person's.
struct EffectErrors {
  const char* name = "";
  std::vector<double> average = {};
  std::vector<double> personal = {};
  std::vector<double> covered = {};  ///< 1 where the 95% interval holds the true effect.

  void add(Rows rows, std::vector<double> effects) {
    for (std::size_t i = 0; i < rows.size(); ++i) effects[i] -= rows[i][4] - rows[i][3];
    average.push_back(std::abs(mean_of(effects)));
    for (double& error : effects) error *= error;
    personal.push_back(std::sqrt(mean_of(effects)));
  }

  void add(Rows rows, const EffectEstimate& estimate) {
    double truth = 0;
    for (const std::vector<double>& row : rows) truth += (row[4] - row[3]) / static_cast<double>(rows.size());
    average.push_back(std::abs(estimate.effect - truth));
    covered.push_back(estimate.interval().contains(truth) ? 1 : 0);
  }

  void print(const char* people) const {
    std::printf("| %s | %s | %.3f (%.3f) | ", people, name, mean_of(average), median_of(average));
    if (!covered.empty()) std::printf("%.0f%% ", 100 * mean_of(covered));
    std::printf("| ");
    if (!personal.empty()) std::printf("%.2f (%.2f) ", mean_of(personal), median_of(personal));
    std::puts("|");
  }
};

inline int ihdp(std::span<const std::string> arguments) {
  const Settings settings = read_settings(arguments);
  std::vector<ManifoldColumn> columns;
  for (int c = 1; c <= 25; ++c)
    columns.push_back({detail::text('x', c), c <= 6 ? Likelihood::real : Likelihood::binary});
  CevaeOptions options{.outcome = Likelihood::real};
  options.training.seed = settings.seed;
  std::array<std::vector<EffectErrors>, 2> errors{
      {{{"Naive"}, {"CEVAE alone"}, {"Doubly robust, in sample"}, {"Doubly robust, cross-fitted"}},
       {{"Naive"}, {"CEVAE alone"}, {"Doubly robust"}}}};
  for (int replication = 1; replication <= 10; ++replication) {
    const auto path = data_file(detail::text("data/ihdp/ihdp_npci_", replication, ".csv"));
    if (!path) return skipped;
    People rows = read_ihdp(*path);
    detail::Random{settings.seed + static_cast<std::uint64_t>(replication)}.shuffle(rows);
    const std::array parts{Rows{rows}.first(rows.size() * 9 / 10), Rows{rows}.subspan(rows.size() * 9 / 10)};
    const Observations data = ihdp_observations(parts[0]);
    if (settings.validation) {
      compare_sizes(columns, data, options);
      return 0;
    }
    const Cevae cevae = Cevae::train(columns, data, options);
    for (std::size_t p = 0; p < 2; ++p) {
      const Observations own = ihdp_observations(parts[p]);
      errors[p][0].add(parts[p], std::vector<double>(parts[p].size(), naive_effect(data)));
      errors[p][1].add(parts[p], cevae.effects(own.rows));
      errors[p][2].add(parts[p], cevae.estimate_effect(own));
    }
    errors[0][3].add(parts[0], Cevae::cross_fit_effect(columns, data, options));
  }
  std::puts(
      "Mean errors over 10 replications, with the medians\n\n"
      "| People | Estimate | Average effect | Covered | Personal effects |\n|---|---|---|---|---|");
  for (std::size_t p = 0; p < 2; ++p) {
    for (const EffectErrors& each : errors[p]) each.print(p == 0 ? "Training" : "Test");
  }
  return 0;
}

}  // namespace study
