#pragma once

// The twins under 2 kg, of whom one in each pair is hidden. The treatment is being the heavier, and the
// outcome is death in the first year.

#include <algorithm>
#include <array>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "recourse/manifold/cevae.hpp"
#include "tables.hpp"

namespace study {

class Twins {
 public:
  /// Gestation drives both the outcome and, when confounded, the treatment. Models see only three one-hot
  /// copies of it, in which each bit is flipped with this chance.
  static constexpr double proxy_noise = 0.1;
  static constexpr int proxies = 30;

  struct Pair {
    std::array<std::vector<float>, 2>
        rows;  ///< The lighter twin's, then the heavier's. Only birth order differs.
    std::array<double, 2> died = {};
    double gestation = 0;  ///< From 1 to 10.
  };

  std::vector<ManifoldColumn> columns;
  std::vector<Pair> pairs;  ///< Shuffled: four fifths for training, then the test pairs.

  Twins(const Sheet& sheet, std::uint64_t seed) {
    const std::set<std::string> dropped{"brstate",  "brstate_reg", "data_year", "stoccfipb", "stoccfipb_reg",
                                        "birattnd", "mplbir",      "mrace",     "frace",     "orfath",
                                        "ormoth",   "pre4000",     "preterm",   "gestat10",  "infant_id",
                                        "wt",       "treatment",   "outcome"};
    pairs.resize(sheet.rows.size() / 2);
    for (const std::string& name : sheet.names) {
      if (!dropped.contains(name)) add_column(name, numbers(sheet, name));
    }
    const std::vector<double> died = numbers(sheet, "outcome");
    const std::vector<double> gestation = numbers(sheet, "gestat10");
    detail::Random random{seed};
    for (int k = 0; k < proxies; ++k) columns.push_back({detail::text("proxy", k), Likelihood::binary});
    for (std::size_t i = 0; i < pairs.size(); ++i) {
      pairs[i].died = {died[2 * i], died[2 * i + 1]};
      pairs[i].gestation = gestation[2 * i];
      for (int k = 0; k < proxies; ++k) {
        const bool bit = (pairs[i].gestation == k % 10 + 1) != random.chance(proxy_noise);
        for (std::vector<float>& row : pairs[i].rows) row.push_back(bit ? 1 : 0);
      }
    }
    random.shuffle(pairs);
  }

  [[nodiscard]] std::size_t training_pairs() const { return pairs.size() * 4 / 5; }

  /// One twin of each of the first pairs.
  [[nodiscard]] Observations observe(const std::vector<int>& treatments, std::size_t first = 0) const {
    Observations data{nn::Matrix(treatments.size(), columns.size()), treatments};
    for (std::size_t i = 0; i < treatments.size(); ++i) {
      const auto twin = static_cast<std::size_t>(treatments[i]);
      std::ranges::copy(pairs[first + i].rows[twin], data.rows.data() + i * columns.size());
      data.outcomes.push_back(pairs[first + i].died[twin]);
    }
    return data;
  }

  /// Which twin of each pair is seen: by a coin, or the heavier more often after a longer gestation.
  [[nodiscard]] std::vector<int> assign(bool confounded, std::uint64_t seed) const {
    detail::Random random{seed + 1000};
    std::vector<int> treatments;
    treatments.reserve(pairs.size());
    for (const Pair& pair : pairs) {
      treatments.push_back(
          random.chance(confounded ? detail::sigmoid(5 * (pair.gestation / 10 - 0.1)) : 0.5) ? 1 : 0);
    }
    return treatments;
  }

  /// Every change costs 1 a step, and the goal is survival. Beside the two conditioned columns, the rules
  /// hold what would make no sense even as a demonstration.
  [[nodiscard]] Rules rules() const {
    Rules all{.target = {.good_class = 0}, .defaults = {.unit_cost = 1}};
    for (const ManifoldColumn& column : columns) {
      const std::string& name = column.name;
      if (name.starts_with("proxy") || name == "crace" || name == "mplbir_reg" || name == "bord") {
        all.features[name].direction = Direction::none;
      }
    }
    all.features["dlivord_min"] = {.min = 1, .max = 15};  // the ranges in the data
    all.features["dtotord_min"] = {.min = 1, .max = 17};
    return all;
  }

 private:
  static std::vector<double> numbers(const Sheet& sheet, const std::string& name) {
    const std::size_t c = sheet.column(name);
    std::vector<double> values;
    values.reserve(sheet.rows.size());
    for (const auto& row : sheet.rows) values.push_back(detail::to_number(row[c]).value_or(missing));
    return values;
  }

  void add_column(const std::string& name, const std::vector<double>& values) {
    std::set<double> seen;
    for (const double value : values) {
      if (!is_missing(value)) seen.insert(value);
    }
    ManifoldColumn column{
        .name = name, .likelihood = Likelihood::category, .conditioned = name == "csex" || name == "birmon"};
    if (seen == std::set{0.0, 1.0}) column.likelihood = Likelihood::binary;
    if (name.ends_with("ord_min")) column.likelihood = Likelihood::count;
    const bool levelled = column.likelihood == Likelihood::category;
    for (const double level : levelled ? seen : std::set<double>{})
      column.levels.push_back(detail::text(level));
    for (std::size_t i = 0; i < 2 * pairs.size(); ++i) {
      const bool placed = levelled && !is_missing(values[i]);
      const double value =
          placed ? static_cast<double>(std::distance(seen.begin(), seen.find(values[i]))) : values[i];
      pairs[i / 2].rows[i % 2].push_back(static_cast<float>(value));
    }
    columns.push_back(column);
  }
};

/// The mean outcome of the treated less that of the others.
inline double naive_effect(const Observations& data) {
  std::array<double, 2> sums{};
  std::array<double, 2> counts{};
  for (std::size_t i = 0; i < data.outcomes.size(); ++i) {
    sums.at(static_cast<std::size_t>(data.treatments[i])) += data.outcomes[i];
    counts.at(static_cast<std::size_t>(data.treatments[i])) += 1;
  }
  return sums[1] / counts[1] - sums[0] / counts[0];
}

}  // namespace study
