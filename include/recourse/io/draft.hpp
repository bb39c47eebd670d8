#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "recourse/core/detail/categories.hpp"
#include "recourse/io/advice.hpp"
#include "recourse/io/model.hpp"
#include "recourse/io/people.hpp"
#include "recourse/io/rules_file.hpp"

namespace recourse {
namespace detail {

/// What the rows show of one feature.
struct Survey {
  static constexpr std::size_t max_levels = 1000;

  std::string name;
  std::size_t column = 0;
  bool category = false;
  std::map<std::string, std::string> levels;  ///< By a key that is the same for all spellings of a level.
  Range range{infinity, -infinity};
  bool whole = true;
  std::size_t blanks = 0;
  Categories known;    ///< As the model names them, if it does.
  bool coded = false;  ///< The model splits it as a category, but has no names.
  FeatureRules given;  ///< The rules that may list its levels,
  Feature listed;      ///< and the feature that they make.

  static std::string key(std::string_view level) {
    const auto number = to_local_number(level);
    std::string out = number ? text(*number) : std::string{level};
    std::ranges::transform(out, out.begin(), lower);
    return out;
  }

  void add(const io::CsvFile& file, std::string_view cell) {
    if (listed.has_levels()) {
      if (is_missing(cell_value(file, listed, cell))) ++blanks;
      return;
    }
    if (category && !is_blank(cell)) {
      if (!known.names.empty() && !levels.contains(key(cell))) {
        if (known.unseen == Categories::Unseen::as_missing) return;
        if (known.unseen == Categories::Unseen::refused) fail("the model never saw ", excerpt(cell));
      }
      levels.try_emplace(key(cell), to_local_number(cell) ? key(cell) : std::string{cell});
      if (levels.size() > max_levels) fail("a category may have at most ", max_levels, " values");
      return;
    }
    const double value = file.number(cell);
    if (is_missing(value)) {
      ++blanks;
      return;
    }
    range = range.including(value);
    whole = whole && value == std::floor(value) && std::abs(value) < 1e15;
  }
};

/// One survey per feature. The inputs `housing=own` and `housing=rent` share the column `housing`.
inline std::vector<Survey> plan_surveys(const std::vector<std::string>& inputs, const io::CsvFile& file) {
  std::vector<Survey> surveys;
  Names names;
  for (const std::string& input : inputs) {
    const std::string source = input.substr(0, input.find('='));
    const bool category = source != input && !file.find(input) && file.find(source);
    const std::string& name = category ? source : input;
    if (names.add(name)) surveys.push_back({.name = name, .column = file.column(name)});
    if (!category) continue;
    Survey& survey = surveys[*names.find(name)];
    const std::string level = input.substr(source.size() + 1);
    survey.category = true;
    if (!survey.levels.try_emplace(Survey::key(level), level).second)
      survey.levels.try_emplace("=" + level, level);
  }
  return surveys;
}

/// Marks the features that the model reads as categories.
inline void note_categories(std::vector<Survey>& surveys, const io::Model& model) {
  for (const Categories& known : std::visit([](const auto& held) { return categories_of(held); }, model)) {
    const auto survey = std::ranges::find(surveys, known.feature, &Survey::name);
    if (survey == surveys.end()) continue;
    survey->category = true;
    survey->known = known;
    for (const std::string& name : known.names) survey->levels.try_emplace(Survey::key(name), name);
  }
  const auto* trees = std::get_if<TreeEnsemble>(&model);
  if (trees == nullptr || surveys.size() != trees->features().size()) return;
  for (const Tree& tree : trees->tree_form().trees) {
    for (const TreeNode& node : tree.nodes) {
      if (node.categories.empty() || surveys[node.feature].category) continue;
      surveys[node.feature].category = surveys[node.feature].coded = true;
    }
  }
}

/// Levels that the rules list are kept as they are, since their order may be that of the model's codes.
inline void note_given_levels(std::vector<Survey>& surveys, const Rules& rules) {
  const auto lists = [](const FeatureRules& each) { return !each.values.empty() || !each.codes.empty(); };
  for (Survey& survey : surveys) {
    const auto found = rules.features.find(survey.name);
    const FeatureRules own = found == rules.features.end() ? FeatureRules{} : found->second;
    survey.given = lists(own) ? own : rules.defaults;
    if (!lists(survey.given) || !own.sum.empty() || own.ratio) continue;
    survey.listed =
        Schema{{survey.name}, Rules{.defaults = rules.defaults, .features = {{survey.name, own}}}}[0];
    survey.category = survey.category || survey.listed.has_levels();
  }
}

inline void append_list(std::string& out, const std::vector<Value>& values) {
  const char* joint = "";
  out += '[';
  for (const Value& value : values) {
    out += std::exchange(joint, ", ");
    value.is_number() ? append(out, value.number()) : append_json(out, value.text());
  }
  out += "]\n";
}

inline std::string toml_key(std::string_view name) {
  const auto bare = [](char c) { return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z') || c == '_'; };
  return std::ranges::all_of(name, bare) ? std::string{name} : quoted(name);
}

inline void draft_number(std::string& out, const Survey& survey) {
  const auto [min, max] = survey.range;
  const double span = max - min;
  if (span <= 1e-12 || span >= 1e15) {
    out += min > max    ? "# No row has a value"
           : min == max ? text("# Every row has ", min)
                        : text("# It runs from ", min, " to ", max);
    out += ", so it is left fixed. To let people adjust it, give min, max and unit_cost.\n";
    return;
  }
  if (survey.whole && min == 0 && max == 1) {
    out += "type = \"binary\"\ndirection = \"any\"\nunit_cost = 1\n";
    return;
  }
  const double step = survey.whole && span <= 1e5 ? 1 : round_step(span);
  append_all(out, "type = \"", survey.whole ? "integer" : "real", "\"\nmin = ", min, "\nmax = ", max,
             "\nstep = ", step, "\ndirection = \"any\"\nunit_cost = ");
  append_rounded(out, 1 / span, 3);
  out += '\n';
}

inline void draft_given_levels(std::string& out, const Survey& survey) {
  const FeatureRules& given = survey.given;
  append_all(out, "type = \"", survey.listed.type == Type::ordinal ? "ordinal" : "category", "\"\n");
  if (!given.values.empty()) append_list(out += "values = ", given.values);
  if (!given.codes.empty()) append_list(out += "codes = ", {given.codes.begin(), given.codes.end()});
  if (survey.listed.levels.size() > 1) out += "direction = \"any\"\nfixed_cost = 1\n";
}

inline void draft_feature(std::string& out, const Survey& survey) {
  append_all(out, "\n[features.", toml_key(survey.name), "]\n");
  if (survey.blanks > 0 && (survey.category || survey.range.min <= survey.range.max)) {
    append_all(out, "# Missing in ", survey.blanks, survey.blanks == 1 ? " row.\n" : " rows.\n");
  }
  if (!survey.category) return draft_number(out, survey);
  if (survey.listed.has_levels()) return draft_given_levels(out, survey);
  out += "type = \"category\"   # if the values have an order: \"ordinal\", and list them lowest first\n";
  std::vector<std::string> names;
  names.reserve(survey.levels.size());
  for (const auto& level : survey.levels) names.push_back(level.second);
  std::vector<Value> values{names.begin(), names.end()};
  if (survey.coded) {
    std::ranges::sort(names);
    values = as_values(names);
    out +=
        "# CHECK: the model has only codes. A number is its own code; names get theirs in the order below,\n"
        "# which is that of pandas only if these are all the names that it was trained on.\n";
  }
  const bool all_known = !survey.known.names.empty() && names.size() <= survey.known.names.size();
  append_list(out += all_known ? "# values = " : "values = ", values);
  if (names.size() > 1) out += "direction = \"any\"\nfixed_cost = 1\n";
}

inline void draft_target(std::string& out, const io::Model& model, const io::RulesFile& given) {
  if (!given.features.empty()) {
    append_list(out += "[model]   # the inputs, in the order of training\nfeatures = ",
                {given.features.begin(), given.features.end()});
    out += '\n';
  }
  out += "[target]\nclass = 1           # the good outcome";
  if (classes_of(model) > 2) append_all(out, ", from 0 to ", classes_of(model) - 1);
  if (!gives_score(model)) return append(out, "\nprobability = 0.5   # approved means strictly above this\n");
  append_all(out, ": 1 for a score strictly above the cut-off, 0 for one below\nscore = ",
             given.rules.target.score.value_or(1),
             given.rules.target.score ? "\n" : "   # SET YOUR CUT-OFF\n");
}

inline constexpr std::string_view draft_opening =
    R"(# A draft of the rules, made from the data. Edit it before you rely on the advice.
#
# ONLY YOU KNOW WHAT IS IMMUTABLE. The data cannot tell, so this draft lets people change every feature that
# varies, even their age or their past. Go through the features and set each direction:
#
#   direction = "none"   immutable
#   direction = "up"     can only rise, as "down" can only fall
#
# min and max are the extremes in the data. The costs are placeholders: crossing a feature's whole range costs
# about 1. Replace them with money, time or effort. A feature with no cost changes only through named actions.

)";

inline constexpr std::string_view draft_closing = R"(
# Further rules, as examples.
#
# [limits]
# changes = 3                           # features that may end up different
#
# [[linear]]                            # min <= sum of weight * final value <= max
# terms = { income = 0.4, debt = -1 }
# min = 0
#
# [[one_hot]]                           # columns of 0 and 1 of which exactly one is 1
# name = "region"
# columns = ["north", "south"]
#
# [[side_effect]]                       # a year more at work is a year older
# source = "years_employed"
# target = "age"
)";

}  // namespace detail

namespace io {

struct Draft {
  std::string toml;
  std::size_t rows = 0;
  std::size_t bad_rows = 0;
  std::vector<std::string> errors;  ///< Of the first ten bad rows.
};

/// Drafts commented rules for a model's features from the people in a file: types, ranges, steps and costs.
/// They load as they stand. A bad row is counted, and the rest are still read. Of `given`, the id, the
/// model's features, each feature's levels and the cut-off of a score are kept.
inline Draft draft_rules(const Model& model, const std::string& people_path, const RulesFile& given = {}) {
  constexpr std::size_t max_errors = 10;
  const std::vector<std::string>& model_features = detail::features_of(model);
  std::vector<std::string> expected = model_features;
  for (const std::string& name : model_features) expected.push_back(name.substr(0, name.find('=')));
  CsvFile file{people_path, expected};
  std::vector<detail::Survey> surveys = detail::plan_surveys(model_features, file);
  detail::note_categories(surveys, model);
  detail::note_given_levels(surveys, given.rules);
  Draft draft;
  Cells cells;
  for (Record record; file.next(record); ++draft.rows) {
    try {
      file.split(record, cells);
      for (detail::Survey& each : surveys)
        file.at(record, each.column, [&] { each.add(file, cells[each.column]); });
    } catch (const Error& error) {
      if (++draft.bad_rows <= max_errors) draft.errors.emplace_back(error.what());
    }
  }
  if (draft.rows == 0) detail::fail(file.name(), ": there are no people to draft rules from");
  if (draft.rows == draft.bad_rows) detail::fail("no row could be read; ", draft.errors.front());

  draft.toml = detail::draft_opening;
  const std::string id = given.id.empty() ? "id" : given.id;
  draft.toml += file.find(id) ? "id = " + detail::quoted(id) : "# id = \"COLUMN\"";
  draft.toml += "   # the column that names each person\n\n";
  detail::draft_target(draft.toml, model, given);
  for (const detail::Survey& survey : surveys) detail::draft_feature(draft.toml, survey);
  draft.toml += detail::draft_closing;
  return draft;
}

}  // namespace io
}  // namespace recourse
