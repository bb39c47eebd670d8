#pragma once

// An average effect, for people to read and for programs.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>

#include "recourse/core/schema.hpp"
#include "recourse/io/detail/escape.hpp"
#include "recourse/manifold/causal_column.hpp"
#include "recourse/manifold/effect.hpp"

namespace recourse::io {

struct EffectReport {
  CausalColumn treatment = {};
  CausalColumn outcome = {};
  EffectEstimate estimate = {};
  double confidence = 0.95;

  /// The members of `json` and the columns of `csv`. What is not known is `missing`.
  [[nodiscard]] NamedValues values() const {
    constexpr std::array bases{"held_out", "cross_fitted", "in_sample", "model_only"};
    const EffectEstimate::Ends ends = estimate.interval(confidence);
    const auto observed = [&](std::size_t count) {
      return corrected() ? static_cast<double>(count) : missing;
    };
    return {{"treatment", treatment.name},
            {"treated", treatment.labels.at(1)},
            {"untreated", treatment.labels.at(0)},
            {"outcome", outcome.name},
            {"event", outcome.labels.empty() ? Value{missing} : Value{outcome.labels.at(1)}},
            {"effect", estimate.effect},
            {"low", ends.low},
            {"high", ends.high},
            {"confidence", confidence},
            {"standard_error", estimate.standard_error},
            {"modelled", estimate.modelled},
            {"naive", estimate.naive},
            {"people", static_cast<double>(estimate.people)},
            {"treated_people", observed(estimate.treated)},
            {"extreme_people", observed(estimate.extreme)},
            {"basis", bases.at(static_cast<std::size_t>(estimate.basis))}};
  }

  /// One line.
  [[nodiscard]] std::string json() const {
    std::string out;
    for (const auto& [key, value] : values()) {
      detail::append_all(out, out.empty() ? "{\"" : ", \"", key, "\": ");
      if (value.is_number()) detail::append_json(out, value.number());
      if (!value.is_number()) detail::append_json(out, value.text());
    }
    return out + "}\n";
  }

  /// A header and one row.
  [[nodiscard]] std::string csv() const {
    std::string header;
    std::string row;
    for (const auto& [key, value] : values()) {
      detail::append_all(header, key, ',');
      if (!value.is_number()) detail::append_csv(row, value.text());
      if (value.is_number() && !is_missing(value.number())) row += value.text();
      row += ',';
    }
    header.back() = row.back() = '\n';
    return header + row;
  }

  [[nodiscard]] std::string text() const {
    using detail::append_all;
    std::string out = detail::printable(detail::text(
        "The average effect of ", treatment.name, " = ", treatment.labels.at(1), ", against ",
        treatment.labels.at(0), ", on ",
        outcome.labels.empty() ? outcome.name
                               : "the chance of " + outcome.name + " = " + outcome.labels.at(1)));
    if (!corrected()) {
      append_all(out, "\n  CEVAE alone    ", rounded(estimate.modelled), "\nPeople: ", estimate.people,
                 ". A better estimate, with an interval, needs the columns ",
                 detail::printable(treatment.name), " and ", detail::printable(outcome.name), ".\n");
      return out;
    }
    const EffectEstimate::Ends ends = estimate.interval(confidence);
    append_all(out, "\n  Doubly robust  ", rounded(estimate.effect), "  (",
               std::round(1e6 * confidence) / 1e4, "% interval ", rounded(ends.low), " to ",
               rounded(ends.high), ")\n  CEVAE alone    ", rounded(estimate.modelled), "\n  Naive          ",
               rounded(estimate.naive), "\nPeople: ", estimate.people, ", of whom ", estimate.treated,
               " were treated. ", basis(), '\n');
    constexpr std::size_t few = 30;
    if (std::min(estimate.treated, estimate.people - estimate.treated) < few)
      append_all(out, "Under ", few, " had one of the treatments, so the interval is rough.\n");
    if (estimate.extreme * 20 > estimate.people) {
      append_all(out, "For ", estimate.extreme, " of them almost no one alike had the other treatment, ",
                 "so their effect is the CEVAE's guess.\n");
    }
    return out + "The interval allows for chance, and not for a confounder that the attributes miss.\n";
  }

 private:
  [[nodiscard]] bool corrected() const { return estimate.basis != EffectBasis::model_only; }

  [[nodiscard]] std::string_view basis() const {
    if (estimate.basis == EffectBasis::cross_fitted)
      return "Each was predicted by a CEVAE trained on others.";
    if (estimate.basis == EffectBasis::held_out) return "They are taken to be new to the CEVAE.";
    return "The CEVAE learned from them, so the interval may be too narrow.";
  }

  /// With its sign, to the second digit of the standard error.
  [[nodiscard]] std::string rounded(double number) const {
    const double unit =
        estimate.standard_error > 0 ? estimate.standard_error : std::abs(estimate.effect) / 10;
    const double decimals = std::clamp(1 - std::floor(std::log10(std::max(unit, 1e-30))), 0.0, 12.0);
    std::array<char, 400> digits{};
    char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), number,
                                    std::chars_format::fixed, static_cast<int>(decimals))
                          .ptr;
    return (std::signbit(number) ? "" : "+") + std::string{digits.data(), end};
  }
};

/// Users' text, such as the id beside a person's effect, as a cell that a spreadsheet takes for text.
inline std::string csv_cell(std::string_view words) {
  std::string out;
  detail::append_csv(out, words);
  return out;
}

}  // namespace recourse::io
