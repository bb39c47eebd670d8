#include "recourse/learned/learn.hpp"

#include <unistd.h>

#include <cstdio>
#include <memory>
#include <sstream>

#include "inputs.hpp"
#include "output.hpp"
#include "recourse/io/history.hpp"
#include "recourse/learned/evaluate.hpp"

namespace cli {
namespace {

using namespace recourse;

struct LearnFlags {
  Inputs inputs;  ///< Its people are the history.
  std::string kind;
  std::string method = "auto";
  std::string out;
  std::string test;
  std::string augment;
  std::string preset;
  std::optional<std::uint64_t> over;
  std::optional<std::uint64_t> seed;
  std::optional<std::uint64_t> threads;
  std::optional<std::uint64_t> epochs;
  std::optional<double> learning_rate;
  std::optional<double> validation;

  [[nodiscard]] PlanKind plan_kind() const {
    return kind == "id" ? PlanKind::id : kind == "named" ? PlanKind::named : PlanKind::discrete;
  }
};

void validate(const LearnFlags& flags) {
  const auto refuse = [](bool wrong, const char* cause) {
    if (wrong) throw WrongCall{cause};
  };
  const bool no_actions = flags.inputs.paths.actions.empty();
  refuse(flags.kind == "discrete" && no_actions,
         "--kind discrete needs the actions' effects: give --actions");
  refuse(!flags.augment.empty() && no_actions, "--augment needs the actions' effects: give --actions");
  refuse(flags.epochs && (*flags.epochs < 1 || *flags.epochs > 1'000'000), "--epochs is from 1 to 1000000");
  refuse(flags.threads > 1024U, "--threads is at most 1024");
  refuse(flags.learning_rate == 0.0, "--learning-rate must be above 0");
  refuse(flags.validation == 0.0 || flags.validation >= 1.0, "--validation is a share, above 0 and below 1");
}

void show_progress(std::string_view words) {
  std::fprintf(stderr, "\r\033[K%.*s", static_cast<int>(words.size()), words.data());
}

LearnOptions options_from(const LearnFlags& flags) {
  LearnOptions options{.seed = flags.seed.value_or(0), .validation_share = flags.validation};
  for (const LearnMethod method : {LearnMethod::network, LearnMethod::nearest, LearnMethod::inferred}) {
    if (flags.method == to_string(method)) options.method = method;
  }
  if (!flags.augment.empty())
    options.augmentation = {.copies = 1, .min_frequency = flags.augment == "ag2" ? 20U : 0U};
  if (flags.preset == "paper") options.network = LearnNetworkOptions::paper(flags.plan_kind());
  if (flags.epochs) options.network.epochs = static_cast<int>(*flags.epochs);
  options.network.learning_rate = flags.learning_rate.value_or(options.network.learning_rate);
  options.threads = static_cast<int>(flags.threads.value_or(0));
  if (::isatty(STDERR_FILENO) != 0) options.progress = show_progress;
  return options;
}

History read(const LearnFlags& flags, const io::RulesFile& rules) {
  const io::Paths& paths = flags.inputs.paths;
  io::LoadedHistory loaded =
      io::read_history(paths.source(paths.people), flags.plan_kind(), rules, paths.source(paths.actions));
  for (const std::string& each : loaded.notes) note(each);
  if (!flags.over) return std::move(loaded.history);
  History kept = keep_frequent(loaded.history, *flags.over);
  if (kept.size() == 0)
    throw Error{text("no plan of the history was given to more than ", *flags.over, " people")};
  note(text("keeping ", kept.size(), " of ", loaded.history.size(), " people"));
  return kept;
}

Generator learn_showing_progress(const History& history, const LearnOptions& options) {
  const auto wipe = [](const LearnOptions* shown) {
    if (shown->progress) show_progress("");
  };
  const std::unique_ptr<const LearnOptions, decltype(wipe)> line{&options};
  return learn(history, options);
}

std::string describe(const Accuracy& accuracy) {
  const auto rounded = [](double share) { return std::round(share * 1e3) / 1e3; };
  return text(rounded(accuracy.share()), " (95% interval ", rounded(accuracy.low()), " to ",
              rounded(accuracy.high()), "; ", accuracy.correct, " of ", accuracy.people, ")\n");
}

std::string report(const Generator& generator, const std::optional<History>& test) {
  std::string out = text("method: ", to_string(generator.method()),
                         "\nvalidation accuracy: ", describe(generator.validation()));
  for (const MethodTrial& trial : std::span{generator.trials()}.subspan(1)) {
    append(out, "  also tried ", to_string(trial.method), ": ", describe(trial.accuracy));
  }
  if (!test) return out;
  const Evaluation scores = evaluate(generator, *test);
  out += "test accuracy: " + describe(scores.overall);
  for (const auto& [size, accuracy] : scores.by_size) {
    if (scores.by_size.size() > 1) append(out, "  plans of size ", size, ": ", describe(accuracy));
  }
  return out;
}

/// Returns what there is to say of the generator.
std::string learn_and_save(const LearnFlags& flags) {
  Output output{flags.out, flags.inputs.all({flags.test})};
  if (output.on_terminal()) throw WrongCall{"a generator is not text: give --out a file"};
  const io::RulesFile rules = flags.inputs.read_rules();
  const History history = read(flags, rules);
  std::optional<History> test;
  if (!flags.test.empty())
    test = io::read_history(flags.inputs.paths.source(flags.test), history.kind, history.features, rules)
               .history;
  const Generator generator = learn_showing_progress(history, options_from(flags));
  std::string words = report(generator, test);
  std::ostringstream bytes;
  generator.save(bytes);
  output.write(bytes.view());
  output.commit();
  if (generator.method() == LearnMethod::nearest)
    note("this generator's file holds the people of the history");
  return words;
}

int run(const LearnFlags& flags) {
  validate(flags);
  const std::string words = learn_and_save(flags);
  if (flags.out == "-" || flags.out.empty()) {
    std::fputs(words.c_str(), stderr);
  } else {
    Output{}.write(words);
  }
  return 0;
}

}  // namespace

Command learn_command() {
  const auto flags = std::make_shared<LearnFlags>();
  return {"learn",
          "Learn to suggest plans from past people and the plans that they were given",
          {{"--history FILE", &flags->inputs.paths.people, "CSV of features and a column `plan`", true},
           {"--kind",
            &flags->kind,
            "Plans are any text, named actions, or actions with known effects",
            true,
            {"id", "named", "discrete"}},
           {"--out FILE", &flags->out, "Where to save the generator", true},
           {"--method",
            &flags->method,
            "auto picks by validation accuracy",
            false,
            {"auto", "network", "nearest", "inferred"}},
           {"--actions FILE", &flags->inputs.paths.actions,
            "CSV with a row per named action; costs are not needed"},
           {"--rules FILE", &flags->inputs.rules, "TOML, for the id column and the features' types"},
           flags->inputs.encoding_flag(),
           {"--test FILE", &flags->test, "A second history, to report accuracy on"},
           {"--over N", &flags->over, "Keep only the plans that more than N people were given"},
           {"--augment",
            &flags->augment,
            "Add a worse-off copy of each person; ag2 also fills each plan to 20",
            false,
            {"ag1", "ag2"}},
           {"--validation SHARE", &flags->validation,
            "Held out to choose by. Default: 0.2, less of a large history"},
           {"--preset",
            &flags->preset,
            "The dense networks of Naggita et al., which take hours",
            false,
            {"paper"}},
           {"--epochs N", &flags->epochs, "Of a network. Default: sized to about a minute of CPU at most"},
           {"--learning-rate RATE", &flags->learning_rate, "Of a network"},
           {"--seed N", &flags->seed, "Default: 0"},
           {"--threads N", &flags->threads, "For a network; changes no result. Default: one per processor"}},
          [flags] { return run(*flags); }};
}

}  // namespace cli
