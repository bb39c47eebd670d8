// What is trained: manifolds for REVISE, CEVAEs, and generators of plans. They share a file so that the
// networks are compiled once.

#include <algorithm>
#include <cstdint>
#include <mutex>
#include <sstream>

#include "causal.hpp"
#include "module.hpp"
#include "recourse/io/history.hpp"
#include "recourse/io/rules_toml.hpp"
#include "recourse/learned/evaluate.hpp"
#include "recourse/learned/learn.hpp"
#include "recourse/learned/verifier.hpp"
#include "recourse/manifold/autoencoder.hpp"
#include "recourse/manifold/plausibility.hpp"
#include "recourse/method/revise.hpp"

namespace pyrecourse {
namespace {

using namespace recourse;
using namespace nb::literals;

using Tell = std::function<void(std::string_view)>;

/// `run` for one long piece of work. Python's `show` is given the latest words that the work has told.
void run_training(nb::handle show, const std::function<void(const std::stop_token&, const Tell&)>& work) {
  std::mutex mutex;
  std::string latest;
  const Tell tell = [&](std::string_view words) {
    const std::scoped_lock lock{mutex};
    latest = words;
  };
  const auto read = [&] {
    const std::scoped_lock lock{mutex};
    return latest;
  };
  run(1, 1, nb::cpp_function([&](std::size_t /*done*/) { show(read()); }),
      [&](std::size_t /*item*/, const std::stop_token& stop) { work(stop, tell); });
}

template <class Trained>
nb::bytes to_bytes(const Trained& trained) {
  std::ostringstream out;
  trained.save(out);
  return nb::bytes{out.view().data(), out.view().size()};
}

template <class Trained>
Trained from_bytes(const nb::bytes& bytes) {
  std::istringstream in{std::string{bytes.c_str(), bytes.size()}};
  return Trained::load(in);
}

Autoencoder train_manifold(const Engine& engine, const Table& people, bool mixture, bool condition,
                           nn::Index latent, int epochs, std::uint64_t seed, nb::handle show) {
  std::optional<Autoencoder> trained;
  run_training(show, [&](const std::stop_token& stop, const Tell& tell) {
    const auto [columns, rows] =
        manifold_table(engine.explainer.problem(), engine.people(people), {condition});
    AutoencoderOptions options{.latent = latent};
    options.training.epochs = epochs;
    options.training.seed = seed;
    options.training.stop = stop;
    options.training.observer = [&](const nn::Progress& done) { tell(detail::text("epoch ", done.epoch)); };
    trained = (mixture ? Autoencoder::train_hivae : Autoencoder::train_vae)(columns, rows, options);
  });
  return trained.value();
}

/// The CEVAE, and the notes on reading its table.
std::pair<Cevae, std::vector<std::string>> train_cevae(const Table& people, const io::RulesFile& rules,
                                                       const std::string& treatment,
                                                       const std::string& outcome, const std::string& treated,
                                                       bool condition, std::size_t folds, nn::Index latent,
                                                       int epochs, std::uint64_t seed, nb::handle show) {
  std::optional<Cevae> trained;
  std::vector<std::string> notes;
  run_training(show, [&](const std::stop_token& stop, const Tell& tell) {
    CevaeOptions options{.latent = latent};
    options.training.epochs = epochs;
    options.training.seed = seed;
    options.training.stop = stop;
    int runs = 0;
    options.training.observer = [&](const nn::Progress& done) {
      if (done.epoch == 1) ++runs;
      tell(detail::text("run ", runs, " of ", 3 * (folds + 1), ", epoch ", done.epoch));
    };
    const io::CausalTableOptions reading{treatment, outcome, treated, condition};
    trained =
        Cevae::train(io::read_causal_table(causal::source_of(people), rules, reading, notes), options, folds);
  });
  return {trained.value(), std::move(notes)};
}

template <Manifold Model>
Engine with_revise(const Model& manifold, const Engine& engine, double realism, bool published,
                   std::optional<double> lambda, std::uint64_t seed, bool floor) {
  const ReviseOptions search{
      .published = published, .realism = realism, .lambda = lambda, .seed = seed, .floor = floor};
  ExplainerOptions options = engine.options;
  options.method = Method::revise;
  options.revise = [=](const Problem& problem) { return Revise{problem, manifold, search}; };
  return {engine.loaded, std::move(options), engine.live};
}

/// NaN for a row that cannot be read, or has a level that the manifold never saw.
nb::object plausibility(const Autoencoder& manifold, const Engine& engine, const Table& people) {
  const Plausibility score{engine.explainer.problem(), manifold};
  std::vector<double> all(people.rows, missing);
  run(people.rows, 0, nb::none(), [&](std::size_t i, const std::stop_token& /*stop*/) {
    const Query asked = engine.explainer.query(people.row(i));
    if (asked.error.empty()) static_cast<void>(detail::fault_of([&] { all[i] = score(asked.values); }));
  });
  return to_array(std::move(all));
}

/// Each one's name, and whether the manifold is conditioned on it.
template <Manifold Model>
std::vector<std::pair<std::string, bool>> columns_of(const Model& manifold) {
  return detail::map_to_vector(manifold.columns(), [](const ManifoldColumn& column) {
    return std::pair{column.name, column.conditioned};
  });
}

LearnOptions make_learn_options(int method, std::optional<double> validation, std::size_t copies,
                                std::size_t min_frequency, std::optional<int> epochs,
                                std::optional<double> learning_rate, std::uint64_t seed, int threads) {
  LearnOptions options{static_cast<LearnMethod>(method), seed, validation, {copies, min_frequency}};
  options.network.epochs = epochs;
  options.network.learning_rate = learning_rate.value_or(options.network.learning_rate);
  options.threads = threads;
  return options;
}

/// The generator, and the notes on reading its history. `categories` are so unless the rules say otherwise.
std::pair<Generator, std::vector<std::string>> learn_from(const Table& table, int kind,
                                                          const std::string& rules,
                                                          const std::vector<std::string>& categories,
                                                          const nb::bytes& actions, std::size_t over,
                                                          LearnOptions options, nb::handle show) {
  io::RulesFile file = io::read_rules(io::Source::bytes(rules, "the rules"));
  for (const std::string& name : categories) {
    FeatureRules& own = file.rules.features[name];
    if (!own.type) own.type = Type::category;
  }
  const io::Source catalog = actions.size() == 0
                                 ? io::Source{}
                                 : io::Source::bytes({actions.c_str(), actions.size()}, "the actions");
  std::optional<Generator> learned;
  io::LoadedHistory loaded;
  run_training(show, [&](const std::stop_token& stop, const Tell& tell) {
    loaded = io::read_history(io::Source::bytes(table.csv(), "the history"), static_cast<PlanKind>(kind),
                              file, catalog);
    if (over > 0) loaded.history = keep_frequent(loaded.history, over);
    options.stop = stop;
    options.progress = tell;
    learned = learn(loaded.history, options);
  });
  return {learned.value(), std::move(loaded.notes)};
}

using Figures = std::tuple<std::size_t, std::size_t, double, double, double>;

Figures figures_of(const Accuracy& accuracy) {
  return {accuracy.people, accuracy.correct, accuracy.share(), accuracy.low(), accuracy.high()};
}

std::vector<std::pair<std::string_view, Figures>> trials_of(const Generator& generator) {
  return detail::map_to_vector(generator.trials(), [](const MethodTrial& trial) {
    return std::pair{to_string(trial.method), figures_of(trial.accuracy)};
  });
}

/// By the size of the plan given, with 0 for everyone.
std::map<std::size_t, Figures> evaluate_on(const Generator& generator, const Table& table) {
  const nb::gil_scoped_release released;
  const io::Source source = io::Source::bytes(table.csv(), "the history");
  const Evaluation scores =
      evaluate(generator, io::read_history(source, generator.kind(), generator.features()).history);
  std::map<std::size_t, Figures> all{{0, figures_of(scores.overall)}};
  for (const auto& [size, accuracy] : scores.by_size) all[size] = figures_of(accuracy);
  return all;
}

/// A person's plans with their confidences, or why the person cannot be read.
using Suggested = std::pair<std::vector<std::pair<std::string, double>>, std::string>;

/// People are read as their history was, so that a cell means the same in both.
std::vector<Suggested> suggest(const Generator& generator, const Table& table, std::size_t top) {
  io::CsvFile file{io::Source::bytes(table.csv(), "X"), table.names};
  file.read_as_people();
  const io::FeatureColumns columns{file, generator.features()};
  std::vector<io::Record> records(table.rows);
  for (io::Record& record : records) file.next(record);
  std::vector<Suggested> all(table.rows);
  run(table.rows, 0, nb::none(), [&](std::size_t i, const std::stop_token& /*stop*/) {
    io::Cells cells;
    std::vector<double> person;
    all[i].second = detail::fault_of([&] { person = columns.read(records[i], cells); }).value_or("");
    if (!all[i].second.empty()) return;
    for (const auto& [plan, confidence] : generator.suggest(person, top))
      all[i].first.emplace_back(plan, confidence);
  });
  return all;
}

/// For each person: their explanation, where its plan came from, and that plan's confidence if it was
/// suggested.
nb::list verify(const Engine& engine, const Table& table, const std::vector<Suggested>& suggested,
                const Request& request, std::size_t threads, nb::handle progress) {
  if (suggested.size() != table.rows) throw nb::value_error("there must be suggestions for each person");
  const Explainer& explainer = engine.explainer;
  detail::RuleSettings own;
  detail::spec_of(explainer.problem()).settings_for(request, own);  // Throws if it is wrong for everyone.
  const Verifier verifier{explainer.exact()};
  std::vector<CheckedSuggestion> found(table.rows);
  run(table.rows, threads, progress, [&](std::size_t i, const std::stop_token& stop) {
    Query asked = explainer.query(table.row(i), request);
    asked.request.stop = stop;
    const auto plans = detail::map_to_vector(
        suggested[i].first, [](const auto& each) { return Suggestion{each.first, each.second}; });
    const auto fault = !asked.error.empty() ? asked.error : detail::fault_of([&] {
      found[i] = verifier(asked.values, plans, asked.request);
    });
    if (fault) found[i].result = {.status = Status::invalid_input, .message = *fault};
  });
  nb::list all;
  for (CheckedSuggestion& each : found) {
    all.append(nb::make_tuple(to_python({std::move(each.result), explainer.problem(), Method::exact}),
                              to_string(each.source),
                              each.suggestion ? each.suggestion->confidence : missing));
  }
  return all;
}

}  // namespace

void bind_training(nb::module_& module) {
  nb::class_<Autoencoder>(module, "Autoencoder")
      .def_static("train", &train_manifold)
      .def_static("from_bytes", &from_bytes<Autoencoder>)
      .def("to_bytes", &to_bytes<Autoencoder>)
      .def("revise", &with_revise<Autoencoder>, "engine"_a, "realism"_a, "published"_a, "weight"_a.none(),
           "seed"_a, "floor"_a)
      .def("plausibility", &plausibility)
      .def_prop_ro("columns", &columns_of<Autoencoder>);
  nb::class_<io::RulesFile>(module, "RulesFile").def(nb::new_(&causal::rules_of));
  nb::class_<CausalColumn>(module, "CausalColumn")
      .def_ro("name", &CausalColumn::name)
      .def_ro("labels", &CausalColumn::labels)
      .def("value_of", &CausalColumn::value_of);
  nb::class_<Cevae>(module, "Cevae")
      .def_static("train", &train_cevae)
      .def_static("from_bytes", &from_bytes<Cevae>)
      .def("to_bytes", &to_bytes<Cevae>)
      .def("outcomes", &causal::outcomes)
      .def("average_effect", &causal::average_effect, "table"_a.none(), "rules"_a, "confidence"_a)
      .def("engine", &causal::engine)
      .def("revise", &with_revise<Cevae>, "engine"_a, "realism"_a, "published"_a, "weight"_a.none(), "seed"_a,
           "floor"_a)
      .def_prop_ro("columns", &columns_of<Cevae>)
      .def_prop_ro("levels", &causal::levels)
      .def_prop_ro("treatment", &Cevae::treatment_column)
      .def_prop_ro("outcome", &Cevae::outcome_column);
  nb::class_<LearnOptions>(module, "LearnOptions")
      .def(nb::new_(&make_learn_options), "method"_a, "validation"_a.none(), "copies"_a, "min_frequency"_a,
           "epochs"_a.none(), "learning_rate"_a.none(), "seed"_a, "threads"_a);
  nb::class_<Generator>(module, "Generator")
      .def_static("learn", &learn_from)
      .def_static("from_bytes", &from_bytes<Generator>)
      .def("to_bytes", &to_bytes<Generator>)
      .def("suggest", &suggest)
      .def("evaluate", &evaluate_on)
      .def_prop_ro("trials", &trials_of)
      .def_prop_ro("kind", [](const Generator& generator) { return static_cast<int>(generator.kind()); })
      .def_prop_ro("features", [](const Generator& generator) {
        return detail::map_to_vector(generator.features(),
                                     [](const Feature& feature) { return feature.name; });
      });
  module.def("verify", &verify, "engine"_a, "table"_a, "suggested"_a, "request"_a, "threads"_a,
             "progress"_a.none());
}

}  // namespace pyrecourse
