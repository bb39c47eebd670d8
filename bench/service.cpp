// What a service sees: the latency of one explainer that threads share, and how closely each method keeps a
// time limit. Times are by the wall clock, so run it on an idle machine.
//
//   RECOURSE_DATA_DIR=DATA bench_service [latency|limits]

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <exception>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "recourse/ilp/glpk.hpp"
#include "recourse/manifold/autoencoder.hpp"
#include "recourse/manifold/table.hpp"
#include "recourse/method/revise.hpp"
#include "recourse/recourse.hpp"
#include "support/cases.hpp"
#include "support/data.hpp"
#include "support/wide_problem.hpp"
#ifdef RECOURSE_HAS_HIGHS
#include "recourse/ilp/highs.hpp"
#endif

namespace {

using namespace recourse;
using Milliseconds = std::chrono::duration<double, std::milli>;
using support::People;

template <class T>
concept Method = std::is_invocable_r_v<Result, const T&, Values, const Request&>;

struct Task {
  Problem problem;
  People refused;
};

class Tasks {
 public:
  explicit Tasks(std::filesystem::path data) : data_{std::move(data)} {}

  [[nodiscard]] Task cover() const { return load(support::case_files(data_ / "cases/synthetic-100")); }

  /// By calories, whole numbers tie and the search is far longer.
  [[nodiscard]] Task foods(const std::string& name, bool by_calories = false) const {
    support::CaseFiles files = support::case_files(data_ / "cases" / name);
    if (by_calories) files.rules.catalog.cost = "DR1TKCAL";
    return load(files);
  }

  [[nodiscard]] Task credit(const std::string& model, double probability = 0.5) const {
    support::CaseFiles files = support::case_files(data_ / "cases/credit-xgboost", model);
    files.rules.rules.target.probability = probability;
    return load(files);
  }

 private:
  static Task load(const support::CaseFiles& files) {
    const support::LoadedCase loaded{files};
    return {loaded.problem, loaded.refused()};
  }

  std::filesystem::path data_;
};

/// Made up. Its plans have hundreds of actions, and none is proved within a limit.
Task long_checklist(int items) {
  detail::Random random{1};
  Task task{{support::wide::checklist(items), support::wide::covering_catalog(random, items),
             Rules{.defaults = {.type = Type::binary}}},
            People(100, std::vector<double>(static_cast<std::size_t>(items)))};
  for (std::vector<double>& person : task.refused)
    std::ranges::generate(person, [&] { return random.chance(0.1) ? 1.0 : 0.0; });
  return task;
}

template <Method Explain>
std::pair<double, Result> timed(const Explain& explain, Values person, const Request& request) {
  const auto start = std::chrono::steady_clock::now();
  Result result = explain(person, request);
  return {Milliseconds{std::chrono::steady_clock::now() - start}.count(), std::move(result)};
}

template <Method Explain>
void latency(const char* name, const Explain& explain, People people, std::size_t count) {
  people.resize(std::min(people.size(), count));
  const std::size_t cores = std::max(1U, std::thread::hardware_concurrency());
  for (const std::size_t threads : {std::size_t{1}, cores, 8 * cores}) {
    std::vector<double> times(people.size());
    const auto start = std::chrono::steady_clock::now();
    detail::for_each_index(people.size(), {.threads = threads},
                           [&](std::size_t p) { times[p] = timed(explain, people[p], {}).first; });
    const Milliseconds whole = std::chrono::steady_clock::now() - start;
    std::ranges::sort(times);
    std::printf("%-24s %5zu people, %2zu threads: %8.0f a second; ms: median %.4f, 99%% %.4f, worst %.3f\n",
                name, people.size(), threads, 1e3 * static_cast<double>(people.size()) / whole.count(),
                times[times.size() / 2], times[times.size() * 99 / 100], times.back());
  }
}

/// The allowance is 10% of the limit, or 2 ms, and so is tightest at 20 ms.
template <Method Explain>
void limits(const char* name, const Explain& explain, const People& people) {
  std::printf("%-24s", name);
  for (const auto& [limit, count] : {std::pair{1.0, 100U}, {10.0, 40U}, {20.0, 40U}, {100.0, 10U}}) {
    double worst = 0;
    std::size_t stopped = 0;
    std::size_t plans = 0;
    for (std::size_t p = 0; p < count; ++p) {
      const auto [time, result] = timed(explain, people.at(p), {.time_limit = Milliseconds{limit}});
      worst = std::max(worst, time - limit);
      stopped += result.message.find("time limit") != std::string::npos ? 1U : 0U;
      plans += result.plan ? 1U : 0U;
    }
    std::printf(" | %3.0f ms: %3zu of %3u stopped, %3zu plans, %6.2f over%s", limit, stopped, count, plans,
                worst, worst > std::max(2.0, limit / 10) ? " MISS" : "");
  }
  std::printf("\n");
  std::fflush(stdout);
}

Revise revise(const Task& task) {
  const auto [columns, rows] = manifold_table(task.problem, task.refused);
  AutoencoderOptions options;
  options.training.epochs = 20;
  return {task.problem, Autoencoder::train_vae(columns, rows, options)};
}

void all_latencies(const Tasks& tasks) {
  const auto exact = [](const char* name, const Task& task, std::size_t count) {
    latency(name, Exact{task.problem}, task.refused, count);
  };
  exact("checklist", tasks.cover(), 50'000);
  exact("foods", tasks.foods("foods-price"), 8000);
  exact("foods, bounded", tasks.foods("foods-bounded"), 2000);
  exact("logistic", tasks.credit("logistic.coefficients.csv"), 2500);
  exact("100 trees", tasks.credit("xgb_100_d4.json"), 2500);
  exact("300 trees", tasks.credit("xgb_300_d6.json"), 2500);
  const Task network = tasks.credit("torch_mlp.onnx");
  latency("network, GLPK", Exact{network.problem, ilp::Glpk{}}, network.refused, 1000);
  latency("network, search", Search{network.problem}, network.refused, 300);
  latency("network, REVISE", revise(network), network.refused, 300);
}

void all_limits(const Tasks& tasks) {
  const Task trees = tasks.credit("xgb_300_d6.json", 0.95);
  const Task network = tasks.credit("torch_mlp.onnx", 0.9);
  for (const auto& [name, task] : {std::pair<std::string, Task>{"checklist", tasks.cover()},
                                   {"foods", tasks.foods("foods-bounded", true)},
                                   {"trees", trees},
                                   {"network", network}}) {
    limits((name + ", native").c_str(), Exact{task.problem}, task.refused);
    limits((name + ", search").c_str(), Search{task.problem, {.questions = 1'000'000}}, task.refused);
    limits((name + ", GLPK").c_str(), Exact{task.problem, ilp::Glpk{}}, task.refused);
#ifdef RECOURSE_HAS_HIGHS
    limits((name + ", HiGHS").c_str(), Exact{task.problem, ilp::Highs{}}, task.refused);
    limits((name + ", then HiGHS").c_str(), Exact{task.problem, Fallback{ilp::Highs{}}}, task.refused);
#endif
  }
  limits("network, REVISE", revise(network), network.refused);
  const Task wide = long_checklist(3000);
  limits("3,000 items, native", Exact{wide.problem}, wide.refused);
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string part = argc > 1 ? argv[1] : "";
  if (argc > 2 || (!part.empty() && part != "latency" && part != "limits"))
    detail::fail("usage: bench_service [latency|limits]");
  const auto models = support::data_path("models");
  if (!models) return 0;
  const Tasks tasks{models->parent_path()};
  if (part != "limits") all_latencies(tasks);
  if (part != "latency") all_limits(tasks);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
