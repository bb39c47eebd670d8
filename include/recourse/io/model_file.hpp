#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "recourse/io/csv.hpp"
#include "recourse/model/linear.hpp"
#include "recourse/model/threshold.hpp"

namespace recourse::io {

/// Whatever a model file can hold.
using Model = std::variant<LinearModel, ThresholdModel>;

inline const std::vector<std::string>& features_of(const Model& model) {
  return std::visit([](const auto& held) -> const std::vector<std::string>& { return held.features(); },
                    model);
}

/// Reads a CSV file `feature,coefficient` with a row `intercept`, or `feature,threshold`.
inline Model read_model(const std::string& path) {
  const auto refuse = [&](std::string_view what) {
    detail::fail(path, ": ", what,
                 "; a model is a CSV file with the header feature,coefficient or feature,threshold");
  };
  const std::string folded = detail::fold(path);
  if (folded.ends_with(".json") || folded.ends_with(".ubj") || folded.ends_with(".onnx")) {
    refuse("this format is not supported");
  }
  CsvFile file{path, {"feature", "coefficient", "threshold"}};
  const auto name_column = file.find("feature");
  const bool linear = file.find("coefficient").has_value();
  if (file.find("points")) refuse("scorecards are not supported");
  if (!name_column || linear == file.find("threshold").has_value()) refuse("this format is not supported");
  const std::size_t column = file.column(linear ? "coefficient" : "threshold");

  detail::Names names;
  std::vector<double> numbers;
  std::optional<double> intercept;
  Cells cells;
  for (Record record; file.next(record);) {
    file.split(record, cells);
    const double number = file.at(record, column, [&] { return file.number(cells[column]); });
    if (is_missing(number)) detail::fail(file.place(record, column), ": the number is missing");
    const std::string_view name = cells[*name_column];
    if (name.empty()) detail::fail(file.place(record, *name_column), ": the name is missing");
    const bool constant = linear && detail::is_one_of(name, {"intercept", "(intercept)"});
    if (constant ? intercept.has_value() : !names.add(name)) {
      detail::fail(file.place(record, *name_column), ": '", name, "' is listed twice");
    }
    if (constant) intercept = number;
    if (!constant) numbers.push_back(number);
  }
  if (numbers.empty()) detail::fail(file.name(), ": the model has no features");
  if (!linear) return ThresholdModel{names.list(), std::move(numbers)};
  if (!intercept)
    detail::fail(file.name(), ": there is no row 'intercept'; add one, with 0 if the model has none");
  return LinearModel{names.list(), std::move(numbers), *intercept};
}

}  // namespace recourse::io
