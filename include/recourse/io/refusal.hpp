#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "recourse/audit/refusal.hpp"
#include "recourse/io/advice.hpp"

// The reasons for a refusal, in each format of the results.

namespace recourse {
namespace detail {

inline void append_refusal_text(std::string& out, const Refusal& refusal) {
  out += refusal.reasons.empty()
             ? "  No reason stands out: they fall short of the reference population in nothing.\n"
             : "  Main reasons for the refusal:\n";
  for (std::size_t place = 0; const Reason& reason : refusal.reasons) {
    append_all(out, "    ", ++place, ". ", printable(reason.label), " (");
    if (!reason.code.empty()) append_all(out, "code ", printable(reason.code), ", ");
    append_rounded(out += "shortfall ", reason.shortfall, 3);
    out += ")\n";
  }
  for (const Reason& reason : refusal.protected_reasons)
    append_all(out, "  Warning: a protected feature is a main reason: ", printable(reason.label), ".\n");
}

inline void append_refusal_json(std::string& out, const Schema& schema, const Refusal& refusal) {
  const auto is_protected = [&](std::size_t feature) {
    return std::ranges::any_of(refusal.protected_reasons,
                               [&](const Reason& each) { return each.features[0] == feature; });
  };
  out += ", \"reasons\": [";
  for (const char* joint = ""; const Reason& reason : refusal.reasons) {
    append_all(out, std::exchange(joint, ", "), "{\"feature\": ");
    append_json(out, schema[reason.features[0]].name);
    append_json(out += ", \"label\": ", reason.label);
    if (!reason.code.empty()) append_json(out += ", \"reason_code\": ", reason.code);
    append_json(out += ", \"shortfall\": ", reason.shortfall);
    for (std::size_t i = 1; i < reason.features.size(); ++i)
      append_json(out += i == 1 ? ", \"also\": [" : ", ", schema[reason.features[i]].name);
    if (reason.features.size() > 1) out += ']';
    out += std::ranges::any_of(reason.features, is_protected) ? ", \"protected\": true}" : "}";
  }
  out += ']';
  for (const char* joint = ", \"protected_reasons\": ["; const Reason& reason : refusal.protected_reasons)
    append_json(out += std::exchange(joint, ", "), schema[reason.features[0]].name);
  if (!refusal.protected_reasons.empty()) out += ']';
}

/// Two cells, each behind a comma. A reason is its code, or else its feature.
inline void append_refusal_csv(std::string& out, const Schema& schema, const Refusal& refusal) {
  for (const auto* list : {&refusal.reasons, &refusal.protected_reasons}) {
    std::string cell;
    for (const Reason& reason : *list) {
      const bool coded = list == &refusal.reasons && !reason.code.empty();
      append_part(cell += cell.empty() ? "" : "|", coded ? reason.code : schema[reason.features[0]].name);
    }
    append_csv(out += ',', cell);
  }
}

}  // namespace detail

namespace io {

/// The reasons as lines of text, indented to follow `advice`.
inline std::string reasons_text(const Refusal& refusal) {
  std::string out;
  detail::append_refusal_text(out, refusal);
  return out;
}

}  // namespace io
}  // namespace recourse
