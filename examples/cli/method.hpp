#pragma once

#include <string>

#include "command.hpp"
#include "recourse/method/detail/network_view.hpp"
#include "recourse/method/exact.hpp"

#ifdef RECOURSE_HAS_GLPK
#include "recourse/ilp/glpk.hpp"
#endif
#ifdef RECOURSE_HAS_HIGHS
#include "recourse/ilp/highs.hpp"
#endif

namespace cli {

/// The back end that `--solver auto` gives a ReLU network; empty if none is built in.
/// GLPK is first because it starts sooner, and bounds leave these programs small.
#if defined(RECOURSE_HAS_GLPK)
inline constexpr const char* network_solver = "glpk";
#elif defined(RECOURSE_HAS_HIGHS)
inline constexpr const char* network_solver = "highs";
#else
inline constexpr const char* network_solver = "";
#endif

struct Choice {
  std::string method;
  std::string solver;
  std::string note;  ///< For the user, if anything was left to `auto`.
};

/// Replaces `auto` by the strongest method that the model allows: exact, else REVISE if there is a manifold,
/// else search.
inline Choice choose(const recourse::Problem& problem, Choice asked, bool needs_exact, bool has_manifold) {
  const recourse::detail::Spec& spec = recourse::detail::spec_of(problem);
  const bool automatic = asked.method == "auto";
  std::string obstacle;
  if (recourse::detail::has_network(spec)) {
    if (const char* const cause = recourse::detail::network_obstacle(spec)) {
      obstacle = std::string{"a network with "} + cause + " cannot be solved exactly";
    } else if (asked.solver == "auto" && *network_solver == '\0') {
      obstacle = "a network is solved exactly only in a build with HiGHS or GLPK";
    } else if (asked.solver == "auto") {
      asked.solver = network_solver;
    }
  }
  if (!automatic) return asked;
  if (obstacle.empty() || needs_exact) {
    return {"exact", asked.solver,
            "method: exact" + (asked.solver == "auto" ? "" : ", solver " + asked.solver)};
  }
  const std::string method = has_manifold ? "revise" : "search";
  return {method, asked.solver, "method: " + method + ", which proves nothing; " + obstacle};
}

inline recourse::Exact prepare(const recourse::Problem& problem, const std::string& solver) {
  using namespace recourse;
#ifdef RECOURSE_HAS_GLPK
  if (solver == "glpk") return Exact{problem, ilp::Glpk{}};
#endif
#ifdef RECOURSE_HAS_HIGHS
  if (solver == "highs") return Exact{problem, ilp::Highs{}};
  if (solver == "auto") return Exact{problem, Fallback{ilp::Highs{}}};
#endif
  if (solver == "auto" || solver == "native") return Exact{problem};
  throw WrongCall{"this build has no solver " + solver +
                  "; install it and build again, or use --solver native"};
}

}  // namespace cli
