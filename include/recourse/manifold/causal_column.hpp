#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "recourse/core/condition.hpp"
#include "recourse/core/detail/names.hpp"
#include "recourse/core/error.hpp"

namespace recourse {
namespace detail {

/// What all the spellings of one label share: "1" for 1.0, Yes, Y and TRUE, and "usual_care" for Usual care.
inline std::string label_key(std::string_view label) {
  std::string key{trim(label)};
  for (char& letter : key) letter = letter == ' ' ? '_' : lower(letter);
  if (key == "y" || key == "t") return "1";
  if (key == "n" || key == "f") return "0";
  if (const std::optional<bool> truth = to_truth(key)) return *truth ? "1" : "0";
  const std::optional<double> number = to_number(key);
  return number ? text(*number + 0.0) : key;
}

}  // namespace detail

/// What a table calls the treatment, or the outcome.
struct CausalColumn {
  std::string name = {};
  std::vector<std::string> labels = {"0", "1"};  ///< Of the values 0 and 1. A real outcome has none.

  /// 0 or 1, for any spelling of a label. Throws for any other text.
  [[nodiscard]] int value_of(std::string_view label) const {
    if (labels.size() != 2) detail::fail("'", name, "' holds amounts, and has no labels");
    const auto found = std::ranges::find(labels, detail::label_key(label), detail::label_key);
    if (found == labels.end())
      detail::fail("'", name, "' is '", labels[0], "' or '", labels[1], "', and never '", label, "'");
    return found == labels.begin() ? 0 : 1;
  }
};

}  // namespace recourse
