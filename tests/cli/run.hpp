#pragma once

#include <sys/wait.h>

#include <cstdlib>
#include <nlohmann/json.hpp>
#include <sstream>
#include <string>
#include <vector>

#include "io/scratch.hpp"

namespace support {

inline std::vector<std::string> split(const std::string& words, char sign = '\n') {
  std::vector<std::string> parts;
  std::istringstream in{words};
  for (std::string part; std::getline(in, part, sign);) parts.push_back(part);
  return parts;
}

struct Run {
  int status = 0;
  std::string out;
  std::string err;

  [[nodiscard]] std::vector<nlohmann::json> lines() const {
    std::vector<nlohmann::json> all;
    for (const std::string& line : split(out)) all.push_back(nlohmann::json::parse(line));
    return all;
  }
};

/// Runs a shell script in a folder, with the built command as `$RECOURSE`.
inline Run shell(const std::filesystem::path& folder, const std::string& script) {
  const Scratch logs;
  ::setenv("RECOURSE", RECOURSE_CLI, 1);
  ::setenv("FOLDER", folder.c_str(), 1);
  ::setenv("LOGS", logs.folder().c_str(), 1);
  const int status =
      std::system((R"(cd "$FOLDER" && { )" + script + R"(; } >"$LOGS/out" 2>"$LOGS/err")").c_str());
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -1, logs.read("out"), logs.read("err")};
}

inline Run recourse(const std::filesystem::path& folder, const std::string& arguments) {
  return shell(folder, "\"$RECOURSE\" " + arguments);
}

/// A copy of the bundled sample.
class Sample : public Scratch {
 public:
  Sample() { std::filesystem::copy(RECOURSE_SOURCE_DIR "/examples/sample", folder()); }

  static constexpr const char* files =
      " --model model.csv --people people.csv --actions actions.csv --rules rules.toml ";

  [[nodiscard]] Run run(const std::string& arguments) const { return recourse(folder(), arguments); }
  [[nodiscard]] Run explain(const std::string& more = "") const { return run("explain" + (files + more)); }
  [[nodiscard]] Run check(const std::string& more) const { return run("check" + (files + more)); }

  /// Replaces the first `from` in a file.
  void edit(std::string_view name, std::string_view from, std::string_view to) {
    std::string bytes = read(name);
    write(name, bytes.replace(bytes.find(from), from.size(), to));
  }

  [[nodiscard]] std::ptrdiff_t file_count() const {
    return std::distance(std::filesystem::directory_iterator{folder()}, {});
  }
};

}  // namespace support
