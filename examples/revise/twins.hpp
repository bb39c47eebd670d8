#pragma once

// Section 4.2 of the paper: the average effect, and Tables 2 and 3. With `validation` it only compares the
// sizes of the networks, by their held-out objective.

#include <algorithm>
#include <array>
#include <cstdio>
#include <map>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "recourse/method/causal.hpp"
#include "report.hpp"
#include "twins_data.hpp"

namespace study {

/// By test pair, the final values of those who got a valid plan.
using Ends = std::map<std::size_t, std::vector<double>>;

inline void compare_sizes(const std::vector<ManifoldColumn>& columns, const Observations& data,
                          CevaeOptions options) {
  std::puts("| Latent | Hidden | L2 | Validation loss | Seconds |\n|---|---|---|---|---|");
  struct Size {
    nn::Index latent;
    std::vector<nn::Index> hidden;
    double l2;
  };
  for (const Size& size : {Size{20, {64, 64}, 1e-4}, Size{20, {64, 64}, 1e-3}, Size{20, {64}, 1e-4},
                           Size{20, {64}, 1e-3}, Size{8, {64, 64}, 1e-3}}) {
    options.latent = size.latent;
    options.hidden = size.hidden;
    options.training.penalty.l2 = size.l2;
    const double start = cpu_seconds();
    const double loss = Cevae::train(columns, data, options).validation_loss();
    std::printf("| %td | %zu x 64 | %g | %.3f | %.1f |\n", size.latent, size.hidden.size(), size.l2, loss,
                cpu_seconds() - start);
  }
}

/// The test twins who died under one treatment, and whom one model does not expect to survive under it.
class TwinsAtRisk {
 public:
  TwinsAtRisk(const Twins& twins, const Cevae& cevae, int treatment)
      : cevae_{cevae}, treatment_{treatment}, search_{causal_recourse(cevae, treatment, twins.rules())} {
    const std::size_t first = twins.training_pairs();
    const Observations test = twins.observe(std::vector<int>(twins.pairs.size() - first, treatment), first);
    const std::vector<double> risks = cevae.expected_outcomes(test.rows, treatment);
    for (std::size_t i = 0; i < risks.size(); ++i) {
      if (test.outcomes[i] == 1 && risks[i] >= 0.5) pairs_.push_back(i);
    }
    data_ = {test.rows(pairs_, Eigen::indexing::all), std::vector<int>(pairs_.size(), treatment),
             std::vector<double>(pairs_.size(), 1)};
    for (nn::Index i = 0; i < data_.rows.rows(); ++i)
      people_.push_back(person(detail::row_of(data_.rows, i)));
  }

  /// Eq. 3 from the encoding of what was observed. Each end is rounded, and what may not change is put back.
  [[nodiscard]] Ends published(const char* name) const {
    const double start = cpu_seconds();
    const LatentCode code = cevae_.encode(data_);
    const Descent end = descend_causal(cevae_, code, data_.rows, {.treatment = treatment_, .good_class = 0});
    Ends ends;
    for (std::size_t i = 0; i < people_.size(); ++i) {
      if (end.crossed[i])
        ends[i] = rounded(people_[i], detail::row_of(end.decoded, static_cast<nn::Index>(i)));
    }
    return report(name, "Eq. 3", ends, end.latent - code.latent, cpu_seconds() - start);
  }

  [[nodiscard]] Ends checked(const char* name) const {
    const double start = cpu_seconds();
    const std::vector<Result> results = search_.batch(people_, {}, {.threads = 1});
    const double seconds = cpu_seconds() - start;
    Ends ends;
    nn::Matrix moved = data_.rows;
    for (std::size_t i = 0; i < people_.size(); ++i) {
      if (!results[i].plan) continue;
      ends[i] = after(people_[i], *results[i].plan);
      std::ranges::copy(row(ends[i]), detail::row_of(moved, static_cast<nn::Index>(i)).begin());
    }
    return report(name, "default", ends, cevae_.encode(moved).latent - cevae_.encode(data_.rows).latent,
                  seconds);
  }

  /// What a plan changes for one test pair, by feature.
  void print_changes(const char* name, std::size_t pair, const Ends& ends) const {
    const std::vector<double>& before =
        people_[static_cast<std::size_t>(std::ranges::find(pairs_, pair) - pairs_.begin())];
    const Verdict verdict = check_final(search_.problem(), before, ends.at(pair));
    std::printf("%s: survival %.3f to %.3f;", name, verdict.probability_before, verdict.plan.probability);
    for (const Change& change : verdict.plan.changes) {
      std::printf(" %s %g to %g;", schema()[change.feature].name.c_str(), change.from, change.to);
    }
    std::puts("");
  }

 private:
  [[nodiscard]] const Schema& schema() const { return search_.problem().schema(); }

  /// A row holds a level's place, and a person the number that it stands for.
  [[nodiscard]] std::vector<double> person(std::span<const float> places) const {
    std::vector<double> values(places.begin(), places.end());
    for (std::size_t f = 0; f < values.size(); ++f) {
      if (schema()[f].has_levels() && !is_missing(values[f]))
        values[f] = schema()[f].numbers[static_cast<std::size_t>(values[f])];
    }
    return values;
  }

  [[nodiscard]] std::vector<float> row(Values values) const {
    std::vector<float> places;
    places.reserve(values.size());
    for (std::size_t f = 0; f < values.size(); ++f) {
      places.push_back(static_cast<float>(detail::spec_of(search_.problem()).coordinate(f, values[f])));
    }
    return places;
  }

  [[nodiscard]] std::vector<double> rounded(std::vector<double> values,
                                            std::span<const float> decoded) const {
    for (std::size_t f = 0; f < values.size(); ++f) {
      const ManifoldColumn& column = cevae_.columns()[f];
      const auto own = decoded.first(column.width());
      decoded = decoded.subspan(column.width());
      if (is_missing(values[f]) || !detail::is_mutable(detail::spec_of(search_.problem()), f)) continue;
      const auto likeliest = static_cast<std::size_t>(std::ranges::max_element(own) - own.begin());
      const double least = column.likelihood == Likelihood::count ? 1 : 0;
      values[f] = column.levels.empty() ? std::max<double>(least, std::round(own[0]))
                                        : schema()[f].numbers[likeliest];
    }
    return values;
  }

  /// Prints a row of Table 2, and keeps the ends that pass the checker.
  [[nodiscard]] Ends report(const char* name, const char* method, const Ends& ends,
                            const nn::Matrix& latent_moves, double seconds) const {
    Ends valid;
    std::vector<double> changes;
    std::vector<double> costs;
    std::vector<double> moves;
    for (const auto& [i, end] : ends) {
      const Verdict verdict = check_final(search_.problem(), people_[i], end);
      if (verdict.valid) valid[pairs_[i]] = end;
      changes.push_back(static_cast<double>(verdict.plan.changes.size()));
      costs.push_back(verdict.plan.cost);
      moves.push_back(latent_moves.row(static_cast<nn::Index>(i)).norm());
    }
    std::printf("| %s | do(%d) | %s | %zu | %zu | %zu | %g | %.2f | %.2f | %.1f |\n", name, treatment_,
                method, people_.size(), ends.size(), valid.size(), median_of(changes), mean_of(costs),
                mean_of(moves), 1000 * seconds / static_cast<double>(people_.size()));
    std::fflush(stdout);
    return valid;
  }

  Cevae cevae_;
  int treatment_;
  Revise search_;
  std::vector<std::size_t> pairs_;
  Observations data_;
  People people_;
};

inline Observations training_twins(const Twins& twins, std::vector<int> treatments) {
  treatments.resize(twins.training_pairs());
  return twins.observe(treatments);
}

inline Cevae fit_twins(const Twins& twins, bool confounded, std::uint64_t seed) {
  const std::vector<int> treatments = twins.assign(confounded, seed);
  const Observations data = training_twins(twins, treatments);
  CevaeOptions options;
  options.training.seed = seed;
  return Cevae::train(twins.columns, data, options);
}

/// `models` are the randomised one and the confounded one.
inline void print_recourse(const Twins& data, const std::vector<Cevae>& models) {
  const std::array names{"randomised", "confounded"};
  std::puts(
      "\nTable 2\n\n| Assignment | Under | Search | Twins | Answered | Valid | Median changes | Mean cost | "
      "Mean move of z | ms |\n"
      "|---|---|---|---|---|---|---|---|---|---|");
  std::vector<TwinsAtRisk> treated;
  std::vector<Ends> plans;
  for (std::size_t m = 0; m < 2; ++m) {
    for (const int treatment : {0, 1}) {
      const TwinsAtRisk group{data, models[m], treatment};
      std::ignore = group.published(names[m]);
      const Ends ends = group.checked(names[m]);
      if (treatment == 0) continue;
      treated.push_back(group);
      plans.push_back(ends);
    }
  }
  std::puts("\nTable 3: the first test twins with a plan from both models, under do(1)\n");
  int shown = 0;
  for (const auto& [pair, end] : plans[0]) {
    if (!plans[1].contains(pair) || ++shown > 3) continue;
    for (std::size_t m = 0; m < 2; ++m) treated[m].print_changes(names[m], pair, plans[m]);
  }
}

inline int twins(std::span<const std::string> arguments) {
  const Settings settings = read_settings(arguments);
  const auto path = data_file("data/twins/twins.csv");
  if (!path) return skipped;
  const Twins data{Sheet{*path, "gestat10"}, settings.seed};
  if (settings.validation) {
    compare_sizes(data.columns, training_twins(data, data.assign(true, settings.seed)), {});
    return 0;
  }
  print_recourse(data, {fit_twins(data, false, settings.seed), fit_twins(data, true, settings.seed)});
  return 0;
}

}  // namespace study
