#include <memory>

#include "inputs.hpp"
#include "output.hpp"
#include "recourse/io/draft.hpp"

namespace cli {
namespace {

using namespace recourse;

struct InitOptions {
  Inputs inputs;
  std::string out;
};

int init(const InitOptions& options) {
  Output output{options.out, options.inputs.all()};
  io::RulesFile given = options.inputs.read_rules();
  const io::Model model = options.inputs.read_model(given);
  const io::Draft draft = io::draft_rules(model, options.inputs.paths.people, given);
  output.write(draft.toml);
  output.commit();
  for (const std::string& error : draft.errors) note(error);
  note(detail::text("drafted from ", draft.rows - draft.bad_rows, " of ", draft.rows,
                    " rows. Only you know what ", "is immutable: give those features direction = \"none\""));
  if (detail::gives_score(model) && !given.rules.target.score)
    note("the model gives a score: set its cut-off, [target] score");
  return draft.bad_rows == 0 ? 0 : 1;
}

}  // namespace

Command init_command() {
  const auto options = std::make_shared<InitOptions>();
  Command command{"init", "Draft a rules file from the data"};
  options->inputs.add_required_flags(command.flags);
  command.flags.push_back(
      {"--rules FILE", &options->inputs.rules, "TOML, for names that the model lacks and [target] score"});
  command.flags.push_back({"--out FILE", &options->out, "Write here rather than to standard output"});
  command.run = [options] { return init(*options); };
  return command;
}

}  // namespace cli
