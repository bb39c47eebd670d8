#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "recourse/core/problem.hpp"
#include "recourse/io/actions_file.hpp"
#include "recourse/io/model_table.hpp"
#include "recourse/io/people.hpp"

namespace recourse {
namespace detail {

/// A name in the rules must be the model's, a column of the people file, or made by the rules themselves.
inline void check_mentions(const io::RulesFile& rules, const std::vector<std::string>& model_features,
                           const Schema& schema, const io::CsvFile& people) {
  Names known;
  for (const std::string& name : model_features)
    known.add(schema.find(name) ? name : name.substr(0, name.find('=')));
  for (std::size_t i = 0; i < schema.size_with_variables(); ++i) {
    if (i >= schema.size() || schema[i].derived) known.add(schema[i].name);
  }
  for (const auto& [feature, origin] : rules.mentions) {
    if (known.find(feature) || people.find(feature)) continue;
    for (const std::string& column : people.columns()) known.add(column);
    fail(origin, ": neither the model nor ", people.name(), " has a feature '", feature, "'",
         suggest(feature, known.list()));
  }
}

/// A column that only a `requires` cell names becomes a feature that no one can adjust.
inline void add_required_features(Rules& rules, const io::ActionsFile& actions, const Schema& schema,
                                  const io::CsvFile& people) {
  for (const auto& [condition, origin] : actions.requirements()) {
    if (schema.find(condition.feature)) continue;
    within(origin, "its condition", [&, &each = condition] {
      static_cast<void>(people.column(each.feature));
      if (to_number(each.value.text())) return;
      fail("the rules must list the values of '", each.feature, "'");
    });
    rules.features.try_emplace(condition.feature, FeatureRules{.type = Type::real, .origin = origin});
  }
}

}  // namespace detail

namespace io {

/// An empty path stands for no such file.
struct Paths {
  std::string people;  ///< "-" for standard input.
  std::string actions;
  std::string reference;  ///< People, for the costs that need data.
};

struct Loaded {
  Problem problem;
  People people;                   ///< Open, at the first row.
  std::vector<std::string> notes;  ///< What the user should be told, such as columns that were ignored.
};

/// Makes the problem that a model and files describe, checking the files against each other.
template <Classifier M>
Loaded load(M model, RulesFile rules, const Paths& paths) {
  std::vector<std::string> features;
  for (const auto& name : model.features()) features.emplace_back(name);
  detail::adopt_categories(rules.rules, detail::categories_of(model));
  Schema schema{features, rules.rules};
  CsvFile file = detail::open_people(paths.people, schema, rules);
  detail::check_mentions(rules, features, schema, file);

  Catalog catalog;
  std::vector<std::string> notes;
  if (!paths.actions.empty()) {
    const ActionsFile actions{paths.actions, schema, rules.catalog};
    detail::add_required_features(rules.rules, actions, schema, file);
    schema = Schema{features, rules.rules};
    catalog = actions.catalog(schema);
    if (std::string note = actions.ignored(schema); !note.empty()) notes.push_back(std::move(note));
  }
  People people{std::move(file), schema, rules};
  if (!paths.reference.empty()) {
    rules.rules.reference = People{paths.reference, schema}.read_all();
    if (rules.rules.reference.empty()) detail::fail(paths.reference, ": the reference has no rows");
  }
  return {Problem{std::move(model), std::move(catalog), std::move(rules.rules)}, std::move(people),
          std::move(notes)};
}

inline Loaded load(Model model, RulesFile rules, const Paths& paths) {
  return std::visit([&](auto& held) { return load(std::move(held), std::move(rules), paths); }, model);
}

}  // namespace io
}  // namespace recourse
