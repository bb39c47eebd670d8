// The subcommands cevae and effects, and the problem of a CEVAE under a treatment.

#include "recourse/io/causal.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <sstream>
#include <utility>

#include "inputs.hpp"
#include "output.hpp"
#include "recourse/io/effect_report.hpp"
#include "revise.hpp"

namespace cli {
namespace {

using namespace recourse;

struct CevaeFlags {
  Inputs inputs;
  io::CausalTableOptions table;
  TrainingFlags training;
  std::optional<std::uint64_t> folds;
};

int train_cevae(const CevaeFlags& flags) {
  const TrainingFlags& training = flags.training;
  training.validate();
  if (flags.folds == 1U || flags.folds > 20U) throw WrongCall{"--folds is from 2 to 20, or 0 for none"};
  if (training.out.empty() || training.out == "-" || training.out == "/dev/stdout")
    throw WrongCall{"the effect goes to standard output, so give --out a file"};
  std::optional<Output> output{std::in_place, training.out, flags.inputs.all()};
  if (output->on_terminal()) throw WrongCall{"a CEVAE is not text: give --out a file"};
  io::CausalTableOptions reading = flags.table;
  reading.condition = !training.unconditioned;
  std::vector<std::string> notes;
  const CausalTable table =
      io::read_causal_table(flags.inputs.people(), flags.inputs.read_rules(), reading, notes);
  std::ranges::for_each(notes, note);
  note_columns(table.columns);

  CevaeOptions options;
  if (training.latent) options.latent = static_cast<nn::Index>(*training.latent);
  options.training.epochs = static_cast<int>(training.epochs.value_or(0));
  options.training.seed = training.seed.value_or(0);
  const Cevae cevae = Cevae::train(table, options, flags.folds.value_or(usual_effect_folds));
  std::ostringstream bytes;
  cevae.save(bytes);
  output->write(bytes.view());
  output->commit();
  output.emplace().write(
      io::EffectReport{table.treatment, table.outcome, cevae.training_effect().value()}.text());
  return 0;
}

struct EffectsFlags {
  Inputs inputs;
  Printing printing;
  std::string model;
  bool each = false;
  std::optional<double> confidence;
};

constexpr std::array<std::string_view, 3> personal_columns{"untreated", "treated", "effect"};

/// A bad row has no values.
void append_effects(std::string& out, const io::Person& person, bool has_id, bool json, Values values,
                    const std::string& error) {
  append(out, json ? "{\"row\": " : "", person.record.row);
  if (has_id && json) append(out, ", \"id\": ", json_string(person.id));
  if (has_id && !json) append(out, ',', io::csv_cell(person.id));
  for (std::size_t i = 0; i < personal_columns.size(); ++i) {
    out += json ? text(", \"", personal_columns.at(i), "\": ") : ",";
    out += !values.empty() ? single_precision(values[i]) : json ? "null" : "";
  }
  if (json && !error.empty()) append(out, R"(, "status": "invalid_input", "message": )", json_string(error));
  out += json ? "}\n" : "\n";
}

int print_each_effect(io::CevaePeople& table, const Printing& printing, Output& output) {
  const bool json = printing.format == "jsonl";
  const bool has_ids = table.people().has_ids();
  if (!json) {
    std::string header = has_ids ? "row,id" : "row";
    for (const std::string_view name : personal_columns) append(header, ',', name);
    output.write(header + '\n');
  }
  const auto print = [&](const io::Person& person, std::string& out, std::string& error) {
    std::vector<double> values;
    try {
      const auto [untreated, treated] = table.outcomes(person);
      values = {untreated, treated, treated - untreated};
    } catch (const Error& cause) {
      error = cause.what();
    }
    append_effects(out, person, has_ids, json, values, error);
    return error.empty() ? Status::unverified : Status::invalid_input;
  };
  const Tally tally = print_people(table.people(), printing, output, print);
  output.commit();
  return tally.exit_status();
}

int print_effects(const EffectsFlags& flags) {
  const Inputs& inputs = flags.inputs;
  const bool has_people = !inputs.paths.people.empty();
  const double confidence = flags.confidence.value_or(0.95);
  if (confidence < 0.5 || confidence >= 1)
    throw WrongCall{"--confidence is at least 0.5 and under 1, such as 0.95"};
  if (flags.each && !has_people) throw WrongCall{"--each needs --people"};
  if (flags.each && flags.confidence)
    throw WrongCall{"--each prints no interval, so it takes no --confidence"};
  Output output{flags.printing.out,
                has_people ? inputs.all({flags.model}) : std::vector{flags.model, inputs.rules}};
  const Cevae cevae = io::read_cevae(inputs.source(flags.model, false));
  std::optional<EffectEstimate> estimate = cevae.training_effect();
  if (has_people) {
    io::CevaePeople table{cevae, inputs.people(), inputs.read_rules()};
    if (flags.each) return print_each_effect(table, flags.printing, output);
    estimate = table.estimate_effect();
  }
  if (!estimate) throw WrongCall{flags.model + " holds no estimate for its own people: give --people"};
  const io::EffectReport report{cevae.treatment_column(), cevae.outcome_column(), *estimate, confidence};
  const std::string& format = flags.printing.format;
  output.write(format == "jsonl" ? report.json() : format == "csv" ? report.csv() : report.text());
  output.commit();
  return 0;
}

}  // namespace

io::Loaded Inputs::load_causal(io::Sources sources) const {
  if (models.size() != 1) throw WrongCall{"--under takes one --model, the CEVAE"};
  if (!siblings.empty() || !forest.empty()) throw WrongCall{"--under takes no --sibling or --forest"};
  const Cevae cevae = io::read_cevae(source(models[0]));
  io::Loaded loaded = io::load_causal(cevae, {under, good}, std::move(sources));
  const CausalColumn& treatment = cevae.treatment_column();
  const CausalColumn& outcome = cevae.outcome_column();
  const std::size_t sought = loaded.problem.rules().target.good_class;
  loaded.notes.push_back(text("under ", treatment.name, " = ",
                              treatment.labels.at(static_cast<std::size_t>(treatment.value_of(under))),
                              ", approved means that the CEVAE expects ",
                              outcome.labels.empty() ? outcome.name + " to meet the target"
                                                     : outcome.name + " = " + outcome.labels.at(sought)));
  return loaded;
}

Command cevae_command() {
  const auto flags = std::make_shared<CevaeFlags>();
  TrainingFlags& training = flags->training;
  return {
      "cevae",
      "Learn what a treatment does, for effects and explain --under",
      {{"--people FILE", &flags->inputs.paths.people, "CSV of people to learn from; - for standard input",
        true},
       {"--treatment COLUMN", &flags->table.treatment, "It has two values, such as yes and no", true},
       {"--outcome COLUMN", &flags->table.outcome, "It has two values, or holds numbers", true},
       {"--out FILE", &training.out, "Where to save the CEVAE", true},
       {"--treated LABEL", &flags->table.treated, "The value of the treated, unless it is yes, true or 1"},
       {"--rules FILE", &flags->inputs.rules, "TOML with the types, and the costs of what can change"},
       flags->inputs.encoding_flag(),
       {"--unconditioned", &training.unconditioned, "Model the immutable features too"},
       {"--folds N", &flags->folds,
        "Further CEVAEs to train, for an honest interval; 0 for none. Default: 3"},
       {"--latent N", &training.latent, "Default: 20"},
       {"--epochs N", &training.epochs, "Default: about 6,000 steps, and at most 300 epochs"},
       {"--seed N", &training.seed, "Default: 0"}},
      [flags] { return train_cevae(*flags); }};
}

Command effects_command() {
  const auto flags = std::make_shared<EffectsFlags>();
  Command command{"effects",
                  "Print a treatment's average effect with its interval, or each person's",
                  {{"--model FILE", &flags->model, "What `recourse cevae` saved", true},
                   {"--people FILE", &flags->inputs.paths.people,
                    "CSV; - for standard input. Default: those that it learned from"},
                   {"--rules FILE", &flags->inputs.rules, "TOML, for the id and [model] missing"},
                   flags->inputs.encoding_flag(),
                   {"--each", &flags->each, "Print each person's expected outcomes, and their difference"},
                   {"--confidence SHARE", &flags->confidence, "Of the interval. Default: 0.95"}},
                  [flags] { return print_effects(*flags); }};
  flags->printing.add_flags(command.flags);
  *std::ranges::find(command.flags, "--format NAME", &Flag::name) = {
      "--format NAME", &flags->printing.format, "With --each, text is csv", false, {"text", "csv", "jsonl"}};
  return command;
}

}  // namespace cli
