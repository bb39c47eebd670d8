#pragma once

// One table row for each method, on the same refused people.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <functional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "exact.hpp"
#include "recourse/core/check.hpp"
#include "recourse/manifold/autoencoder.hpp"
#include "recourse/manifold/plausibility.hpp"
#include "recourse/method/revise.hpp"
#include "tables.hpp"

namespace study {

using Answer = std::function<Result(Values)>;
using Rows = std::span<const std::vector<double>>;

inline double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

inline double median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? missing : detail::median(values);
}

inline double mean_of(const std::vector<double>& values) {
  double sum = 0;
  for (const double value : values) sum += value;
  return values.empty() ? missing : sum / static_cast<double>(values.size());
}

/// The first `count` of these people whom the model approves, or refuses.
inline People those(const Problem& problem, Rows people, bool approved,
                    std::size_t count = detail::no_limit) {
  People chosen;
  for (const std::vector<double>& person : people) {
    if (chosen.size() < count && (problem.probability(person) > 0.5) == approved) chosen.push_back(person);
  }
  return chosen;
}

inline Autoencoder timed(const char* name, const std::function<Autoencoder()>& train) {
  const double start = cpu_seconds();
  Autoencoder manifold = train();
  std::printf("%s trained in %.1f s\n", name, cpu_seconds() - start);
  return manifold;
}

/// Distances to some people, which no search here uses. A difference of category counts as 1.
class Neighbours {
 public:
  Neighbours(const Schema& schema, People people) : people_{std::move(people)} {
    for (std::size_t f = 0; f < schema.size(); ++f) {
      std::vector<double> values;
      for (const std::vector<double>& person : people_) {
        if (!is_missing(person[f])) values.push_back(person[f]);
      }
      ranges_.push_back(schema[f].type == Type::category || values.empty()
                            ? 0
                            : std::ranges::max(values) - std::ranges::min(values));
      const double mean = mean_of(values);
      for (double& value : values) value = std::pow(value - mean, 2);
      deviations_.push_back(schema[f].type == Type::category ? 0 : std::sqrt(mean_of(values)));
    }
  }

  /// To the nearest, as a sum of differences over ranges.
  [[nodiscard]] double by_range(Values person) const {
    double least = infinity;
    for (const std::vector<double>& other : people_) {
      double sum = 0;
      for (std::size_t f = 0; f < other.size(); ++f) {
        const double gap = std::abs(person[f] - other[f]);
        if (gap > 0) sum += ranges_[f] > 0 ? gap / ranges_[f] : 1;
      }
      least = std::min(least, sum);
    }
    return least;
  }

  /// The Euclidean mean to the five nearest, in standard deviations.
  double operator()(Values person) const {
    std::vector<double> distances;
    for (const std::vector<double>& other : people_) {
      double squares = 0;
      for (std::size_t f = 0; f < other.size(); ++f) {
        const double gap = person[f] - other[f];
        if (gap != 0 && !is_missing(gap))
          squares += deviations_[f] > 0 ? std::pow(gap / deviations_[f], 2) : 1;
      }
      distances.push_back(std::sqrt(squares));
    }
    const std::ptrdiff_t count = std::min<std::ptrdiff_t>(5, std::ssize(distances));
    std::ranges::partial_sort(distances, distances.begin() + count);
    return mean_of({distances.begin(), distances.begin() + count});
  }

 private:
  People people_;
  std::vector<double> deviations_;
  std::vector<double> ranges_;
};

/// Three rules that hold for all 30,000 people of the credit data.
inline bool keeps_credit_rules(const Schema& schema, Values x) {
  const auto value = [&](const char* name) { return x[schema.index(name)]; };
  return value("MostRecentBillAmount") <= value("MaxBillAmountOverLast6Months") &&
         value("MostRecentPaymentAmount") <= value("MaxPaymentAmountOverLast6Months") &&
         value("MonthsWithLowSpendingOverLast6Months") + value("MonthsWithHighSpendingOverLast6Months") <= 6;
}

inline std::vector<double> after(std::vector<double> person, const Plan& plan) {
  for (const Change& change : plan.changes) person[change.feature] = change.to;
  return person;
}

class Report {
 public:
  /// `held_out` are people whom no manifold was trained on.
  Report(Problem problem, People refused, Rows held_out, const Autoencoder& judge)
      : problem_{std::move(problem)},
        refused_{std::move(refused)},
        plausibility_{problem_, judge},
        neighbours_{problem_.schema(), those(problem_, held_out, true)} {
    std::printf(
        "\n%zu refused people; medians, but for the shares and the mean CPU time\n\n"
        "| Method | Answered | Valid | Cost | Over the first row's (mean, total) | Changes | Plausibility | "
        "To "
        "neighbours "
        "| Nearer than the first row | By range | Keep the data rules | ms |\n"
        "|---|---|---|---|---|---|---|---|---|---|---|---|\n",
        refused_.size());
  }

  [[nodiscard]] const People& refused() const { return refused_; }

  /// The first method is the one that the others are compared with. Each plan is checked afresh from its
  /// changes.
  std::vector<Result> add(const std::string& name, const Answer& answer) {
    std::vector<Result> results;
    const double start = cpu_seconds();
    for (const std::vector<double>& person : refused_) results.push_back(answer(person));
    const double each = 1000 * (cpu_seconds() - start) / static_cast<double>(refused_.size());
    Figures figures;
    for (std::size_t i = 0; i < results.size(); ++i) measure(i, results[i].plan, figures);
    std::printf("| %s | %zu | %zu | %.3f | %.2f (%.2f, %.2f) | %g | %.1f | %.2f | %.0f%% | %.3f | ",
                name.c_str(), figures.costs.size(), figures.valid, median_of(figures.costs),
                median_of(figures.ratios), mean_of(figures.ratios), figures.total / figures.first_total,
                median_of(figures.changes), median_of(figures.densities), median_of(figures.distances),
                100 * mean_of(figures.nearer), median_of(figures.by_range));
    if (!figures.kept.empty()) std::printf("%.0f%% ", 100 * mean_of(figures.kept));
    std::printf("| %.2f |\n", each);
    std::fflush(stdout);
    return results;
  }

 private:
  struct Figures {
    std::size_t valid = 0;
    double total = 0;        ///< The cost of those whom the first method answers too,
    double first_total = 0;  ///< and theirs by that method.
    std::vector<double> costs, ratios, changes, densities, distances, nearer, by_range, kept;
  };

  void measure(std::size_t i, const std::optional<Plan>& plan, Figures& figures) {
    if (first_.size() == i)
      first_.emplace_back(plan ? plan->cost : missing,
                          plan ? neighbours_(after(refused_[i], *plan)) : missing);
    if (!plan) return;
    const std::vector<double> end = after(refused_[i], *plan);
    const Verdict verdict = check_final(problem_, refused_[i], end);
    figures.valid += verdict.valid ? 1 : 0;
    figures.costs.push_back(verdict.plan.cost);
    figures.changes.push_back(static_cast<double>(plan->changes.size()));
    figures.densities.push_back(plausibility_(end));
    figures.distances.push_back(neighbours_(end));
    figures.by_range.push_back(neighbours_.by_range(end));
    if (problem_.schema().find("MostRecentBillAmount"))
      figures.kept.push_back(keeps_credit_rules(problem_.schema(), end) ? 1 : 0);
    if (is_missing(first_[i].first)) return;
    figures.ratios.push_back(verdict.plan.cost / first_[i].first);
    figures.total += verdict.plan.cost;
    figures.first_total += first_[i].first;
    figures.nearer.push_back(figures.distances.back() < first_[i].second ? 1 : 0);
  }

  Problem problem_;
  People refused_;
  Plausibility plausibility_;
  Neighbours neighbours_;
  std::vector<std::pair<double, double>> first_;  ///< Each person's cost and distance by the first method.
};

}  // namespace study
