#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "recourse/io/detail/report/findings.hpp"
#include "recourse/io/detail/report/sections.hpp"

namespace recourse {
namespace detail::report {

/// In characters of UTF-8.
inline std::size_t width_of(std::string_view words) {
  return static_cast<std::size_t>(
      std::ranges::count_if(words, [](char c) { return (static_cast<unsigned char>(c) & 0xC0U) != 0x80; }));
}

/// Breaks at spaces, and indents the further lines as far as `opening` reaches.
inline void append_wrapped(std::string& out, std::string_view opening, std::string_view paragraph) {
  constexpr std::size_t width = 100;
  const std::string safe = printable(paragraph);
  out += opening;
  for (std::string_view rest = safe;;) {
    const std::size_t room = width - opening.size();
    const std::size_t end = rest.size() > room ? rest.rfind(' ', room) : std::string_view::npos;
    append_all(out, rest.substr(0, end), '\n');
    if (end == std::string_view::npos) return;
    rest.remove_prefix(end + 1);
    out.append(opening.size(), ' ');
  }
}

inline void append_columns(std::string& out, Section section) {
  constexpr std::size_t widest = 60;  // a longer cell pushes only its own row out of line
  std::vector<std::size_t> widths(section.table[0].size());
  for (Row& row : section.table) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      row[i] = printable(row[i]);
      widths[i] = std::clamp(width_of(row[i]), widths[i], widest);
    }
  }
  for (const Row& row : section.table) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string padding(widths[i] - std::min(widths[i], width_of(row[i])), ' ');
      const bool left = i == 0 || section.prose;
      append_all(out, "  ", left ? "" : padding, row[i], left && i + 1 < row.size() ? padding : "");
    }
    out += '\n';
  }
}

}  // namespace detail::report

namespace io {

/// The sentences and tables of the page, for a terminal.
inline std::string report_text(const Report& report) {
  using namespace detail::report;
  std::string out = detail::printable(report.title) + "\n\n";
  for (const std::string& warning : report.warnings) append_wrapped(out, "Warning: ", warning);
  for (const std::string& finding : Findings::of(report)) append_wrapped(out, "- ", finding);
  for (const Section& section : Sections::of(report)) {
    const std::string heading = detail::printable(section.heading);
    detail::append_all(out, '\n', heading, '\n',
                       std::string(width_of(heading), section.depth == 1 ? '=' : '-'), '\n');
    if (!section.remark.empty()) append_wrapped(out, "", section.remark);
    if (!section.table.empty()) append_columns(out, section);
  }
  return out;
}

}  // namespace io
}  // namespace recourse
