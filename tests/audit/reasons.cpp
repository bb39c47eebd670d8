#include "recourse/audit/reasons.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "recourse/io/refusal.hpp"
#include "recourse/model/scorecard.hpp"
#include "support/catch.hpp"
#include "support/random_trees.hpp"

namespace reasons_test {

using namespace recourse;
using Numbers = std::vector<double>;
using Names = std::vector<std::string>;
using People = std::vector<Numbers>;

/// By the definition: every coalition of features, with the rest taken from each of the reference.
template <std::invocable<const Numbers&> Answer>
Numbers shapley_shortfalls(const Numbers& person, const People& reference, const Answer& answer) {
  const std::size_t n = person.size();
  Numbers worth(std::size_t{1} << n);
  for (std::size_t set = 0; set < worth.size(); ++set) {
    for (Numbers mixed : reference) {
      for (std::size_t f = 0; f < n; ++f) mixed[f] = (set >> f & 1U) != 0 ? person[f] : mixed[f];
      worth[set] += answer(mixed) / static_cast<double>(reference.size());
    }
  }
  Numbers out(n);
  const auto all = static_cast<double>(n);
  for (std::size_t set = 0; set + 1 < worth.size(); ++set) {
    const double size = std::popcount(set);
    const double weight = std::tgamma(size + 1) * std::tgamma(all - size) / std::tgamma(all + 1);
    for (std::size_t f = 0; f < n; ++f) out[f] += weight * (worth[set] - worth[set | std::size_t{1} << f]);
  }
  return out;
}

Names labels_of(const std::vector<Reason>& reasons) {
  Names labels;
  labels.reserve(reasons.size());
  for (const Reason& reason : reasons) labels.push_back(reason.label);
  return labels;
}

/// Against `average`, the person `behind` falls short by 1, 2, 3, 4 and 5, and is ahead by 2 in the last.
const LinearModel lender{{"age", "income", "savings", "late", "debt", "tenure"}, {1, 1, 1, -1, -1, 1}, 0};
const People average{{0, 4, 3, 0, 0, 0}, {2, 0, 3, 0, 0, 0}};
const Numbers behind{0, 0, 0, 4, 5, 2};

TEST_CASE("shortfalls under trees are their Shapley values") {
  using support::Ensemble;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    CAPTURE(seed);
    const Ensemble kind = std::array{Ensemble::boosted, Ensemble::forest, Ensemble::softmax_pair}[seed % 3];
    support::RandomProblem made{seed, support::only(support::Trait::missing)};
    made.rules.target.good_class = seed % 2;
    const Problem problem{support::RandomTrees{made, seed}.make(kind), made.catalog, made.rules};
    const auto answer = [&](const Numbers& person) {
      const double chance = problem.probability(person);
      return kind == Ensemble::forest ? chance : std::log(chance / (1 - chance));
    };
    const People reference(made.rules.reference.begin(), made.rules.reference.begin() + 5);
    const Numbers found = Reasons{problem, reference}.shortfalls(made.people[1]);
    const Numbers expected = shapley_shortfalls(made.people[1], reference, answer);
    for (std::size_t f = 0; f < expected.size(); ++f) CHECK(found[f] == Approx(expected[f]).margin(1e-5));
  }
}

TEST_CASE("the four largest shortfalls are the reasons, whether or not they can change") {
  const Reasons reasons{Problem{lender, Rules{}}, average};
  CHECK(reasons.shortfalls(behind) == Numbers{1, 2, 3, 4, 5, -2});
  CHECK(labels_of(reasons(behind).reasons) == Names{"debt", "late", "savings", "income"});
  CHECK(labels_of(reasons(Numbers{1, 2, 3, 9, 0, 0}).reasons) == Names{"late"});
  CHECK(reasons(Numbers{0, 9, 9, 0, 0, 0}).reasons.empty());
  CHECK_FALSE(reasons.estimated());
}

TEST_CASE("features that share a code are one reason, and a protected one is never hidden") {
  const FeatureLabels labels{{"age", {"Age", "R1", true}},
                             {"income", {"Income", "R1"}},
                             {"savings", {"Savings", "R1"}},
                             {"debt", {"Debt", "R2", true}},
                             {"tenure", {"Tenure", "R2"}}};
  const Refusal refusal = Reasons{Problem{lender, Rules{}}, average, {.labels = labels}}(behind);
  REQUIRE(labels_of(refusal.reasons) == Names{"Savings", "late", "Debt"});
  CHECK(refusal.reasons[0].shortfall == 6);
  CHECK(refusal.reasons[0].code == "R1");
  CHECK(refusal.reasons[0].features == std::vector<std::size_t>{2, 1, 0});
  CHECK(labels_of(refusal.protected_reasons) == Names{"Debt", "Age"});
  CHECK_THAT(io::reasons_text(refusal),
             contains("1. Savings (code R1, shortfall 6)") && contains("main reason: Age."));
}

TEST_CASE("a scorecard's shortfalls are the points lost against the reference") {
  const auto card = make_scorecard({{.feature = "debt", .high = 2, .points = 30},
                                    {.feature = "debt", .low = 2, .points = 5},
                                    {.feature = "age", .high = 30, .points = 0},
                                    {.feature = "age", .low = 30, .points = 12}},
                                   600);
  const Problem problem{card, Rules{.target = {.score = 620}}};
  const auto person = [&](double debt, double age) {
    return problem.schema().person({{"debt", debt}, {"age", age}});
  };
  const Refusal refusal = Reasons{problem, {person(0, 40), person(5, 40)}}(person(9, 20));
  REQUIRE(labels_of(refusal.reasons) == Names{"debt", "age"});
  CHECK(refusal.reasons[0].shortfall == Approx(12.5));
  CHECK(refusal.reasons[1].shortfall == Approx(12));
}

TEST_CASE("the reference may be those just above the cut-off") {
  const Problem problem{LinearModel{{"income"}, {1}, 0}, Rules{}};
  People people(1000);
  for (double income = -499.5; Numbers & person : people) person = {income++};
  const Reasons near{problem, people, {.against = ReasonOptions::Against::just_approved}};
  CHECK(near.population() == 50);
  CHECK(near(Numbers{-5}).reasons.at(0).shortfall == Approx(30));
  people.resize(100);
  CHECK_THROWS_WITH(Reasons(problem, people, {.against = ReasonOptions::Against::just_approved}),
                    contains("approved"));
  CHECK_THROWS_WITH(Reasons(problem, {}), contains("empty"));
  CHECK_THROWS_WITH(Reasons(problem, people, {.labels = {{"incom", {}}}}), contains("incom"));
}

TEST_CASE("under thresholds, the unmet ones that most people meet come first") {
  const Problem problem{ThresholdModel{{"a", "b", "c", "d"}, {1, 1, 1, 1}}, Rules{}};
  const Reasons reasons{problem, {{0, 1, 1, 1}, {0, 0, 1, 1}}};
  CHECK(labels_of(reasons(Numbers{0, 0, 0, 1}).reasons) == Names{"c", "b", "a"});
}

struct Interacting {
  [[nodiscard]] static Names features() { return {"a", "b", "c"}; }
  [[nodiscard]] static double log_odds(Values x) { return x[0] * x[1] - x[2] - 1; }
  [[nodiscard]] static double probability(Values x) { return 1 / (1 + std::exp(-log_odds(x))); }
};

TEST_CASE("the estimate for any other model is exact for interactions of two") {
  const People reference{{1, 2, 0}, {2, 1, 1}, {3, 1, 0}};
  const Numbers person{0, 1, 2};
  const Reasons reasons{Problem{Interacting{}, Rules{}}, reference};
  CHECK(reasons.estimated());
  CHECK_THAT(reasons.shortfalls(person),
             Catch::Approx(shapley_shortfalls(person, reference, Interacting::log_odds)).margin(1e-9));
}

}  // namespace reasons_test
