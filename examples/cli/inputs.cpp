#include "inputs.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <utility>

#include "recourse/io/explainer.hpp"
#include "recourse/io/model_file.hpp"
#include "recourse/io/record.hpp"

namespace cli {

using namespace recourse;

static_assert(library_version == RECOURSE_VERSION,
              "core/version.hpp and CMakeLists.txt must give one version");

namespace {

/// No reader of models would know what to say of one. A pipe is left unread.
void refuse_cevae(const io::Source& model) {
  constexpr std::string_view signature = "RCRS-CEV";
  std::string start(signature.size(), '\0');
  std::error_code unknown;
  if (std::filesystem::is_regular_file(model.path, unknown))
    std::ifstream{model.path, std::ios::binary}.read(start.data(), std::ssize(start));
  if ((model.content ? *model.content : start).starts_with(signature))
    throw WrongCall{model.path +
                    " is a CEVAE: it is for effects, and for explain and check with --under TREATMENT"};
}

}  // namespace

Flag Inputs::encoding_flag() {
  return {"--encoding NAME", &paths.encoding,
          "Of the CSV files, such as windows-1252 or UTF-16. Default: UTF-8"};
}

void Inputs::add_required_flags(std::vector<Flag>& flags) {
  flags.push_back({"--model FILE", &models,
                   "XGBoost, LightGBM, ONNX, or CSV of coefficients, thresholds or points", true});
  flags.push_back({"--people FILE", &paths.people, "CSV with a header; - for standard input", true});
  flags.push_back(encoding_flag());
}

void Inputs::add_flags(std::vector<Flag>& flags) {
  add_required_flags(flags);
  flags.push_back({"--actions FILE", &paths.actions, "CSV with a row per named action"});
  flags.push_back({"--rules FILE", &rules, "TOML; `recourse init` drafts one"});
  flags.push_back(
      {"--reference FILE", &paths.reference, "People, for reasons and for the costs that need data"});
}

void Inputs::add_safeguard_flags(std::vector<Flag>& flags) {
  flags.push_back({"--sibling MODEL", &siblings,
                   "For [target] survive: the model trained again, on another sample; give at least 3"});
  flags.push_back(
      {"--forest FILE", &forest, "For [realism]: an isolation forest. Default: one fitted on --reference"});
}

void Inputs::add_causal_flags(std::vector<Flag>& flags) {
  flags.push_back(
      {"--under TREATMENT", &under, "For a --model from `recourse cevae`: what everyone is given"});
  flags.push_back({"--good OUTCOME", &good, "With --under: the outcome to seek; high or low for an amount"});
}

std::vector<std::string> Inputs::all(std::vector<std::string> others) const {
  if (paths.people.empty()) throw WrongCall{"the file of people has no name"};
  others.insert(others.end(), models.begin(), models.end());
  others.insert(others.end(), siblings.begin(), siblings.end());
  others.insert(others.end(), {forest, rules, paths.people, paths.actions, paths.reference});
  if (std::ranges::count(others, "-") > 1) throw WrongCall{"only one file can be standard input"};
  try {
    if (!paths.encoding.empty()) io::check_encoding(paths.encoding);
  } catch (const Error& error) {
    throw WrongCall{error.what()};
  }
  return others;
}

io::Source Inputs::source(const std::string& path, bool encoded) const {
  const auto [found, added] = opened.try_emplace(path, path);
  if (added) found->second = io::repeatable(path);
  io::Source source = found->second;
  if (encoded) source.encoding = paths.encoding;
  return source;
}

io::Source Inputs::people() const {
  return rereads_people ? source(paths.people) : paths.source(paths.people);
}

InputRecord Inputs::record(const io::Loaded& loaded) const {
  std::vector<io::Source> all;
  all.reserve(models.size());
  for (const std::string& path : models) all.push_back(source(path));
  return io::record_of(all, source(rules), source(paths.actions), loaded.weights);
}

io::Model Inputs::read_model(io::RulesFile& file) const {
  if (models.size() != 1) throw WrongCall{"this command takes --model once"};
  refuse_cevae(models[0]);
  const bool listed = !file.features.empty();
  std::vector<std::string> weights;
  io::Model model = io::read_model(models[0], file, paths.source(paths.people), &weights);
  std::ranges::for_each(weights, protect_input);
  if (!listed && !file.features.empty())
    note(text(models[0], " names no features: taking the columns of ", paths.people, " in order"));
  return model;
}

io::RulesFile Inputs::read_rules() const {
  return rules.empty() ? io::RulesFile{} : io::read_rules(source(rules, false));
}

io::Loaded Inputs::load(io::RulesFile file, std::optional<io::Model> model) const {
  if (!scores) file.expected.clear();
  io::Sources sources{
      .rules = std::move(file), .actions = source(paths.actions), .reference = paths.source(paths.reference)};
  for (const std::string& path : models) sources.models.push_back(source(path));
  for (const std::string& path : siblings) sources.siblings.push_back(paths.source(path));
  sources.forest = forest;
  if (!json_lines()) sources.people = people();
  if (under.empty()) std::ranges::for_each(sources.models, refuse_cevae);
  if (under.empty() && !good.empty())
    throw WrongCall{"--good needs --under; for other models give [target] class"};
  io::Loaded loaded = !under.empty() ? load_causal(std::move(sources))
                      : model        ? io::load(std::move(*model), std::move(sources))
                                     : io::load(std::move(sources));
  std::ranges::for_each(loaded.other_files, protect_input);
  std::ranges::for_each(loaded.notes, note);
  return loaded;
}

Safeguards Inputs::safeguards(const io::Loaded& loaded, std::optional<std::uint64_t> threads) const {
  constexpr std::size_t most_people = 20'000;
  constexpr std::uint64_t most_threads = 1024;
  Safeguards all = loaded.safeguards;
  all.threads = std::min(threads.value_or(0), most_threads);
  const Target& target = loaded.problem.rules().target;
  if ((target.survive || target.survive_margin) && siblings.empty())
    throw WrongCall{
        "[target] survive needs --sibling MODEL, at least 3 times: the model, trained again on other "
        "samples"};
  if (!target.survive || target.survive_margin || !paths.reference.empty()) return all;
  if ((piped() && !rereads_people) || json_lines()) {
    throw WrongCall{
        "[target] survive needs --reference to calibrate on when the people come through a pipe or as JSON; "
        "or give the margin of an earlier run as [target] survive_margin"};
  }
  all.people = loaded.people.others(people()).read_sample(most_people);
  return all;
}

std::string files_in_words(const std::vector<std::string>& names) {
  std::string words;
  for (const std::string& name : names) append(words, words.empty() ? "the " : " and the ", name);
  return words;
}

void note_safeguards(const Explainer& explainer) {
  if (const auto& floor = explainer.floor())
    note(text("realism: plans keep an isolation forest's score of at least ",
              std::round(floor->score * 1e4) / 1e4));
  if (!explainer.survival()) return;
  const Survival& found = *explainer.survival();
  const Target& target = explainer.problem().rules().target;
  std::string words =
      text("survival: the mean of ", found.siblings, " siblings must pass by a margin of ", found.margin);
  if (target.survive_margin) return note(words + ", as given; nothing was measured");
  if (found.plans == 0)
    return note(words +
                ", a guess from their spread; nothing was measured, as no one in the sample got a plan");
  append(words, "; siblings left out approved ", std::round(found.share * 1000) / 10, "% of ", found.plans,
         " plans, from ", found.tried, " tries");
  if (found.share < target.survive)
    append(words, "; that is short of survive = ", target.survive.value_or(0));
  note(words);
}

}  // namespace cli
