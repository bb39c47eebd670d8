// Plans for real people: the problems of Naggita et al. on NHANES and BRFSS, with named actions and feature
// by feature (their Appendix C.1), and flipsets for German credit. None of it is health or financial advice.
//
//   RECOURSE_DATA_DIR=DATA example_real_data [all|plans|levels] [PEOPLE]
//
// `levels` compares the two kinds of plan as the paper does. PEOPLE is how many of the refused in each table
// are taken: 200, or with 0 all.

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <map>
#include <string>

#include "real_data/german.hpp"
#include "real_data/levels.hpp"
#include "recourse/core/batch.hpp"
#include "recourse/io/advice.hpp"
#include "recourse/method/exact.hpp"

namespace {

using namespace recourse;
using namespace real_data;

class Study {
 public:
  explicit Study(std::size_t count) : count_{count} {}

  /// Prints a summary, and the first plan in full.
  void report(const std::string& title, const Problem& problem, const Rows& everyone, std::size_t top = 1) {
    const Rows refused = refused_by(problem, everyone, count_);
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

}  // namespace

int main(int argc, char** argv) try {
  const char* const root = std::getenv("RECOURSE_DATA_DIR");
  if (root == nullptr) {
    std::cout << "skipped: RECOURSE_DATA_DIR is not set\n";
    return 77;
  }
  const std::string part = argc > 1 ? argv[1] : "all";
  const double people = argc > 2 ? detail::to_number(argv[2]).value_or(-1) : 200;
  if ((part != "all" && part != "plans" && part != "levels") || !(people >= 0 && people < 1e9) || argc > 3)
    detail::fail("usage: example_real_data [all|plans|levels] [PEOPLE]");
  const auto count = static_cast<std::size_t>(people);
  Study study{count};
  for (const Setting& setting :
       {nutrition(root, Measure::bmi), nutrition(root, Measure::waist_to_hip), risk_factors(root)}) {
    if (part != "plans") compare_levels(setting, count);
    if (part == "levels") continue;
    for (const auto& [title, problem] : setting.high)
      study.report(setting.title + ", " + title, problem, setting.people);
    study.report(setting.title + ", " + setting.low.title, setting.low.problem, setting.people);
  }
  if (part == "levels") return 0;
  const Table german = german_credit(std::string{root} + "/data");
  study.report("German credit, flipsets", {german.model, german_rules(german.people)}, german.people, 3);
  return study.all_answered() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
