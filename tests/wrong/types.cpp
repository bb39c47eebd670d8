// With WRONG defined, each of these mistakes must be named by the compiler.

#include <array>
#include <vector>

#include "recourse/audit/confounding.hpp"
#include "recourse/method/exact.hpp"
#include "recourse/method/revise.hpp"
#include "recourse/model/linear.hpp"

#ifdef WRONG
struct Nameless {
  static bool approves(recourse::Values x);
};

struct Silent {
  static auto features() { return std::array{"income"}; }
};

void mistakes(const recourse::LinearModel& model, const recourse::Problem& problem) {
  const recourse::Problem first{Nameless{}, recourse::Rules{}};
  const recourse::Problem second{Silent{}, {}};
  const recourse::Problem third{model, std::vector<int>{}};
  const recourse::Exact fourth{problem, Silent{}};
  const recourse::Revise fifth{problem, Silent{}};
  recourse::diagnose_confounding(Silent{}, {}, Silent{}, Silent{});
  recourse::FeatureRules sixth{.cost = 5};
  sixth.cost = [](double by) { return by; };
}
#endif
