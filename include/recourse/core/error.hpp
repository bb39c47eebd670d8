#pragma once

#include <array>
#include <charconv>
#include <concepts>
#include <stdexcept>
#include <string>
#include <string_view>

namespace recourse {

/// Bad input: a model, catalog, rule, option or file that cannot be used. The message names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

namespace detail {

inline void append(std::string& out, std::string_view part) { out += part; }

/// Numbers take the shortest form that reads back exactly; 100000 stays 100000 rather than 1e+05.
template <class Number>
  requires std::integral<Number> || std::floating_point<Number>
void append(std::string& out, Number number) {
  std::array<char, 48> digits;
  char* const first = digits.data();
  char* const last = first + digits.size();
  if constexpr (std::same_as<Number, char>) {
    out += number;
  } else if constexpr (std::floating_point<Number>) {
    const double size = number < 0 ? -number : number;
    const bool plain = size >= 1e-5 && size < 1e15;
    out.append(first, plain ? std::to_chars(first, last, number, std::chars_format::fixed).ptr
                            : std::to_chars(first, last, number).ptr);
  } else {
    out.append(first, std::to_chars(first, last, number).ptr);
  }
}

/// Joins strings and numbers.
template <class... Parts>
std::string text(const Parts&... parts) {
  std::string out;
  (append(out, parts), ...);
  return out;
}

template <class... Parts>
[[noreturn]] void fail(const Parts&... parts) {
  throw Error{text(parts...)};
}

}  // namespace detail
}  // namespace recourse
