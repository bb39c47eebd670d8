// Reproduces the tables of Naggita et al., "Learning actionable counterfactual explanations in large state
// spaces". docs/results/learning.md has the results, and says where the set-up differs.
//
//   example_learned_tables [1|2|3|4|5|6|hamming|noise|curves] [only=TEXT] [method=NAME] [seed=N]
//                          [work=FLOPS] [network=dense|plain|paper] [records=FILE]

#include <sys/resource.h>

#include <cstdio>
#include <ctime>
#include <fstream>
#include <iostream>
#include <map>
#include <string>

#include "learned_tables/cells.hpp"
#include "learned_tables/record.hpp"
#include "learned_tables/worlds.hpp"
#include "recourse/learned/learn.hpp"

namespace {

using namespace recourse;
using tables::Cell;
using tables::World;

struct Settings {
  std::string table = "tiny";
  std::string only;    ///< Runs the cells whose names start with this.
  std::string method;  ///< Runs this one alone.
  std::uint64_t seed = 1;
  std::optional<double> work;
  /// "dense" leaves out the cover network, "plain" also keeps to the paper's inputs and loss, and "paper"
  /// also takes its sizes.
  std::string network;
  std::string records;  ///< A file that gains a line for each run.
};

Settings read_settings(std::span<char*> arguments) {
  Settings settings;
  for (const std::string argument : arguments) {
    const std::string key = argument.substr(0, argument.find('='));
    const std::string value = argument.substr(std::min(argument.size(), key.size() + 1));
    const double number = detail::to_number(value).value_or(-1);
    if (key == argument) {
      settings.table = argument;
    } else if (key == "only") {
      settings.only = value;
    } else if (key == "method") {
      settings.method = value;
    } else if (key == "seed" && number >= 0 && number < 1e15) {
      settings.seed = static_cast<std::uint64_t>(number);
    } else if (key == "work" && number > 0) {
      settings.work = number;
    } else if (key == "network" && (value == "dense" || value == "plain" || value == "paper")) {
      settings.network = value;
    } else if (key == "records") {
      settings.records = value;
    } else {
      detail::fail(
          "cannot use '", argument,
          "'; the settings are only=, method=, seed=, work=, records= and network=dense, plain or paper");
    }
  }
  return settings;
}

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

void print_sizes(const History& history) {
  std::map<std::size_t, std::size_t> people;
  for (const std::string& plan : history.plans) ++people[parse_plan(plan).size()];
  std::printf("  %zu people, %zu plans; by actions:", history.size(),
              detail::learned::TrainingSet{history}.plans());
  for (const auto& [size, count] : people) std::printf(" %zu: %zu", size, count);
  std::printf("\n");
}

LearnOptions options_for(const Cell& cell, LearnMethod method, const Settings& settings) {
  LearnOptions options{.method = method, .augmentation = cell.augmentation};
  if (settings.network == "paper") options.network = LearnNetworkOptions::paper(cell.kind);
  if (settings.network == "plain")
    options.network = {
        .line_inputs = false, .cross_entropy_weight = 1, .absolute_weight = 0.05, .plan_weight = 0};
  options.network.cover = settings.network.empty();
  options.network.work = settings.work.value_or(options.network.work);
  if (cell.epochs) options.network.epochs = cell.epochs;
  return options;
}

long most_megabytes() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss / 1024;
}

void run(const Cell& cell, const World& world, const Settings& settings) {
  History history = keep_frequent(world.history, cell.over);
  history.kind = cell.kind;
  std::printf("%s (paper: %s)\n", cell.name().c_str(), cell.paper.c_str());
  print_sizes(history);
  if (cell.kind == PlanKind::id && cell.augmentation.copies == 0) history.actions.clear();
  auto [training, test] = split_history(history, 0.2, settings.seed);
  if (cell.people > 0) training = detail::learned::select_rows(training, detail::first_numbers(cell.people));
  synthetic::corrupt(training, cell.noise, settings.seed);
  for (const LearnMethod method : cell.methods) {
    if (!settings.method.empty() && settings.method != to_string(method)) continue;
    const double start = cpu_seconds();
    const Generator generator = learn(training, options_for(cell, method, settings));
    const double seconds = cpu_seconds() - start;
    const tables::Record record = tables::judge(generator, world, test);
    const std::string name{method == LearnMethod::network && !settings.network.empty() ? settings.network
                                                                                       : to_string(method)};
    std::printf("  %s, in %.0f s: ", name.c_str(), seconds);
    tables::print(generator, record.scores);
    if (settings.records.empty()) continue;
    std::ofstream out{settings.records, std::ios::app};
    out << detail::text(R"({"table":")", settings.table, R"(","cell":")", cell.name(), R"(","paper":")",
                        cell.paper, R"(","method":")", name, R"(","seed":)", settings.seed, R"(,"people":)",
                        training.size(), R"(,"seconds":)", seconds, R"(,"megabytes":)", most_megabytes(), ',',
                        tables::json_members(record), "}\n");
    if (!out.flush()) detail::fail(settings.records, " cannot be written");
  }
}

int run(const Settings& settings) {
  const auto all = tables::all_tables();
  if (!all.contains(settings.table))
    detail::fail("the tables are 1 to 6, hamming, noise and curves, not '", settings.table, "'");
  std::optional<World> world;
  std::string made;
  for (const Cell& cell : all.at(settings.table)) {
    if (!cell.name().starts_with(settings.only)) continue;
    if (cell.world != made) {
      world.reset();
      world = tables::make_world(made = cell.world, settings.seed);
    }
    if (!world) {
      std::printf("skipped: %s needs RECOURSE_DATA_DIR\n", cell.name().c_str());
      return 77;
    }
    run(cell, *world, settings);
  }
  if (made.empty()) detail::fail("no cell of this table starts with '", settings.only, "'");
  std::printf("in all: %.0f s of CPU, %ld MB at most\n", cpu_seconds(), most_megabytes());
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return run(read_settings({argv + 1, argv + argc}));
  } catch (const Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
