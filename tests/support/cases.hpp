#pragma once

// The cases under RECOURSE_DATA_DIR/cases, as problems and people.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "recourse/io/load.hpp"
#include "recourse/io/model_file.hpp"
#include "recourse/io/rules_toml.hpp"

namespace support {

using People = std::vector<std::vector<double>>;

/// What a case is made of, to be altered before it is loaded.
struct CaseFiles {
  std::filesystem::path model;
  recourse::io::RulesFile rules;
  recourse::io::Paths paths;
};

/// As the folder's `args` file gives them. `model` names another file beside the case's own.
inline CaseFiles case_files(const std::filesystem::path& folder, const std::string& model = {}) {
  std::map<std::string, std::string> flags;
  std::ifstream args{folder / "args"};
  if (!args) recourse::detail::fail(folder.string(), " has no file 'args'");
  for (std::string flag, path; args >> flag >> path;) flags[flag] = folder / path;
  CaseFiles files{
      flags["--model"], recourse::io::read_rules(flags["--rules"]), {flags["--people"], flags["--actions"]}};
  if (!model.empty()) files.model.replace_filename(model);
  return files;
}

/// The credit models that name no features have those of the XGBoost model beside them.
inline recourse::io::Model case_model(const std::filesystem::path& path) {
  const auto names = [&](std::size_t) -> std::vector<std::string> {
    return recourse::detail::features_of(recourse::io::read_model(path.parent_path() / "xgb_100_d4.json"));
  };
  return recourse::io::read_model(path, {names});
}

struct LoadedCase {
  recourse::Problem problem;
  People everyone;

  explicit LoadedCase(recourse::io::Loaded loaded)
      : problem{std::move(loaded.problem)}, everyone{loaded.people.read_all()} {}
  explicit LoadedCase(const CaseFiles& files)
      : LoadedCase{recourse::io::load(case_model(files.model), files.rules, files.paths)} {}

  /// The first `most` of them from a row on.
  [[nodiscard]] People refused(std::size_t first_row = 0, std::size_t most = SIZE_MAX) const {
    People people;
    for (std::size_t row = first_row; row < everyone.size() && people.size() < most; ++row) {
      if (problem.probability(everyone[row]) <= problem.rules().target.probability)
        people.push_back(everyone[row]);
    }
    return people;
  }
};

}  // namespace support
