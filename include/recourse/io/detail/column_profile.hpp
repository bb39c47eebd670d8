#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recourse/io/csv.hpp"

namespace recourse::detail {

/// What the cells of a column look like, for a feature whose type the rules do not give.
struct ColumnProfile {
  static constexpr std::size_t most_levels = 1000;

  std::string name;
  std::size_t column = 0;
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::size_t numeric_levels = 0;
  bool binary = true;
  bool answers = false;  ///< Has a yes or no in words, beside which "maybe" is a level.
  Names levels = {};     ///< Stops growing just past the limit.

  void add(std::string_view cell) {
    if (is_blank(cell)) return;
    const bool truth = is_one_of(cell, {"0", "1", "true", "false", "yes", "no"});
    const std::optional<double> number = truth ? 1 : to_local_number(cell);
    const bool numeric = number || meant_as_number(cell);
    ++(numeric ? numbers : words);
    answers = answers || (truth && cell.size() > 1);
    binary = binary && (number == 0 || number == 1);
    if (levels.list().size() <= most_levels && levels.add(unguarded(cell)) && numeric) ++numeric_levels;
  }

  /// Words among numbers are refused rather than made into levels, if they are rare, or if they are a few
  /// stand-ins such as "?" among many different numbers.
  [[nodiscard]] bool textual() const {
    const bool stand_ins = numeric_levels > 20 && levels.list().size() - numeric_levels <= 3;
    return !stand_ins && words > (answers ? 0 : numbers / 10);
  }

  [[nodiscard]] bool names_rows() const {
    return levels.list().size() > most_levels || (levels.list().size() == numbers + words && words >= 20);
  }

 private:
  /// Such as NaN or 1,234.5, which get their own errors when they are read.
  static bool meant_as_number(std::string_view cell) {
    for (const std::string_view space :
         {"\xC2\xA0", "\xE2\x80\xAF"}) {  // No-break spaces, which mark thousands.
      const std::size_t at = cell.find(space);
      if (at == std::string_view::npos || cell.size() > 40) continue;
      const std::string joined = text(cell.substr(0, at), cell.substr(at + space.size()));
      return to_local_number(joined) || meant_as_number(joined);
    }
    return is_not_finite(cell) || (cell.find_first_not_of("0123456789,.-") == std::string_view::npos &&
                                   cell.find(',') != std::string_view::npos && is_digit(cell.back()));
  }
};

inline std::vector<ColumnProfile> profile_columns(const io::CsvFile& file,
                                                  const std::vector<io::Record>& records,
                                                  const std::vector<std::string>& names) {
  std::vector<ColumnProfile> all;
  all.reserve(names.size());
  for (const std::string& name : names) all.push_back({name, file.column(name)});
  io::Cells cells;
  for (const io::Record& record : records) {
    file.split(record, cells);
    for (ColumnProfile& profile : all) {
      if (!file.is_listed_missing(cells[profile.column])) profile.add(cells[profile.column]);
    }
  }
  return all;
}

}  // namespace recourse::detail
