#pragma once

// CEVAEs. This is part of training.cpp, so that the networks are compiled once.

#include <cstdint>
#include <tuple>

#include "module.hpp"
#include "recourse/io/causal.hpp"
#include "recourse/io/effect_report.hpp"

namespace pyrecourse::causal {

using namespace recourse;

inline io::RulesFile rules_of(const std::string& text, const std::string& name) {
  return io::read_rules(io::Source::bytes(text, name));
}

inline io::Source source_of(const Table& table) { return io::Source::bytes(table.csv(), "X"); }

/// Row by row, the expected outcomes untreated and treated; NaN for a row that cannot be read. With them
/// comes the first such row's fault.
inline std::pair<nb::object, std::string> outcomes(const Cevae& cevae, const Table& table,
                                                   const io::RulesFile& rules) {
  io::CevaePeople people{cevae, source_of(table), rules};
  std::vector<io::Person> all(table.rows);
  for (io::Person& person : all) people.people().file().next(person.record);
  std::vector<double> both(2 * table.rows, missing);
  run(table.rows, 0, nb::none(), [&](std::size_t i, const std::stop_token& /*stop*/) {
    io::Cells cells;
    people.people().read(all[i], cells);
    const auto answer = [&] { std::ranges::copy(people.outcomes(all[i]), &both[2 * i]); };
    all[i].error = detail::fault_of(answer).value_or("");
  });
  const auto bad = std::ranges::find_if(all, [](const io::Person& person) { return !person.error.empty(); });
  return {to_array(std::move(both)), bad == all.end() ? "" : bad->error};
}

/// The members of `pyrecourse.Effect`. With no table, they are for the people that it learned from.
inline nb::dict average_effect(const Cevae& cevae, const Table* table, const io::RulesFile& rules,
                               double confidence) {
  std::optional<EffectEstimate> estimate = cevae.training_effect();
  if (table != nullptr) {
    const nb::gil_scoped_release released;
    estimate = io::CevaePeople{cevae, source_of(*table), rules}.estimate_effect();
  }
  if (!estimate) throw nb::value_error("this CEVAE holds no estimate for its own people: give X");
  const io::EffectReport report{cevae.treatment_column(), cevae.outcome_column(), *estimate, confidence};
  nb::dict members;
  for (const auto& [key, value] : report.values())
    members[key.c_str()] = value.is_number() ? nb::cast(value.number()) : nb::cast(value.text());
  members["text"] = report.text();
  return members;
}

inline Engine engine(const Cevae& cevae, const std::string& under, const std::string& good,
                     io::Sources sources, ExplainerOptions options) {
  auto loaded = std::make_shared<const io::Loaded>(io::load_causal(cevae, {under, good}, std::move(sources)));
  if (options.method == Method::automatic) options.method = io::causal_method(loaded->problem);
  if (options.method == Method::revise) {
    options.revise = [cevae, seed = options.search.seed](const Problem& problem) {
      return Revise{problem, cevae, {.seed = seed}};
    };
  }
  return {std::move(loaded), std::move(options), false};
}

/// Each one's name, its levels, and whether those are in order.
inline std::vector<std::tuple<std::string, std::vector<std::string>, bool>> levels(const Cevae& cevae) {
  return detail::map_to_vector(cevae.columns(), [](const ManifoldColumn& column) {
    return std::tuple{column.name, column.levels, column.likelihood == Likelihood::ordinal};
  });
}

}  // namespace pyrecourse::causal
