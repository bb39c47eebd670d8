#pragma once

#include <cmath>
#include <cstddef>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "recourse/core/error.hpp"
#include "recourse/ilp/detail/prepare.hpp"
#include "recourse/ilp/program.hpp"

namespace recourse {
namespace detail {

/// The prefix and position make the name unique and never a keyword or a number, whatever the text.
inline std::string lp_name(char prefix, std::size_t position, std::string_view name) {
  std::string out = text(prefix, position);
  if (!name.empty()) out += '_';
  for (const char c : name.substr(0, 60)) {
    const bool plain = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
    out += plain ? c : '_';
  }
  return out;
}

/// Lines are kept short, since readers limit their length. The format has no empty sum.
inline std::string lp_sum(const std::vector<ilp::Term>& terms, const std::vector<std::string>& names) {
  if (terms.empty()) return text(" 0 ", names.front());
  std::string out;
  std::size_t line_start = 0;
  for (const auto& [variable, coefficient] : terms) {
    if (out.size() - line_start > 70) {
      out += "\n  ";
      line_start = out.size();
    }
    out += text(coefficient < 0 ? " - " : " + ", std::abs(coefficient), ' ', names[variable]);
  }
  return out;
}

/// Readers differ on ranges, so a range becomes two rows.
inline std::string lp_rows(const std::string& name, const std::string& sum, double lower, double upper) {
  if (lower == upper) return text(' ', name, ':', sum, " = ", lower, '\n');
  const bool range = std::isfinite(lower) && std::isfinite(upper);
  std::string out;
  if (std::isfinite(lower)) out += text(' ', name, range ? "_min:" : ":", sum, " >= ", lower, '\n');
  if (std::isfinite(upper)) out += text(' ', name, range ? "_max:" : ":", sum, " <= ", upper, '\n');
  return out;
}

inline std::string lp_bound(double bound) {
  if (std::isfinite(bound)) return text(bound);
  return bound < 0 ? "-inf" : "+inf";
}

}  // namespace detail

namespace ilp {

/// Writes the program in CPLEX LP format, with numbers that read back exactly. Variable 3, "pay off", is
/// named x3_pay_off, and constraints likewise with c. Throws Error for a program that `validate` refuses.
inline void write_lp(std::ostream& out, const Program& program) {
  validate(program);
  // The format needs a variable and a row, so a program that has none gets one that changes nothing.
  const std::vector<Variable> placeholder{{.name = "unused", .upper = 0}};
  const std::vector<Variable>& variables = program.variables.empty() ? placeholder : program.variables;

  std::vector<std::string> names;
  std::vector<Term> costs;
  std::string rows, bounds, integers;
  for (std::size_t j = 0; j < variables.size(); ++j) {
    Variable variable = detail::with_whole_bounds(variables[j]);
    const std::string& name = names.emplace_back(detail::lp_name('x', j, variables[j].name));
    costs.push_back({j, variable.cost});
    if (variable.lower > variable.upper) {
      // To a reader, bounds that cross are a fault of the file; a row makes them plain infeasibility.
      rows +=
          detail::lp_rows(detail::lp_name('b', j, {}), detail::text(' ', name), -infinity, variable.upper);
      variable.upper = infinity;
    }
    bounds += detail::text(' ', detail::lp_bound(variable.lower), " <= ", name,
                           " <= ", detail::lp_bound(variable.upper), '\n');
    if (variable.integer) integers += detail::text(' ', name, '\n');
  }
  for (std::size_t i = 0; i < program.constraints.size(); ++i) {
    const Constraint& row = program.constraints[i];
    const std::string sum = detail::lp_sum(detail::merged_terms(row.terms), names);
    rows += detail::lp_rows(detail::lp_name('c', i, row.name), sum, row.lower, row.upper);
  }
  if (rows.empty()) rows = detail::lp_rows("unused", detail::lp_sum({}, names), 0, 0);

  out << "Minimize\n cost:" << detail::lp_sum(costs, names) << "\nSubject To\n"
      << rows << "Bounds\n"
      << bounds;
  if (!integers.empty()) out << "General\n" << integers;
  out << "End\n";
}

}  // namespace ilp
}  // namespace recourse
