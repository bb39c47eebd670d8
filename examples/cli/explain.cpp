#include <atomic>
#include <chrono>
#include <memory>
#include <sstream>
#include <utility>

#include "inputs.hpp"
#include "method.hpp"
#include "output.hpp"
#include "recourse/audit/reasons.hpp"
#include "recourse/ilp/lp_format.hpp"
#include "recourse/io/causal.hpp"
#include "recourse/io/explainer.hpp"
#include "revise.hpp"

namespace cli {
namespace {

using namespace recourse;

struct ExplainFlags {
  Inputs inputs;
  Printing printing;
  std::string method = "auto";
  std::string solver = "auto";
  std::optional<std::uint64_t> top;
  std::string time_limit_flag;
  std::optional<std::chrono::duration<double>> time_limit;
  std::optional<std::uint64_t> node_limit;
  bool pareto = false;
  bool no_diagnosis = false;
  std::string write_lp;
  std::optional<std::uint64_t> row;
  std::optional<std::uint64_t> seed;
  ReviseFlags revise;
  bool reasons = false;
  std::string reasons_against;

  [[nodiscard]] bool ranked() const { return pareto || top > 1U; }
  [[nodiscard]] bool needs_exact() const { return solver != "auto" || pareto || row; }
};

void validate(const ExplainFlags& options) {
  const auto refuse = [](bool wrong, const std::string& cause) {
    if (wrong) throw WrongCall{cause};
  };
  const bool exact = options.method == "auto" || options.method == "exact";
  refuse(!exact && options.method != "revise" && options.method != "search",
         "--method " + options.method + " is not supported; the methods are auto, exact, revise and search");
  if (options.method != "auto") options.revise.validate(options.method == "revise", options.inputs);
  refuse(!exact && options.needs_exact(), "--solver, --pareto and --write-lp are only for the exact method");
  const bool rows = options.printing.format == "rows";
  const Inputs& inputs = options.inputs;
  refuse(!options.reasons && !options.reasons_against.empty(), "--reasons-against needs --reasons");
  refuse(options.reasons && rows, "--format rows cannot show reasons; use text, jsonl or csv");
  refuse(options.reasons && inputs.paths.reference.empty() && (inputs.piped() || inputs.json_lines()),
         "--reasons needs --reference when the people come through a pipe or as JSON");
  refuse(inputs.json_lines() && (rows || options.row), "--format rows and --write-lp need people in CSV");
  refuse(options.top && (*options.top < 1 || *options.top > 1000), "--top is from 1 to 1000");
  refuse(options.pareto && options.top, "--pareto lists every best trade-off, so it takes no --top");
  refuse(options.write_lp.empty() == options.row.has_value(), "--write-lp FILE and --row N go together");
  refuse(options.row && !options.printing.out.empty(), "--write-lp prints no plans, so it takes no --out");
}

/// Without --reference, reasons are measured against the people themselves.
std::vector<std::vector<double>> sample_people(const Inputs& inputs, const io::People& people) {
  constexpr std::size_t most = 100'000;  // so that people still stream in bounded memory
  io::People again = people.others(inputs.paths.source(inputs.paths.people));
  std::vector<std::vector<double>> sample = again.read_sample(most);
  if (again.file().rows() > most)
    note(text("reasons: a sample of ", most, " of the ", again.file().rows(), " people stands for them"));
  return sample;
}

Explainer make_explainer(const ExplainFlags& flags, const io::Loaded& loaded) {
  ExplainerOptions options =
      with_solver(flags.solver, flags.method == "exact" || flags.needs_exact() ? Method::exact
                                : flags.method == "search"                     ? Method::search
                                : flags.method == "revise"                     ? Method::revise
                                                                               : Method::automatic);
  options.search.seed = flags.seed.value_or(0);
  const bool causal = !flags.inputs.under.empty();
  if (causal && options.method == Method::automatic) options.method = io::causal_method(loaded.problem);
  if (options.method == Method::revise || !flags.revise.manifold.empty())
    options.revise = [&](const Problem& problem) {
      return flags.revise.prepare(problem, flags.inputs, flags.seed.value_or(0));
    };
  options.diagnose =
      !flags.no_diagnosis && (flags.printing.format == "text" || flags.printing.format == "jsonl");
  options.regions = flags.printing.format == "jsonl";
  if (flags.reasons && !flags.row) {
    using enum ReasonOptions::Against;
    options.reasons = ReasonOptions{flags.reasons_against == "cutoff" ? just_approved : everyone};
    if (flags.inputs.paths.reference.empty()) options.population = sample_people(flags.inputs, loaded.people);
  }
  options.safeguards = flags.inputs.safeguards(loaded, flags.printing.threads);
  return io::explainer_of(loaded, std::move(options));
}

void note_method(const Explainer& explainer, const std::string& solver) {
  if (explainer.method() != Method::exact) {
    note(text("method: ", explainer.method() == Method::revise ? "revise" : "search",
              ", which proves nothing", explainer.obstacle().empty() ? "" : "; ", explainer.obstacle()));
    return;
  }
  note("method: exact" + (solver == "auto" ? "" : ", solver " + solver));
}

void note_population(const Reasons& reasons, const ExplainFlags& flags) {
  const io::Paths& paths = flags.inputs.paths;
  const bool given = !paths.reference.empty();
  const bool cut_off = flags.reasons_against == "cutoff";
  const std::size_t people = reasons.population();
  if (!given && !cut_off && people == 1)
    throw WrongCall{"--reasons needs --reference, since one person cannot be set against themselves"};
  note(text("reasons: ", reasons.estimated() ? "estimated " : "", "against ",
            reasons.sample() < people ? text("a sample of ", reasons.sample(), " of the ") : "", people,
            people == 1 ? " person" : " people", cut_off ? " just above the cut-off" : "", " in ",
            given ? paths.reference : paths.people,
            !given && people < 30 ? "; that is few, so give past applicants with --reference" : ""));
}

/// Counts, from any number of threads, what the summary warns of.
class Warnings {
 public:
  explicit Warnings(const Schema& schema) : schema_{schema}, protected_(schema.size_with_variables()) {}

  void count(const Explanation& found, bool default_work) {
    if (default_work && found.message.ends_with(out_of_default_work)) ++out_of_work_;
    if (default_work && found.diagnosis && !found.diagnosis->proved) ++undiagnosed_;
    if (!found.refusal) return;
    for (const Reason& reason : found.refusal->protected_reasons) ++protected_[reason.features[0]];
  }

  void print() const {
    if (const std::size_t people = out_of_work_; people > 0) {
      note(text("the default amount of work gave no proof for ", people, people == 1 ? " person" : " people",
                ": to search longer give --time-limit SECONDS, or --time-limit none to search until proved"));
    }
    if (const std::size_t people = undiagnosed_; people > 0) {
      note(text("the diagnosis is incomplete for ", people, people == 1 ? " person" : " people",
                " whose lack of a plan is proved: to search longer give --time-limit SECONDS"));
    }
    for (std::size_t f = 0; f < protected_.size(); ++f) {
      const std::size_t people = protected_[f];
      if (people == 0) continue;
      note(text("warning: the protected feature '", schema_[f].name, "' is a main reason for ", people,
                people == 1 ? " refusal" : " refusals"));
    }
  }

 private:
  const Schema& schema_;
  std::atomic<std::size_t> out_of_work_{0};
  std::atomic<std::size_t> undiagnosed_{0};
  std::vector<std::atomic<std::size_t>> protected_;  ///< By feature.
};

void write_program(const Exact& exact, io::People& people, const ExplainFlags& options, Output& output) {
  io::Person person;
  io::Cells cells;
  do {
    if (!people.next(person, cells)) {
      throw Error{text(people.file().name(), " has no row ", *options.row, "; rows count from 0")};
    }
  } while (person.record.row != *options.row);
  if (!person.error.empty()) throw Error{person.error};
  std::ostringstream program;
  try {
    ilp::write_lp(program, exact.program(person.values, person.request));
  } catch (const Error& error) {
    throw Error{text(people.file().place(person.record), ": ", error.what())};
  }
  output.write(program.view());
  output.commit();
}

int explain(const ExplainFlags& options) {
  validate(options);
  Output output{options.row ? options.write_lp : options.printing.out,
                options.inputs.all({options.revise.manifold})};
  const io::RulesFile rules = options.inputs.read_rules();
  if (options.pareto && rules.catalog.second_cost.empty()) {
    throw Error{"--pareto needs a second cost: name its column in the rules, under [catalog] second_cost"};
  }
  io::Loaded loaded = options.inputs.load(rules);
  const Problem& problem = loaded.problem;
  const Explainer explainer = make_explainer(options, loaded);
  options.revise.validate(explainer.method() == Method::revise, options.inputs);
  if (options.row) {
    write_program(explainer.exact(), loaded.people, options, output);
    return 0;
  }

  const io::Format format = options.printing.chosen_format();
  const io::AdviceOptions advice{.cut_off = rules.rules.target.probability,
                                 .graded = problem.graded(),
                                 .second_cost = options.pareto ? rules.catalog.second_cost : ""};
  const io::ResultWriter writer{
      loaded.people,
      problem.catalog(),
      {format, advice, options.ranked(), options.reasons, options.inputs.record(loaded)}};
  if (options.method == "auto") note_method(explainer, options.solver);
  if (explainer.reasons() != nullptr) note_population(*explainer.reasons(), options);
  Warnings warnings{problem.schema()};
  const auto answer = [&](const io::Person& person) {
    Request request = person.request;
    request.time_limit = options.time_limit;
    request.node_limit = options.node_limit;
    request.top = options.top.value_or(1);
    Explanation found =
        options.pareto ? explainer.pareto(person.values, request) : explainer.explain(person.values, request);
    warnings.count(found, !options.time_limit && !options.node_limit);
    return io::answer_of(std::move(found));
  };
  const Tally tally = answer_people(loaded.people, writer, options.printing, output, answer,
                                    options.inputs.json_lines() ? &options.inputs : nullptr);
  output.commit();
  note(tally.summary());
  note_safeguards(explainer);
  warnings.print();
  if (!explainer.has_moves()) {
    note("no one can change anything: give --actions, or costs in --rules, which `recourse init` drafts");
  }
  return tally.exit_status();
}

}  // namespace

Command explain_command() {
  const auto options = std::make_shared<ExplainFlags>();
  Command command{"explain", "Find the cheapest plan for each refused person"};
  options->inputs.add_flags(command.flags);
  options->inputs.add_safeguard_flags(command.flags);
  options->inputs.add_causal_flags(command.flags);
  options->printing.add_flags(command.flags);
  command.flags.insert(
      command.flags.end(),
      {{"--input NAME",
        &options->inputs.input,
        "Of --people; jsonl is a JSON object per line",
        false,
        {"csv", "jsonl"}},
       {"--method NAME", &options->method, "auto, exact, revise or search"},
       {"--solver NAME",
        &options->solver,
        "auto is native, helped by HiGHS if built in",
        false,
        {"auto", "native", "glpk", "highs"}},
       {"--top K", &options->top, "The K cheapest plans that use different actions or features"},
       {"--pareto", &options->pareto, "Every best trade-off between the cost and [catalog] second_cost"},
       {"--time-limit SECONDS", &options->time_limit_flag,
        "Per person; none searches until proved. Default: a fixed amount of work, about 2 s"},
       {"--node-limit N", &options->node_limit,
        "Search nodes per person, in place of the default amount of work"},
       {"--no-diagnosis", &options->no_diagnosis, "Do not work out why someone has no plan"},
       {"--write-lp FILE", &options->write_lp, "Write one person's integer program in LP format, and stop"},
       {"--row N", &options->row, "The person for --write-lp, from 0"},
       {"--seed N", &options->seed, "For methods that draw random numbers. Default: 0"},
       {"--reasons", &options->reasons, "Also give up to four main reasons for each refusal"},
       {"--reasons-against WHOM",
        &options->reasons_against,
        "All of --reference (else of --people), which is the default, or those just above the cut-off",
        false,
        {"all", "cutoff"}}});
  options->revise.add_flags(command.flags);
  command.run = [options] {
    if (!options->time_limit_flag.empty()) options->time_limit = read_time_limit(options->time_limit_flag);
    return explain(*options);
  };
  return command;
}

}  // namespace cli
