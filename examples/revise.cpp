// The experiments of Joshi et al., "Towards Realistic Individual Recourse and Actionable Explanations in
// Black-Box Decision Making Systems" (REVISE). docs/results/revise.md has the results. All but the first and
// effect-coverage need RECOURSE_DATA_DIR.
//
//   example_revise                                   a tiny run on made-up people
//   example_revise credit                            the paper's Tables 1, 4, 6 and 9
//   example_revise logistic [validation] [seed=N]    against the optimum, with the dial
//   example_revise census [seed=N]                   German credit and Adult
//   example_revise twins [validation] [seed=N]       Tables 2 and 3 (docs/causal.md)
//   example_revise twins-effect [seed=N]             only the treatment's average effect
//   example_revise ihdp [validation] [seed=N]        estimated effects against known ones
//   example_revise effect-coverage [seed=N]          the effect's interval, on simulated people
//   example_revise fashion [validation] [seed=N]     Table 12 and Figure 4 (docs/results/confounding.md)

#include <cstdio>
#include <exception>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "revise/census.hpp"
#include "revise/credit.hpp"
#include "revise/effect_coverage.hpp"
#include "revise/fashion.hpp"
#include "revise/ihdp.hpp"
#include "revise/logistic.hpp"
#include "revise/tiny.hpp"
#include "revise/twins.hpp"
#include "revise/twins_effect.hpp"

int main(int argc, char** argv) {
  // Each takes the arguments after its name, and returns the exit status.
  const std::map<std::string, std::function<int(std::span<const std::string>)>> commands{
      {"census", study::census},
      {"credit", study::credit},
      {"effect-coverage", study::effect_coverage},
      {"fashion", study::fashion},
      {"ihdp", study::ihdp},
      {"logistic", study::logistic},
      {"twins", study::twins},
      {"twins-effect", study::twins_effect},
  };
  try {
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.empty()) return study::tiny();
    const auto command = commands.find(arguments.front());
    if (command != commands.end()) return command->second(std::span{arguments}.subspan(1));
    std::fputs("the commands are:", stderr);
    for (const auto& each : commands) std::fprintf(stderr, " %s", each.first.c_str());
    std::fputs("\n", stderr);
    return 2;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
