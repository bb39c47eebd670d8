// The subcommands manifold and plausibility, and explain's --method revise. They share a file so that the
// networks are compiled once.

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <fstream>
#include <memory>
#include <sstream>
#include <utility>

#include "inputs.hpp"
#include "output.hpp"
#include "recourse/io/causal.hpp"
#include "recourse/io/manifold_table.hpp"
#include "recourse/manifold/autoencoder.hpp"
#include "recourse/manifold/plausibility.hpp"
#include "recourse/method/revise.hpp"
#include "revise.hpp"

namespace cli {
namespace {

using namespace recourse;

struct ManifoldOptions : TrainingFlags {
  Inputs inputs;
  std::string kind = "vae";
};

std::string joined(const std::vector<std::string>& names) {
  std::string all;
  for (const std::string& name : names) all += (all.empty() ? "" : ", ") + name;
  return all;
}

ManifoldTable read_table(const ManifoldOptions& options) {
  io::RulesFile rules = options.inputs.read_rules();
  const ManifoldTableOptions conditioning{.condition = !options.unconditioned};
  if (!options.inputs.models.empty()) {
    io::Loaded loaded = options.inputs.load(std::move(rules));
    return manifold_table(loaded.problem, loaded.people.read_all(), conditioning);
  }
  const io::Paths& paths = options.inputs.paths;
  std::vector<std::string> notes;
  ManifoldTable table =
      io::read_manifold_table(paths.source(paths.people), std::move(rules), notes, conditioning);
  std::ranges::for_each(notes, note);
  return table;
}

int train(const ManifoldOptions& options) {
  options.validate();
  Output output{options.out, options.inputs.all()};
  if (output.on_terminal()) throw WrongCall{"a manifold is not text: give --out a file"};
  const ManifoldTable table = read_table(options);
  note_columns(table.columns);

  AutoencoderOptions settings{.latent = static_cast<nn::Index>(options.latent.value_or(0))};
  settings.training.epochs = static_cast<int>(options.epochs.value_or(0));
  settings.training.seed = options.seed.value_or(0);
  nn::Progress last;
  settings.training.observer = [&](const nn::Progress& progress) { last = progress; };
  const Autoencoder manifold = options.kind == "vae"
                                   ? Autoencoder::train_vae(table.columns, table.rows, settings)
                                   : Autoencoder::train_hivae(table.columns, table.rows, settings);
  std::ostringstream bytes;
  manifold.save(bytes);
  output.write(bytes.view());
  output.commit();
  note(text("learned from ", table.rows.rows(), " people in ", last.epoch, " epochs and ",
            std::ceil(last.seconds), " s"));
  return 0;
}

/// Also tells of the columns that the problem lacks.
Autoencoder read_manifold(const std::string& path, const Problem& problem) {
  std::ifstream in{path, std::ios::binary};
  if (!in) throw Error{text(path, ": the manifold cannot be opened; `recourse manifold` trains one")};
  try {
    Autoencoder manifold = Autoencoder::load(in);
    const Plausibility fits{problem, manifold};  // Throws here, where the file can be named.
    std::vector<std::string> unknown;
    for (const ManifoldColumn& column : manifold.columns()) {
      if (!problem.schema().find(column.name)) unknown.push_back(column.name);
    }
    if (!unknown.empty()) {
      note(path + " was also trained on " + joined(unknown) +
           ", which this problem lacks and so are taken as missing; "
           "to leave them out, train it with --model");
    }
    return manifold;
  } catch (const Error& error) {
    const std::string_view cause = error.what();
    throw Error{text(path, ": ", cause,
                     cause.find("train the manifold again") == std::string_view::npos
                         ? " (`recourse manifold` trains one)"
                         : "")};
  }
}

struct PlausibilityOptions {
  Inputs inputs;
  Printing printing;
  std::string manifold;
};

int score_plausibility(const PlausibilityOptions& options) {
  Output output{options.printing.out, options.inputs.all({options.manifold})};
  io::Loaded loaded = options.inputs.load(options.inputs.read_rules());
  const Plausibility plausibility{loaded.problem, read_manifold(options.manifold, loaded.problem)};
  output.write("row,plausibility\n");
  const Tally tally =
      print_people(loaded.people, options.printing, output,
                   [&](const io::Person& person, std::string& out, std::string& reason) {
                     reason = person.error;
                     out += text(person.record.row, ',');
                     try {
                       if (reason.empty()) out += single_precision(plausibility(person.values));
                     } catch (const Error& error) {
                       reason = text(loaded.people.file().place(person.record), ": ", error.what());
                     }
                     out += '\n';
                     return reason.empty() ? Status::unverified : Status::invalid_input;
                   });
  output.commit();
  return tally.exit_status();
}

}  // namespace

void TrainingFlags::validate() const {
  if (latent && (*latent < 1 || *latent > 4096)) throw WrongCall{"--latent is from 1 to 4096"};
  if (epochs && (*epochs < 1 || *epochs > 1'000'000)) throw WrongCall{"--epochs is from 1 to 1000000"};
}

void note_columns(const std::vector<ManifoldColumn>& columns) {
  for (const bool conditioned : {false, true}) {
    std::vector<std::string> names;
    for (const ManifoldColumn& column : columns) {
      if (column.conditioned == conditioned) names.push_back(column.name);
    }
    if (!names.empty()) note((conditioned ? "conditioned on " : "modelling ") + joined(names));
  }
}

std::string single_precision(double number) {
  std::array<char, 64> digits{};
  return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(),
                                       static_cast<float>(number), std::chars_format::fixed)
                             .ptr};
}

void ReviseFlags::add_flags(std::vector<Flag>& flags) {
  flags.insert(flags.end(),
               {{"--manifold FILE", &manifold, "For revise: what `recourse manifold` saved"},
                {"--realism X", &realism, "For revise: 0 is cheapest, more is more plausible. Default: 0.1"},
                {"--no-floor", &no_floor, "For revise: allow cheaper plans that end far from anyone"},
                {"--published", &published, "For revise: Algorithm 1 of the paper, with nothing undone"},
                {"--lambda X", &lambda, "For revise: the weight of cost. Default: chosen per person"}});
}

void ReviseFlags::validate(bool chosen, const Inputs& inputs) const {
  if (chosen && manifold.empty() && inputs.under.empty())
    throw WrongCall{"--method revise needs --manifold FILE; `recourse manifold` trains one"};
  if (!chosen && (!manifold.empty() || published || realism || lambda)) {
    throw WrongCall{"--manifold, --realism, --published and --lambda need --method revise"};
  }
  if (!chosen && no_floor) throw WrongCall{"--no-floor needs --method revise"};
  if (published && realism) throw WrongCall{"--published has no dial, so it takes no --realism"};
}

ExplainerOptions::AnyMethod ReviseFlags::prepare(const Problem& problem, const Inputs& inputs,
                                                 std::uint64_t seed) const {
  ReviseOptions options{.published = published, .lambda = lambda, .seed = seed, .floor = !no_floor};
  options.realism = realism.value_or(options.realism);
  if (manifold.empty()) return Revise{problem, io::read_cevae(inputs.source(inputs.models.at(0))), options};
  return Revise{problem, read_manifold(manifold, problem), options};
}

Command manifold_command() {
  const auto options = std::make_shared<ManifoldOptions>();
  options->inputs.scores = false;
  return {"manifold",
          "Learn what people are like, for explain --method revise",
          {{"--people FILE", &options->inputs.paths.people,
            "CSV of people to learn from; - for standard input", true},
           {"--rules FILE", &options->inputs.rules, "TOML with the types, and the costs of what can change",
            true},
           {"--out FILE", &options->out, "Where to save the manifold", true},
           options->inputs.encoding_flag(),
           {"--kind NAME", &options->kind, "hivae has a mixture for its prior", false, {"vae", "hivae"}},
           {"--model FILE", &options->inputs.models,
            "Take the features from this model, not from all the columns"},
           {"--reference FILE", &options->inputs.paths.reference,
            "With --model, people for the costs that need data"},
           {"--unconditioned", &options->unconditioned, "Model the immutable features too"},
           {"--latent N", &options->latent, "Default: one per modelled feature, from 2 to 16"},
           {"--epochs N", &options->epochs, "Default: about 30,000 steps, and at most 300 epochs"},
           {"--seed N", &options->seed, "Default: 0"}},
          [options] { return train(*options); }};
}

Command plausibility_command() {
  const auto options = std::make_shared<PlausibilityOptions>();
  options->inputs.scores = false;
  Command command{"plausibility", "Print how likely a manifold finds each person, or each plan's final row"};
  options->inputs.add_flags(command.flags);
  command.flags.push_back({"--manifold FILE", &options->manifold, "What `recourse manifold` saved", true});
  command.flags.push_back(
      {"--out FILE", &options->printing.out, "Write here rather than to standard output"});
  command.run = [options] { return score_plausibility(*options); };
  return command;
}

}  // namespace cli
