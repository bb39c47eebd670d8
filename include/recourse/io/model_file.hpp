#pragma once

#include <array>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recourse/io/detail/formats/lightgbm.hpp"
#include "recourse/io/detail/formats/onnx.hpp"
#include "recourse/io/detail/formats/xgboost.hpp"
#include "recourse/io/model.hpp"
#include "recourse/io/model_table.hpp"
#include "recourse/io/rules_file.hpp"

namespace recourse {
namespace io {

struct ModelOptions {
  /// Gives the names of so many features, in the model's order. Called only if the file names none.
  std::function<std::vector<std::string>(std::size_t)> features;
  /// Whether an ONNX graph that ends in no probability gives a score, rather than log-odds.
  bool score = false;
};

}  // namespace io

namespace detail {

/// Names `count` features: by `[model] features`, else by the columns of a people file that has exactly so
/// many beside the id.
inline std::vector<std::string> name_features(std::size_t count, const io::RulesFile& rules,
                                              const std::string& people) {
  if (!rules.features.empty()) return rules.features;
  std::string why;
  if (std::error_code unknown; std::filesystem::is_regular_file(people, unknown)) {
    const io::CsvFile file{people, {}};
    std::vector<std::string> columns = file.columns();
    if (const auto id = file.find(rules.id)) columns[*id].clear();
    std::erase(columns, "");
    if (columns.size() == count) return columns;
    why = text(", and ", people, " has ", columns.size(), " columns");
  }
  fail("it does not name its ", count, " features", why,
       "; list them in the model's order in the rules, as [model] features");
}

enum class ModelFormat { table, xgboost_json, xgboost_binary, lightgbm, onnx };

/// By the first bytes, but for ONNX, which has no mark. A pipe is read as a table.
inline ModelFormat model_format(const std::string& path) {
  if (fold(path).ends_with(".onnx")) return ModelFormat::onnx;
  std::array<char, 64> first{};
  if (std::error_code unknown; std::filesystem::is_regular_file(path, unknown)) {
    std::ifstream{path, std::ios::binary}.read(first.data(), first.size());
  }
  const std::string_view start = trim({first.data(), first.size()});
  if (start.starts_with("tree\n") || start.starts_with("tree\r\n")) return ModelFormat::lightgbm;
  if (start.starts_with("{L") || start.starts_with("{i") || start.starts_with("{U"))
    return ModelFormat::xgboost_binary;
  if (start.starts_with('{') || fold(path).ends_with(".json")) return ModelFormat::xgboost_json;
  if (fold(path).ends_with(".ubj")) return ModelFormat::xgboost_binary;
  if (start.starts_with('\x80') || start.starts_with("PK\x03")) {
    fail(path, ": a pickle is not supported; save the model with save_model, or export it to ONNX");
  }
  if (start.starts_with("binf"))
    fail(path, ": XGBoost's old binary format is not supported; save it as .json");
  return ModelFormat::table;
}

}  // namespace detail

namespace io {

/// Reads XGBoost JSON or UBJSON, LightGBM text, ONNX, or a CSV file of coefficients, thresholds or scorecard
/// points. Throws for a damaged file, and for whatever could not be scored as its trainer would.
inline Model read_model(const std::string& path, const ModelOptions& options = {}) {
  using enum detail::ModelFormat;
  const detail::ModelFormat format = detail::model_format(path);
  if (format == table) return read_model_table(path);
  try {
    const std::string bytes = detail::file_bytes(path);
    detail::SavedModel saved = format == lightgbm ? detail::lightgbm::read(bytes)
                               : format == onnx   ? detail::onnx::read(bytes, path, options.score)
                                                  : detail::xgboost::read(bytes, format == xgboost_binary);
    if (saved.features.empty()) {
      saved.features =
          options.features ? options.features(saved.width) : detail::name_features(saved.width, {}, {});
    }
    return detail::to_model(std::move(saved));
  } catch (const Error& error) {
    detail::fail(path, ": ", detail::printable(error.what()));
  }
}

}  // namespace io
}  // namespace recourse
