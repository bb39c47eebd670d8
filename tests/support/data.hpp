#pragma once

#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string_view>

namespace support {

/// A path under RECOURSE_DATA_DIR, or nothing, with a line that says what is skipped.
inline std::optional<std::filesystem::path> data_path(std::string_view relative) {
  const char* const root = std::getenv("RECOURSE_DATA_DIR");
  if (root != nullptr && std::filesystem::exists(std::filesystem::path{root} / relative)) {
    return std::filesystem::path{root} / relative;
  }
  std::cerr << "skipped: RECOURSE_DATA_DIR does not hold " << relative << '\n';
  return std::nullopt;
}

}  // namespace support
