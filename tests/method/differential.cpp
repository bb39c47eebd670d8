#include "support/differential.hpp"
#include "support/catch.hpp"

namespace differential_tests {

using support::Trait;

TEST_CASE("each rule and cost, alone, agrees with brute force on every solver") {
  for (unsigned trait = 0; trait < static_cast<unsigned>(Trait::count); ++trait) {
    support::Differential test;
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
      test.run(1000 * std::uint64_t{trait} + seed, support::only(static_cast<Trait>(trait)),
               {.highs = seed < 3});
    }
    INFO("trait " << trait);
    CAPTURE(test.faults);
    CHECK(test.faults.empty());
    CHECK(test.feasible > 0);
  }
}

TEST_CASE("rules and costs in combination agree with brute force on every solver") {
  support::Differential test;
  // In these, effects cancel and leave residues in the rows.
  for (const std::uint64_t seed : {134'793U, 173'271U}) test.run(seed, support::random_traits(seed), {});
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    test.run(seed, support::random_traits(seed), {.highs = seed % 8 == 0});
  }
  CAPTURE(test.faults);
  CHECK(test.faults.empty());
  CHECK(test.feasible > 50);
  CHECK(test.infeasible > 50);
}

}  // namespace differential_tests
