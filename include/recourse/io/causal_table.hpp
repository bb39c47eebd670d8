#pragma once

// People with their treatments and outcomes, from a table: for a CEVAE to learn from, or to answer.

#include <algorithm>
#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recourse/io/manifold_table.hpp"
#include "recourse/manifold/cevae.hpp"

namespace recourse {
namespace detail {

inline bool has_price(const FeatureRules& rules) {
  return has_rate(rules) || rules.fixed_cost || !rules.moves.empty();
}

/// A cell that must be known, with a number spelled as the library spells it.
inline std::string known_cell(const io::CsvFile& file, std::string_view cell) {
  const bool numeric = to_local_number(cell).has_value();
  if (is_blank(cell) || file.is_listed_missing(cell) || (numeric && is_missing(file.value(cell))))
    fail("it is missing; everyone needs a treatment and an outcome, so fill it in or take the row out");
  return numeric ? text(file.number(cell)) : std::string{unguarded(cell)};
}

/// The treatment as 0 or 1, or the outcome.
inline double causal_value(const io::CsvFile& file, const io::Record& record, const io::Cells& cells,
                           std::size_t place, const CausalColumn& column) {
  return file.at(record, place, [&]() -> double {
    const std::string cell = known_cell(file, cells[place]);
    if (!column.labels.empty()) return column.value_of(cell);
    const double number = file.number(cells[place]);
    if (std::abs(number) >= 1e30) fail(number, " is too large: it must be below 1e30 in size");
    return number;
  });
}

/// One of the values in a column, however it is spelled.
struct SeenValue {
  std::string label;
  std::string place;  ///< Of its first cell.
  std::size_t people = 0;
};

/// Throws if a few numbers far from 0 and 1, such as 99 for unknown, would make amounts of a yes or no.
inline void refuse_codes(const std::map<std::string, SeenValue>& by_key, std::size_t people) {
  if (!by_key.contains("0") || !by_key.contains("1")) return;
  if (10 * (by_key.at("0").people + by_key.at("1").people) < 9 * people) return;
  const SeenValue* code = nullptr;
  for (const auto& [key, seen] : by_key) {
    if (key == "0" || key == "1") continue;
    const double number = to_number(key).value_or(2);
    if (number > 0 && number < 7) return;  // It may be a count.
    code = &seen;
  }
  if (code != nullptr) {
    fail(code->place, ": ", excerpt(code->label),
         " looks like a code for unknown, among outcomes of 0 and 1; ", "fill it in or take the row out");
  }
}

/// Finds a column's two labels. Numbers are in order of size; a no comes first and a yes last; and other
/// words go by the alphabet. With `may_be_real`, a column of more than two numbers has none.
inline CausalColumn find_labels(const io::CsvFile& file, const std::vector<io::Record>& records,
                                std::size_t place, bool may_be_real) {
  std::map<std::string, SeenValue> by_key;
  std::size_t numbers = 0;
  io::Cells cells;
  for (const io::Record& record : records) {
    file.split(record, cells);
    const std::string cell = file.at(record, place, [&] { return known_cell(file, cells[place]); });
    SeenValue& seen = by_key[label_key(cell)];
    if (seen.people++ > 0) continue;
    seen = {cell, file.place(record, place), 1};
    if (to_number(cell)) ++numbers;
  }
  CausalColumn column{file.columns()[place], {}};
  if (may_be_real && numbers > 2) {
    refuse_codes(by_key, records.size());
    return column;
  }
  if (by_key.size() == 1) {
    fail(file.name(), ": everyone has ", excerpt(by_key.begin()->second.label), " as '", column.name,
         "', so no effect can be learned");
  }
  if (by_key.size() > 2) {
    const SeenValue& rarest =
        std::ranges::min_element(by_key, {}, [](const auto& each) { return each.second.people; })->second;
    fail(rarest.place, ": ", excerpt(rarest.label), " is the rarest of ", by_key.size(), " values; ",
         may_be_real ? "an outcome has two values, or is a number" : "a treatment has two values");
  }
  column.labels = map_to_vector(by_key, [](const auto& each) { return each.second.label; });
  const bool reversed = numbers == 2
                            ? to_number(column.labels[0]) > to_number(column.labels[1])
                            : label_key(column.labels[0]) == "1" || label_key(column.labels[1]) == "0";
  if (reversed) std::ranges::reverse(column.labels);
  return column;
}

/// Puts the label of the treated second.
inline void order_treatments(CausalColumn& treatment, const std::string& treated) {
  std::vector<std::string>& labels = treatment.labels;
  if (!treated.empty()) {
    if (treatment.value_of(treated) == 0) std::ranges::reverse(labels);
  } else if (label_key(labels[0]) != "0" || label_key(labels[1]) != "1") {
    fail("'", treatment.name, "' is ", excerpt(labels[0]), " or ", excerpt(labels[1]),
         ": say which of them the treated have");
  }
}

/// Throws if an attribute has one value for all with the label 0, and another for all with the label 1.
template <class Number>
void refuse_copies(const CausalTable& table, const CausalColumn& column, const std::vector<Number>& values) {
  constexpr std::size_t least_people = 20;  // Fewer may agree by chance.
  if (column.labels.empty() || values.size() < least_people) return;
  for (std::size_t c = 0; c < table.columns.size(); ++c) {
    const auto cell = [&](std::size_t i) { return row_of(table.data.rows, static_cast<nn::Index>(i))[c]; };
    std::array<float, 2> usual{};
    for (std::size_t i = 0; i < values.size(); ++i) usual.at(static_cast<std::size_t>(values[i])) = cell(i);
    const auto same = [](float a, float b) { return a == b || (std::isnan(a) && std::isnan(b)); };
    bool copy = !same(usual[0], usual[1]);
    for (std::size_t i = 0; copy && i < values.size(); ++i)
      copy = same(cell(i), usual.at(static_cast<std::size_t>(values[i])));
    if (copy) {
      fail("'", table.columns[c].name, "' only repeats '", column.name, "', so it cannot be an attribute: ",
           "take it out of the table, or list the attributes as [model] features");
    }
  }
}

}  // namespace detail

namespace io {

struct CausalTableOptions {
  std::string treatment = {};  ///< The name of its column, which has two values.
  std::string outcome = {};    ///< Likewise; or it holds numbers.
  std::string treated = {};    ///< The label of the treated. Yes and no, or 1 and 0, need none.
  /// On the features that no one can adjust; if the rules price none, on those whose direction is "none".
  bool condition = true;
};

/// As `read_manifold_table`, with two columns set apart from the attributes. Throws if the rules make either
/// a feature, or another column repeats it.
inline CausalTable read_causal_table(const Source& source, RulesFile rules, const CausalTableOptions& options,
                                     std::vector<std::string>& notes) {
  std::vector<std::string> expected = rules.features;
  expected.insert(expected.end(), {options.treatment, options.outcome, rules.id});
  std::erase(expected, "");
  CsvFile file{source, expected};
  const std::array places{file.column(options.treatment), file.column(options.outcome)};
  if (places[0] == places[1]) detail::fail("'", options.outcome, "' cannot be both treatment and outcome");
  const auto is_apart = [&](const std::string& name) {
    return std::ranges::count(places, file.find(name)) != 0;
  };
  const auto refuse_leak = [&](const std::string& name) {
    if (!is_apart(name)) return;
    detail::fail("the rules make '", name, "' a feature, but it is the ",
                 file.find(name) == places[0] ? "treatment" : "outcome", ": take it out of them");
  };
  std::ranges::for_each(rules.features, refuse_leak);
  for (const auto& feature : rules.rules.features) refuse_leak(feature.first);
  detail::choose_features(file, rules);
  std::erase_if(rules.features, is_apart);

  std::vector<Record> records = detail::read_records(file, rules);
  CausalTable table{.treatment = detail::find_labels(file, records, places[0], false),
                    .outcome = detail::find_labels(file, records, places[1], true)};
  detail::order_treatments(table.treatment, options.treated);
  Cells cells;
  for (const Record& record : records) {
    file.split(record, cells);
    table.data.treatments.push_back(
        static_cast<int>(detail::causal_value(file, record, cells, places[0], table.treatment)));
    table.data.outcomes.push_back(detail::causal_value(file, record, cells, places[1], table.outcome));
  }

  detail::declare_the_rest(file, records, rules, notes);
  if (rules.features.empty()) detail::fail(file.name(), " has no attribute beside the treatment and outcome");
  const Schema schema{rules.features, rules.rules};
  for (std::size_t f = 0; f < schema.size(); ++f) refuse_leak(schema[f].name);
  if (schema.size_with_variables() > schema.size()) {
    detail::fail("a CEVAE cannot read '", schema[schema.size()].name,
                 "' from several columns: give it as one, a category or an ordinal");
  }
  const auto people = detail::read_values(std::move(file), std::move(records), schema, rules);
  const auto priced = [](const auto& feature) { return detail::has_price(feature.second); };
  if (!detail::has_price(rules.rules.defaults) && std::ranges::none_of(rules.rules.features, priced))
    rules.rules.defaults.unit_cost = 1;
  ManifoldTable attributes = manifold_table(rules.features, rules.rules, people, {options.condition});
  table.columns = std::move(attributes.columns);
  table.data.rows = std::move(attributes.rows);
  detail::refuse_copies(table, table.treatment, table.data.treatments);
  detail::refuse_copies(table, table.outcome, table.data.outcomes);
  return table;
}

/// A table of people for a trained CEVAE, which knows their types. Of the rules it takes only `id` and
/// `[model] missing`.
class CevaePeople {
 public:
  CevaePeople(Cevae cevae, const Source& source, const RulesFile& rules = {})
      : cevae_{std::move(cevae)},
        people_{source, schema_of(cevae_), {.id = rules.id, .missing = detail::without_zero(rules.missing)}},
        binding_{people_.schema(), cevae_.columns()} {}
  CevaePeople(const CevaePeople&) = delete;
  CevaePeople& operator=(const CevaePeople&) = delete;

  [[nodiscard]] People& people() { return people_; }

  /// The expected outcome of someone from `people()`, untreated and treated. Throws for a bad row.
  [[nodiscard]] std::array<double, 2> outcomes(const Person& person) const {
    nn::Matrix row(1, std::ssize(cevae_.columns()));
    write_row(person, detail::row_of(row, 0));
    return {cevae_.expected_outcomes(row, 0)[0], cevae_.expected_outcomes(row, 1)[0]};
  }

  /// Reads everyone who is left, and throws at the first bad row. If the table lacks the treatment or the
  /// outcome, the estimate is the model's alone.
  [[nodiscard]] EffectEstimate estimate_effect() {
    const CsvFile& file = people_.file();
    const auto treatment = file.find(cevae_.treatment_column().name);
    const auto outcome = file.find(cevae_.outcome_column().name);
    const std::size_t width = cevae_.columns().size();
    std::vector<float> values;
    Observations data;
    Cells cells;
    for (Person person; people_.next(person, cells);) {
      if (file.is_empty(person.record.line.text)) continue;
      values.resize(values.size() + width);
      write_row(person, std::span{values}.last(width));
      if (!treatment || !outcome) continue;
      data.treatments.push_back(static_cast<int>(
          detail::causal_value(file, person.record, cells, *treatment, cevae_.treatment_column())));
      data.outcomes.push_back(
          detail::causal_value(file, person.record, cells, *outcome, cevae_.outcome_column()));
    }
    if (values.empty()) detail::fail(file.name(), " has no people");
    data.rows.resize(static_cast<nn::Index>(values.size() / width), static_cast<nn::Index>(width));
    std::ranges::copy(values, data.rows.data());
    if (treatment && outcome) return cevae_.estimate_effect(data);
    const double mean = cevae_.average_effect(data.rows);
    return {
        .effect = mean, .modelled = mean, .people = values.size() / width, .basis = EffectBasis::model_only};
  }

 private:
  static Schema schema_of(const Cevae& cevae) {
    std::vector<std::string> names;
    Rules rules;
    for (const ManifoldColumn& column : cevae.columns()) {
      FeatureRules& own = rules.features[names.emplace_back(column.name)];
      own.values = detail::as_values(column.levels);
      if (column.likelihood == Likelihood::binary) own.type = Type::binary;
      if (column.likelihood == Likelihood::category) own.type = Type::category;
      if (column.likelihood == Likelihood::ordinal) own.type = Type::ordinal;
    }
    return {names, rules};
  }

  void write_row(const Person& person, std::span<float> row) const {
    if (!person.error.empty()) throw Error{person.error, ErrorKind::person};
    for (std::size_t f = 0; f < person.values.size(); ++f) {
      const double value = person.values[f];
      if (people_.schema()[f].type != Type::binary || is_missing(value) || value == 0 || value == 1) continue;
      detail::fail(people_.file().place(person.record, people_.column(f).value()),
                   ": it is binary, so it must be 0 or 1, not ", value);
    }
    binding_.write_row(person.values, row);
  }

  Cevae cevae_;
  People people_;
  detail::Binding binding_;
};

}  // namespace io
}  // namespace recourse
