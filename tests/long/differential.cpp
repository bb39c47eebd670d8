// Sets the native solvers and GLPK against brute force on random problems, a tenth of them with trees. A
// problem is one refused person under random rules, actions and a model.
//
//   long_differential PROBLEMS [FIRST_SEED]

#include "support/differential.hpp"

#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>

#include "support/random_trees.hpp"

namespace {

void run(support::Differential& test, std::uint64_t seed) {
  const support::Traits traits = support::random_traits(seed);
  support::Differential::Options options{
      .extras = seed % 16 == 1, .opaque = seed % 16 == 1, .glpk_nodes = 2000};
  if (seed % 10 == 0) {
    options.glpk = (traits & support::only(support::Trait::ratio)) == 0;
    options.pose = [&](const support::RandomProblem& made) {
      const auto kind = seed % 20 == 0 ? support::Ensemble::boosted : support::Ensemble::forest;
      return recourse::Problem{support::RandomTrees{made, seed}.make(kind), made.catalog, made.rules};
    };
  }
  test.run(seed, traits, options);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2 || argc > 3) recourse::detail::fail("usage: long_differential PROBLEMS [FIRST_SEED]");
  const std::size_t wanted = std::stoull(argv[1]);
  std::uint64_t seed = argc > 2 ? std::stoull(argv[2]) : 0;
  support::Differential test;
  std::size_t faults = 0;
  for (bool more = true; more;) {
    try {
      run(test, seed);
    } catch (const recourse::Error& error) {
      // A cost function on a feature with no bound is rightly refused.
      if (std::string{error.what()}.find("own cost function") == std::string::npos)
        test.faults.push_back(recourse::detail::text("seed ", seed, ": ", error.what()));
    }
    for (const std::string& fault : test.faults) std::printf("%s\n", fault.c_str());
    faults += test.faults.size();
    test.faults.clear();
    more = test.feasible + test.infeasible < wanted;
    if (++seed % 10'000 != 0 && more) continue;
    std::printf(
        "before seed %s: %zu problems with a plan, %zu with none, %zu that GLPK left unproved, %zu faults\n",
        std::to_string(seed).c_str(), test.feasible, test.infeasible, test.unproved, faults);
    std::fflush(stdout);
  }
  return faults == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
