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

int score(const ScoreOptions& options) {
  Output output{options.printing.out, options.inputs.all()};
  io::Loaded loaded = options.inputs.load(without_costs(options.inputs.read_rules()));
  const auto print = [&](const io::Person& person, std::string& out, std::string& error) {
    detail::append_all(out, person.record.row, ',');
    error = person.error;
    try {
      if (error.empty()) detail::append(out, loaded.problem.probability(person.values));
    } catch (const Error& cause) {
      error = detail::text(loaded.people.file().place(person.record), ": ", cause.what());
    }
    out += '\n';
    return error.empty() ? Status::unverified : Status::invalid_input;
  };
  output.write("row,probability\n");
  const Tally tally = print_people(loaded.people, options.printing, output, print);
  output.commit();
  return tally.exit_status();
}

}  // namespace

Command score_command() {
  const auto options = std::make_shared<ScoreOptions>();
  Command command{"score", "Print each person's probability of the good outcome"};
  options->inputs.add_required_flags(command.flags);
  command.flags.push_back(
      {"--rules FILE", &options->inputs.rules, "TOML, for categories and the good class"});
  options->printing.add_flags(command.flags);
  std::erase_if(command.flags, [](const Flag& flag) { return flag.name == "--format"; });
  command.run = [options] { return score(*options); };
  return command;
}

}  // namespace cli
