#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "command.hpp"
#include "recourse/audit/record.hpp"
#include "recourse/explainer.hpp"
#include "recourse/io/load.hpp"

namespace cli {

/// The flags that name the files of a problem.
struct Inputs {
  std::vector<std::string> models;
  std::vector<std::string> siblings;
  std::string forest;
  std::string rules;
  std::string under;  ///< If not empty, the model is a CEVAE, and everyone is given this treatment.
  std::string good;
  recourse::io::Paths paths;
  std::string input = "csv";  ///< The format of the people.
  bool scores = true;  ///< False if no one is scored, so that the people need no `[model] expected` column.
  bool rereads_people = false;  ///< Then people who come through a pipe are kept in memory.
  mutable std::map<std::string, recourse::io::Source> opened;  ///< By path, what `source` has given.

  [[nodiscard]] Flag encoding_flag();
  /// Adds --model, --people and --encoding.
  void add_required_flags(std::vector<Flag>& flags);
  /// Adds those, and --actions, --rules and --reference.
  void add_flags(std::vector<Flag>& flags);
  /// Adds --sibling and --forest, for a command that makes or checks plans.
  void add_safeguard_flags(std::vector<Flag>& flags);
  /// Adds --under and --good.
  void add_causal_flags(std::vector<Flag>& flags);

  /// Every path that was given, with `others`. Throws if two are standard input, or the encoding is unknown.
  [[nodiscard]] std::vector<std::string> all(std::vector<std::string> others = {}) const;

  [[nodiscard]] bool json_lines() const { return input == "jsonl"; }
  /// True if the people can be read only once, and may be slow to come.
  [[nodiscard]] bool piped() const {
    std::error_code unknown;
    return paths.people == "-" || std::filesystem::is_other(paths.people, unknown);
  }

  /// A file that may be read again, for its hash, though it comes through a pipe.
  [[nodiscard]] recourse::io::Source source(const std::string& path, bool encoded = true) const;
  [[nodiscard]] recourse::io::Source people() const;
  /// Of the files that were loaded.
  [[nodiscard]] recourse::InputRecord record(const recourse::io::Loaded& loaded) const;

  /// The only one. Where it names no features, the names that it is given end up in `file.features`.
  [[nodiscard]] recourse::io::Model read_model(recourse::io::RulesFile& file) const;
  /// The defaults, without --rules.
  [[nodiscard]] recourse::io::RulesFile read_rules() const;
  /// Reads the models, unless one is given, and prints the notes.
  [[nodiscard]] recourse::io::Loaded load(recourse::io::RulesFile file,
                                          std::optional<recourse::io::Model> model = {}) const;
  /// The part of `load` for a CEVAE. It is in causal.cpp, with the networks.
  [[nodiscard]] recourse::io::Loaded load_causal(recourse::io::Sources sources) const;
  /// Those that were loaded. Without --reference, `survive` is calibrated on the people themselves.
  [[nodiscard]] recourse::Safeguards safeguards(const recourse::io::Loaded& loaded,
                                                std::optional<std::uint64_t> threads) const;
};

/// "the model and the rules"
std::string files_in_words(const std::vector<std::string>& names);

/// Tells what was measured of `survive`, and where the floor on realism lies.
void note_safeguards(const recourse::Explainer& explainer);

}  // namespace cli
