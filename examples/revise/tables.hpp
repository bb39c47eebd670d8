#pragma once

// Reading the public tables, and fitting classifiers to them.

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "recourse/core/problem.hpp"
#include "recourse/io/people.hpp"
#include "recourse/model/linear.hpp"
#include "recourse/model/network.hpp"
#include "recourse/nn/train.hpp"

namespace study {

using namespace recourse;
using People = std::vector<std::vector<double>>;

inline constexpr int skipped = 77;

inline std::optional<std::string> data_file(const std::string& relative) {
  const char* const root = std::getenv("RECOURSE_DATA_DIR");
  if (root != nullptr && std::filesystem::exists(std::filesystem::path{root} / relative))
    return std::string{root} + '/' + relative;
  std::printf("skipped: RECOURSE_DATA_DIR does not hold %s\n", relative.c_str());
  return std::nullopt;
}

struct Settings {
  std::uint64_t seed = 0;
  bool validation = false;
};

inline Settings read_settings(std::span<const std::string> arguments) {
  Settings settings;
  for (const std::string& argument : arguments) {
    const double seed =
        argument.starts_with("seed=") ? detail::to_number(argument.substr(5)).value_or(-1) : -1;
    if (seed >= 0 && seed < 1e15) {
      settings.seed = static_cast<std::uint64_t>(seed);
    } else if (argument == "validation") {
      settings.validation = true;
    } else {
      detail::fail("cannot use '", argument, "'; the settings are validation and seed=N");
    }
  }
  return settings;
}

/// A CSV file as text.
struct Sheet {
  std::vector<std::string> names;
  std::vector<std::vector<std::string>> rows;

  Sheet(const std::string& path, const std::string& known_column) {
    io::CsvFile file{path, {known_column}};
    names = file.columns();
    io::Cells cells;
    for (io::Record record; file.next(record);) {
      file.split(record, cells);
      std::vector<std::string>& row = rows.emplace_back();
      for (std::size_t c = 0; c < names.size(); ++c) row.emplace_back(cells[c]);
    }
  }

  [[nodiscard]] std::size_t column(const std::string& name) const {
    const auto found = std::ranges::find(names, name);
    if (found == names.end()) detail::fail("the table has no column '", name, "'");
    return static_cast<std::size_t>(found - names.begin());
  }

  [[nodiscard]] People people(const Schema& schema) const {
    People all(rows.size(), std::vector<double>(schema.size(), missing));
    for (std::size_t f = 0; f < schema.size(); ++f) {
      const std::size_t c = column(schema[f].name);
      for (std::size_t i = 0; i < rows.size(); ++i) {
        if (!rows[i][c].empty()) all[i][f] = schema[f].encode(rows[i][c]);
      }
    }
    return all;
  }
};

/// A task whose model inputs are numbers and `category=level` indicators.
struct Task {
  std::vector<std::string> inputs;
  Rules rules;
  People people;
  std::vector<int> labels;

  /// Text columns and `categories` are categories, columns of 0 and 1 are binary, and the rest are integers.
  /// An `adjustable` number costs its change over its range, and a change of category costs a quarter.
  Task(const Sheet& sheet, const std::string& label, const std::vector<std::string>& adjustable,
       const std::vector<std::string>& left_out = {}, const std::vector<std::string>& categories = {}) {
    const auto among = [](const auto& list, const std::string& name) {
      return std::ranges::count(list, name) != 0;
    };
    for (const std::string& name : sheet.names) {
      if (name != label && !among(left_out, name))
        declare(sheet, name, among(adjustable, name), among(categories, name));
    }
    people = sheet.people(Schema{inputs, rules});
    for (const auto& row : sheet.rows)
      labels.push_back(detail::to_number(row[sheet.column(label)]) == 1.0 ? 1 : 0);
  }

  /// What a model reads of these rows, with 0 for what is missing.
  [[nodiscard]] nn::Examples examples(std::size_t first, std::size_t last) const {
    const Schema schema{inputs, rules};
    nn::Examples out{nn::Matrix(last - first, inputs.size())};
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      const std::size_t sign = inputs[j].find('=');
      const std::size_t f = schema.index(inputs[j].substr(0, sign));
      const double level = schema[f].has_levels() ? schema[f].encode(inputs[j].substr(sign + 1)) : missing;
      for (std::size_t i = first; i < last; ++i) {
        const double value = is_missing(level) ? people[i][f] : static_cast<double>(people[i][f] == level);
        out.inputs.data()[(i - first) * inputs.size() + j] =
            is_missing(value) ? 0 : static_cast<float>(value);
      }
    }
    for (std::size_t i = first; i < last; ++i) out.labels.push_back(labels[i]);
    return out;
  }

 private:
  void declare(const Sheet& sheet, const std::string& name, bool adjustable, bool category) {
    detail::Names levels;
    detail::Range range{infinity, -infinity};
    for (const auto& row : sheet.rows) {
      const std::string& cell = row[sheet.column(name)];
      const std::optional<double> number = detail::to_number(cell);
      if (!cell.empty() && (category || !number)) levels.add(cell);
      if (number) range = range.including(*number);
    }
    FeatureRules& feature = rules.features[name];
    for (const std::string& level : levels.list()) {
      feature.values.emplace_back(level);
      inputs.push_back(detail::text(name, '=', level));
    }
    if (feature.values.empty()) {
      feature = {.type = range.min == 0 && range.max == 1 ? Type::binary : Type::integer,
                 .min = range.min,
                 .max = range.max};
      inputs.push_back(name);
    }
    if (adjustable) feature.unit_cost = feature.values.empty() ? 1 / (range.max - range.min) : 0.25;
  }
};

inline nn::Network fit_classifier(const nn::Examples& examples, std::vector<nn::Index> hidden, double l1,
                                  const nn::Examples* validation = nullptr) {
  nn::Network network{{.inputs = examples.inputs.cols(),
                       .hidden = std::move(hidden),
                       .outputs = 2,
                       .output = nn::Output::softmax}};
  network.standardize_inputs(examples.inputs);
  nn::train(network, examples, {.epochs = 40, .learning_rate = 3e-3, .penalty = {.l1 = l1}},
            {.validation = validation});
  return network;
}

inline double accuracy(const nn::Network& network, const nn::Examples& examples) {
  const std::vector<int> answers = network.classify(examples.inputs);
  double right = 0;
  for (std::size_t i = 0; i < answers.size(); ++i) right += answers[i] == examples.labels[i] ? 1 : 0;
  return right / static_cast<double>(answers.size());
}

/// A softmax with no hidden layer, as the logistic model that it is.
inline LinearModel as_linear(const NetworkModel& model) {
  const std::vector<double> origin(model.features().size());
  std::vector<double> weights(origin.size());
  model.gradient(origin, 1, weights);
  return {model.features(), weights, detail::logit(model.probabilities(origin)[1])};
}

}  // namespace study
