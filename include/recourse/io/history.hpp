#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recourse/io/actions_file.hpp"
#include "recourse/io/detail/column_profile.hpp"
#include "recourse/io/detail/missing_numbers.hpp"
#include "recourse/io/people.hpp"
#include "recourse/learned/history.hpp"

namespace recourse {
namespace io {

struct LoadedHistory {
  History history = {};
  std::vector<std::string> notes =
      {};  ///< What the user should be told, such as the features that were taken.
};

/// The schema of exactly these features, for reading people whom a generator is to answer.
inline Schema schema_of(const std::vector<Feature>& features) {
  std::vector<std::string> names;
  Rules rules;
  for (const Feature& feature : features) {
    FeatureRules& own = rules.features[names.emplace_back(feature.name)];
    own.type = feature.type;
    const bool numeric = std::ranges::equal(feature.levels, feature.numbers, {}, {},
                                            [](double number) { return detail::text(number); });
    if (numeric) own.values.assign(feature.numbers.begin(), feature.numbers.end());
    if (!numeric) own.values.assign(feature.levels.begin(), feature.levels.end());
  }
  return {names, rules};
}

/// Opens people whom a generator is to answer. Of the rules it takes only the id and `[model] missing`.
inline People people_with(const std::vector<Feature>& features, const Source& source,
                          const RulesFile& rules = {}) {
  return {source, schema_of(features), {.id = rules.id, .missing = detail::without_zero(rules.missing)}};
}

/// Reads the values of some features, such as a generator's, from the records of a file.
class FeatureColumns {
 public:
  /// Throws for a missing column. Borrows both arguments.
  FeatureColumns(const CsvFile& file, const std::vector<Feature>& features)
      : file_{file}, features_{features} {
    for (const Feature& feature : features) columns_.push_back(file.column(feature.name));
  }

  /// Leaves the record's cells in `cells`.
  [[nodiscard]] std::vector<double> read(const Record& record, Cells& cells) const {
    file_.split(record, cells);
    std::vector<double> values(features_.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      file_.at(record, columns_[i], [&] {
        values[i] = detail::cell_value(file_, features_[i], cells[columns_[i]]);
        features_[i].validate(values[i]);
      });
    }
    return values;
  }

 private:
  const CsvFile& file_;
  const std::vector<Feature>& features_;
  std::vector<std::size_t> columns_;
};

}  // namespace io

namespace detail::learned {

/// A history file, held in memory since the types of its columns are known only at the end.
class HistoryFile {
 public:
  HistoryFile(const io::Source& source, std::vector<std::string> expected, const io::RulesFile& rules)
      : file_{source, with_plan(std::move(expected))} {
    plan_ = file_.column("plan");
    io::Cells cells;
    for (io::Record record; file_.next(record);) {
      file_.split(record, cells);
      if (cells[plan_].empty()) {
        ++planless_;
      } else {
        records_.push_back(record);
      }
    }
    if (records_.empty()) fail(file_.name(), ": the history is empty: no row has a plan");
    file_.read_as_people(without_zero(rules.missing));
  }

  [[nodiscard]] std::vector<Feature> features(const io::RulesFile& rules,
                                              std::vector<std::string>& notes) const {
    check_mentions(rules);
    std::vector<std::string> names;
    Rules types;
    for (const ColumnProfile& profile : profile_columns(file_, records_, feature_names(rules))) {
      const auto found = rules.rules.features.find(profile.name);
      const FeatureRules own =
          type_of(profile, found == rules.rules.features.end() ? FeatureRules{} : found->second,
                  rules.rules.defaults);
      if (own.type == Type::category && own.values.empty() && own.codes.empty()) {
        notes.push_back(
            text("leaving out '", profile.name, "', ",
                 profile.levels.list().empty() ? "which is empty" : "whose text tells the rows apart"));
      } else {
        types.features[names.emplace_back(profile.name)] = own;
      }
    }
    if (names.empty()) fail(file_.name(), ": there is no column of features beside the plan");
    std::string listed;
    std::vector<Feature> all;
    for (const std::string& name : names) {
      all.push_back(Schema{{name}, Rules{.features = {{name, types.features[name]}}}}[0]);
      const Type type = all.back().type;
      append_all(listed, listed.empty() ? "" : ", ", name, type == Type::category ? " (category)" : "");
    }
    notes.push_back("features: " + listed);
    return all;
  }

  /// Fills in the people and plans.
  void read(History& history, std::vector<std::string>& notes) const {
    const io::FeatureColumns columns{file_, history.features};
    Names actions;
    for (const NamedAction& action : history.actions) actions.add(action.name);
    io::Cells cells;
    for (const io::Record& record : records_) {
      history.people.push_back(columns.read(record, cells));
      const std::string& plan = history.plans.emplace_back(unguarded(cells[plan_]));
      if (history.kind != PlanKind::id) file_.at(record, plan_, [&] { require_actions(plan, actions); });
    }
    if (history.actions.empty()) note_twins(history, notes);
    if (planless_ > 0) notes.push_back(text(file_.name(), ": leaving out rows with no plan: ", planless_));
  }

 private:
  static std::vector<std::string> with_plan(std::vector<std::string> names) {
    names.emplace_back("plan");
    return names;
  }

  /// With no catalog to tell, 'Insure' and 'insure' may be one action or two.
  void note_twins(const History& history, std::vector<std::string>& notes) const {
    if (history.kind == PlanKind::id) return;
    std::map<std::string, std::string> spellings;
    for (const std::string& plan : std::set<std::string>(history.plans.begin(), history.plans.end())) {
      for (const PlanPart& part : parse_plan(plan)) {
        std::string key = part.name;
        for (char& letter : key) letter = lower(letter);
        const std::string& first = spellings.try_emplace(key, part.name).first->second;
        if (first == part.name) continue;
        notes.push_back(text(file_.name(), ": ", excerpt(first), " and ", excerpt(part.name),
                             " differ only in letter case, and are taken as two actions"));
        return;
      }
    }
  }

  void check_mentions(const io::RulesFile& rules) const {
    Names made;
    for (const auto& encodings : {rules.rules.one_hot, rules.rules.thermometer}) {
      for (const Encoding& encoding : encodings) made.add(encoding.name);
    }
    for (const auto& [name, feature] : rules.rules.features) {
      if (!feature.sum.empty() || feature.ratio || feature.formula) made.add(name);
    }
    for (const auto& [feature, origin] : rules.mentions) {
      if (made.find(feature) || file_.find(feature)) continue;
      fail(origin, ": ", file_.name(), " has no feature '", feature, "'", suggest(feature, file_.columns()));
    }
  }

  /// `[model] features`, else every column that has a name and no other use.
  [[nodiscard]] std::vector<std::string> feature_names(const io::RulesFile& rules) const {
    Names names;
    for (const std::string& name : rules.features) {
      const std::string category = name.substr(0, name.find('='));
      names.add(!file_.find(name) && file_.find(category) ? category : name);
    }
    if (!rules.features.empty()) return names.list();
    if (!rules.id.empty()) static_cast<void>(file_.column(rules.id));
    std::vector<std::string> columns = unclaimed_columns(file_, rules);
    for (const auto& entry : rules.rules.features) {  // the rules' spelling of a name wins
      if (const auto column = file_.find(entry.first); column && !columns[*column].empty())
        columns[*column] = entry.first;
    }
    std::erase(columns, "");
    return columns;
  }

  /// What the rules declare, and for the rest what the cells show. A category with no values is to be left
  /// out.
  static FeatureRules type_of(const ColumnProfile& profile, const FeatureRules& declared,
                              const FeatureRules& defaults) {
    FeatureRules own{
        .type = declared.type, .values = declared.values, .codes = declared.codes, .origin = declared.origin};
    if (!own.values.empty() || !own.codes.empty()) {
      if (!own.type) own.type = defaults.type == Type::ordinal ? Type::ordinal : Type::category;
      return own;
    }
    if (!own.type) own.type = defaults.type;
    if (!own.type) own.type = profile.textual() ? Type::category : profile.binary ? Type::binary : Type::real;
    if (own.type == Type::category || own.type == Type::ordinal) own.values = defaults.values;
    if (own.type == Type::category && own.values.empty() && !profile.names_rows()) {
      own.values.assign(profile.levels.list().begin(), profile.levels.list().end());
    }
    return own;
  }

  io::CsvFile file_;
  std::size_t plan_ = 0;
  std::vector<io::Record> records_;
  std::size_t planless_ = 0;
};

}  // namespace detail::learned

namespace io {

/// Reads a CSV file of features and a `plan` column, as docs/learning.md describes it. Rows with no plan are
/// left out. `actions` is the path of an actions file, or empty. Throws at the first bad row.
inline LoadedHistory read_history(const Source& source, PlanKind kind, const RulesFile& rules = {},
                                  const Source& actions = {}) {
  const detail::learned::HistoryFile file{source, rules.features, rules};
  LoadedHistory loaded{{.kind = kind}};
  History& history = loaded.history;
  history.features = file.features(rules, loaded.notes);
  if (!actions.empty()) {
    const Schema schema = io::schema_of(history.features);
    const ActionsFile catalog{actions, schema, rules.catalog, false};
    history.actions = catalog.catalog(schema);
    if (std::string note = catalog.ignored(schema); !note.empty()) loaded.notes.push_back(std::move(note));
  }
  file.read(history, loaded.notes);
  return loaded;
}

/// Reads a history with the features of another, or of a generator, to evaluate on. Of the rules it
/// takes only `[model] missing`.
inline LoadedHistory read_history(const Source& source, PlanKind kind, const std::vector<Feature>& features,
                                  const RulesFile& rules = {}) {
  std::vector<std::string> names;
  names.reserve(features.size());
  for (const Feature& feature : features) names.push_back(feature.name);
  LoadedHistory loaded{{.kind = kind, .features = features}};
  detail::learned::HistoryFile{source, names, rules}.read(loaded.history, loaded.notes);
  return loaded;
}

}  // namespace io
}  // namespace recourse
