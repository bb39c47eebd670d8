#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>

#include "recourse/core/condition.hpp"

// Users' text, made safe for where it goes: a terminal, JSON, a page or a spreadsheet.

namespace recourse::detail {

inline unsigned byte_at(std::string_view words, std::size_t at) {
  return at < words.size() ? static_cast<unsigned char>(words[at]) : 0U;
}

/// The bytes of the UTF-8 character at `at`; 0 if it is malformed.
inline std::size_t utf8_length(std::string_view words, std::size_t at) {
  const unsigned lead = byte_at(words, at);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const unsigned second = byte_at(words, at + 1);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool no_character = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  for (std::size_t i = 1; i < length; ++i) {
    if ((byte_at(words, at + i) & 0xC0U) != 0x80) return 0;
  }
  return overlong || no_character ? 0 : length;
}

inline bool is_utf8(std::string_view words) {
  unsigned char bits = 0;
  for (const char c : words) bits |= static_cast<unsigned char>(c);
  for (std::size_t at = 0; bits >= 0x80 && at < words.size();) {
    const std::size_t length = utf8_length(words, at);
    if (length == 0) return false;
    at += length;
  }
  return true;
}

/// Copies `words`, but hands each control character, and each of `special` (quote or backslash), to `escape`
/// as a code point. Malformed bytes become U+FFFD.
template <std::invocable<unsigned> Escape>
void append_escaped(std::string& out, std::string_view words, std::string_view special, Escape escape) {
  std::size_t copied = 0;
  for (std::size_t at = 0; at < words.size();) {
    if (words[at] > '"' && words[at] < '\x7F' && words[at] != '\\') {
      ++at;
      continue;
    }
    const std::size_t length = utf8_length(words, at);
    const unsigned code = byte_at(words, length == 2 && byte_at(words, at) == 0xC2 ? at + 1 : at);
    const bool control = code < 0x20 || (code >= 0x7F && code < 0xA0);
    const std::size_t next = at + std::max<std::size_t>(length, 1);
    if (length == 0 || control || std::ranges::find(special, words[at]) != special.end()) {
      out += words.substr(copied, at - copied);
      if (length == 0) {
        out += "\xEF\xBF\xBD";
      } else {
        escape(code);
      }
      copied = next;
    }
    at = next;
  }
  out += words.substr(copied);
}

inline void append_hex(std::string& out, std::string_view prefix, unsigned code) {
  constexpr std::string_view digits = "0123456789abcdef";
  out += prefix;
  out += digits[code / 16];
  out += digits[code % 16];
}

/// Control characters, other than those in `kept`, are spelled out as \x1b.
inline void append_printable(std::string& out, std::string_view words, std::string_view kept = {}) {
  append_escaped(out, words, {}, [&](unsigned code) {
    if (kept.find(static_cast<char>(code)) == std::string_view::npos) return append_hex(out, "\\x", code);
    out += static_cast<char>(code);
  });
}

inline std::string printable(std::string_view words, std::string_view kept = {}) {
  std::string out;
  append_printable(out, words, kept);
  return out;
}

/// A string in quotes, as both JSON and TOML read it.
inline void append_json(std::string& out, std::string_view words) {
  out += '"';
  append_escaped(out, words, "\"\\", [&](unsigned code) {
    if (code != '"' && code != '\\') return append_hex(out, "\\u00", code);
    out += '\\';
    out += static_cast<char>(code);
  });
  out += '"';
}

inline void append_json(std::string& out, double number) {
  if (std::isfinite(number)) return append(out, number);
  out += "null";
}

inline std::string quoted(std::string_view words) {
  std::string out;
  append_json(out, words);
  return out;
}

/// Text for a page, in an element or a quoted attribute.
inline void append_html(std::string& out, std::string_view words) {
  for (const char c : printable(words)) {
    const std::size_t at = std::string_view{"&<>\"'"}.find(c);
    out += at == std::string_view::npos ? std::string_view{&c, 1}
                                        : std::array{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"}[at];
  }
}

inline bool looks_like_formula(std::string_view words) {
  return trim(words).find_first_of("=+-@") == 0 && !to_number(words);
}

/// One cell of text. What a spreadsheet would run as a formula gets an apostrophe in front.
inline void append_csv(std::string& out, std::string_view words) {
  const bool quote = words.find_first_of(",;|\t\r\n\"") != std::string_view::npos || trim(words) != words;
  if (quote) out += '"';
  if (looks_like_formula(words)) out += '\'';
  append_escaped(out, words, "\"", [&](unsigned code) {
    if (code != '"' && code != '\n' && code != '\t') return append_hex(out, "\\x", code);
    out.append(code == '"' ? 2 : 1, static_cast<char>(code));
  });
  if (quote) out += '"';
}

/// A name in a cell of parts joined by |, with a backslash before each sign that has a meaning there.
inline void append_part(std::string& out, std::string_view name) {
  for (const char c : name) {
    if (c == '|' || c == '*' || c == '=' || c == '\\') out += '\\';
    out += c;
  }
}

/// Undoes the apostrophe of `append_csv`.
inline std::string_view unguarded(std::string_view cell) {
  return cell.starts_with('\'') && looks_like_formula(cell.substr(1)) ? cell.substr(1) : cell;
}

template <class... Parts>
void append_all(std::string& out, const Parts&... parts) {
  (append(out, parts), ...);
}

}  // namespace recourse::detail
