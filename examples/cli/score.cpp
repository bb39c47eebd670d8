#include <memory>
#include <utility>

#include "inputs.hpp"
#include "output.hpp"

namespace cli {
namespace {

using namespace recourse;

struct ScoreOptions {
  Inputs inputs;
  Printing printing;
};

/// Costs and each person's options play no part in a score, so their files and columns are not needed.
io::RulesFile without_costs(io::RulesFile file) {
  file.person = {};
  file.rules.defaults.cost.reset();
  for (auto& feature : file.rules.features) feature.second.cost.reset();
  return file;
}

/// What follows `row` on each line.
struct Columns {
  bool probability = false;  ///< Of the good outcome.
  bool score = false;
  std::size_t classes = 0;  ///< Each with its own probability.

  [[nodiscard]] std::string header() const {
    std::string out = detail::text("row", probability ? ",probability" : "", score ? ",score" : "");
    for (std::size_t c = 0; c < classes; ++c) detail::append_all(out, ",probability_", c);
    return out + '\n';
  }

  /// Appends nothing if it throws.
  void append(std::string& out, const Problem& problem, Values person) const {
    if (probability) detail::append_all(out, ',', problem.probability(person));
    if (!score && classes == 0) return;
    for (const double each : problem.predict(person)) detail::append_all(out, ',', each);
  }

  [[nodiscard]] std::size_t size() const { return (probability ? 1 : 0) + (score ? 1 : classes); }
};

int score(const ScoreOptions& options) {
  Output output{options.printing.out, options.inputs.all()};
  io::RulesFile rules = without_costs(options.inputs.read_rules());
  io::Model model = options.inputs.read_model(rules);
  Columns columns{.score = detail::gives_score(model),
                  .classes = detail::classes_of(model) > 2 ? detail::classes_of(model) : 0};
  columns.probability = columns.score ? rules.rules.target.score.has_value() : columns.classes == 0;
  if (columns.score && !columns.probability) rules.rules.target.score = 1;  // any will do: it is not shown
  io::Loaded loaded = options.inputs.load(std::move(model), std::move(rules));
  const auto print = [&](const io::Person& person, std::string& out, std::string& error) {
    detail::append(out, person.record.row);
    error = person.error;
    try {
      if (error.empty()) columns.append(out, loaded.problem, person.values);
    } catch (const Error& cause) {
      error = detail::text(loaded.people.file().place(person.record), ": ", cause.what());
    }
    out.append(error.empty() ? 0 : columns.size(), ',') += '\n';
    return error.empty() ? Status::unverified : Status::invalid_input;
  };
  output.write(columns.header());
  const Tally tally = print_people(loaded.people, options.printing, output, print);
  output.commit();
  return tally.exit_status();
}

}  // namespace

Command score_command() {
  const auto options = std::make_shared<ScoreOptions>();
  Command command{"score", "Print each person's probability of the good outcome, or score"};
  options->inputs.add_required_flags(command.flags);
  command.flags.push_back(
      {"--rules FILE", &options->inputs.rules, "TOML, for categories and the good class"});
  options->printing.add_flags(command.flags);
  std::erase_if(command.flags, [](const Flag& flag) { return flag.name == "--format"; });
  command.run = [options] { return score(*options); };
  return command;
}

}  // namespace cli
