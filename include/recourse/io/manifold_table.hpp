#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "recourse/io/detail/column_profile.hpp"
#include "recourse/io/detail/missing_numbers.hpp"
#include "recourse/io/people.hpp"
#include "recourse/manifold/table.hpp"

namespace recourse {
namespace detail {

/// Where the rules are silent, 0 and 1 alone are binary and text is a category. Text with too many values for
/// that, such as names, is left out. A stray word among numbers is an error when the rows are read.
inline void declare_the_rest(const io::CsvFile& file, const std::vector<io::Record>& records,
                             io::RulesFile& rules, std::vector<std::string>& notes) {
  constexpr std::size_t most_levels = 200;
  auto& declared = rules.rules.features;
  std::vector<std::string> open = rules.features;
  std::erase_if(open, [&](const std::string& name) {
    const auto own = declared.find(name);
    const bool typed =
        own != declared.end() && (own->second.type.value_or(Type::category) != Type::category ||
                                  !own->second.values.empty() || !own->second.codes.empty());
    return !file.find(name) || typed || !rules.rules.defaults.values.empty();
  });
  for (const ColumnProfile& each : profile_columns(file, records, open)) {
    const bool category = declared.contains(each.name) && declared[each.name].type == Type::category;
    const std::vector<std::string>& levels = each.levels.list();
    if (!each.textual() && !category) {
      if (each.binary && !rules.rules.defaults.type) declared[each.name].type = Type::binary;
    } else if (levels.size() <= most_levels && !each.names_rows()) {
      declared[each.name].values.assign(levels.begin(), levels.end());
    } else {
      notes.push_back(text("left out '", each.name, "', whose text tells the rows apart or has over ",
                           most_levels, " values"));
      std::erase(rules.features, each.name);
    }
  }
}

/// Unless `[model] features` lists them: every column that has no other use, or that the rules describe.
inline void choose_features(const io::CsvFile& file, io::RulesFile& rules) {
  if (!rules.features.empty()) return;
  rules.features = unclaimed_columns(file, rules);
  for (const auto& feature : rules.rules.features) {
    if (const auto column = file.find(feature.first)) rules.features[*column] = feature.first;
  }
  std::erase(rules.features, "");
}

/// All but the empty rows. It leaves the file taking the rules' further cells as missing.
inline std::vector<io::Record> read_records(io::CsvFile& file, const io::RulesFile& rules) {
  std::vector<io::Record> records;
  for (io::Record record; file.next(record);) records.push_back(record);
  if (records.empty()) fail(file.name(), " has no people to learn from");
  file.read_as_people(without_zero(rules.missing));
  return records;
}

/// In schema order. Throws at the first bad row.
inline std::vector<std::vector<double>> read_values(io::CsvFile file, std::vector<io::Record> records,
                                                    const Schema& schema, io::RulesFile& rules) {
  check_mentions(rules, {}, schema, file);
  const io::People reader{std::move(file), schema, {.missing = without_zero(rules.missing)}};
  std::vector<std::vector<double>> people;
  io::Person person;
  io::Cells cells;
  for (io::Record& record : records) {
    person.record = std::move(record);
    reader.read(person, cells);
    if (!person.error.empty()) throw Error{person.error, ErrorKind::person};
    people.push_back(person.values);
  }
  return people;
}

}  // namespace detail

namespace io {

/// People for a manifold to learn from, with no model at hand. The features are `[model] features`, else
/// every column that has no other use or that the rules describe. Throws at the first bad row.
inline ManifoldTable read_manifold_table(const Source& source, RulesFile rules,
                                         std::vector<std::string>& notes, ManifoldTableOptions options = {}) {
  CsvFile file = detail::open_people(source, Schema{rules.features, {}}, rules);
  detail::choose_features(file, rules);
  std::vector<Record> records = detail::read_records(file, rules);
  detail::declare_the_rest(file, records, rules, notes);
  const Schema schema{rules.features, rules.rules};
  const auto people = detail::read_values(std::move(file), std::move(records), schema, rules);
  return manifold_table(rules.features, rules.rules, people, options);
}

}  // namespace io
}  // namespace recourse
