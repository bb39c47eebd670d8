#include <map>
#include <set>

#include "learned/histories.hpp"
#include "support/catch.hpp"

namespace inferred_tests {

using namespace histories;
using namespace detail::learned;
using namespace synthetic;

const LearnOptions inferring{.method = LearnMethod::inferred};

TEST_CASE("the actions behind identifiers are recovered") {
  const History history = as(PlanKind::id, wide().history);
  const TrainingSet sample{history};
  const Needs needs{sample};
  const Evidence evidence{sample, needs};
  const BitRows found = ActionFactorization{evidence, trusted_plans(evidence, 8)}.run(0);
  std::set<std::set<std::string>> truth;
  for (const NamedAction& action : history.actions) {
    std::set<std::string> granted;
    for (const Effect& effect : action.effects) granted.insert(effect.feature);
    truth.insert(granted);
  }
  std::size_t exact = 0;
  for (std::size_t action = 0; action < found.size(); ++action) {
    std::set<std::string> served;
    for_each_bit(found[action],
                 [&](std::size_t need) { served.insert(history.features[needs.feature(need)].name); });
    exact += truth.count(served);
  }
  CHECK(exact >= 18);
}

TEST_CASE("no action's cost runs away, however seldom it is in a close contest") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    detail::Random random{seed};
    constexpr std::size_t actions = 40;
    BitRows serves{actions, 60};
    std::vector<double> truth(actions);
    for (std::size_t action = 0; action < actions; ++action) {
      for (std::size_t need = 0; need < 60; ++need) {
        if (!random.chance(0.5)) continue;
        set_bit(serves[action], need);
        truth[action] += random.uniform(1, 10);
      }
    }
    const PricedActions priced{serves, truth};
    const auto any = [&] {  // the last actions are rare
      const std::set<std::size_t> plan{random.index(30), random.index(30),
                                       random.index(random.chance(0.02) ? actions : 30)};
      return Parts{plan.begin(), plan.end()};
    };
    PairwiseCostFit fit;
    for (int selection = 0; selection < 6000; ++selection) {
      const Parts a = any();
      const Parts b = any();
      priced.cost(a) < priced.cost(b) ? fit.prefer(a, b) : fit.prefer(b, a);
    }
    const std::vector<double> costs = fit.fit(serves).costs();
    for (std::size_t action = 0; action < actions; ++action) {
      REQUIRE(costs[action] / costs[0] == Approx(truth[action] / truth[0]).epsilon(action < 30 ? 0.1 : 0.35));
    }
  }
}

TEST_CASE("covers are inferred from identifiers, with or without wrong labels") {
  const History history = as(PlanKind::id, wide().history);
  CHECK(held_out(history, inferring) > 0.93);
  CHECK(held_out(history, inferring, 0.1) > 0.85);
}

TEST_CASE("covers are found whichever way the features point") {
  History history = as(PlanKind::id, checklist().history);
  const double plain = held_out(history, inferring);
  for (auto& person : history.people) {
    for (double& value : person) value = 1 - value;
  }
  CHECK(plain > 0.92);
  CHECK(held_out(history, inferring) == Approx(plain).margin(0.01));
}

TEST_CASE("where most plans are rare, chance does not turn the features around") {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    const History history = synthesise({.features = 50, .actions = 60, .draws = 700, .seed = seed}).history;
    std::vector<Word> bits(1);
    Needs{TrainingSet{history}}.read(std::vector<double>(50, 0), bits);
    CHECK(ones(bits) == 50);
  }
}

TEST_CASE("an identifier is never looked into") {
  const History history = as(PlanKind::id, checklist().history);
  History renamed = history;
  for (std::string& plan : renamed.plans) plan = detail::text(detail::fnv1a(plan));
  const auto before = learn(history, inferring).suggest_all(history.people);
  const auto after = learn(renamed, inferring).suggest_all(history.people);
  for (std::size_t row = 0; row < history.size(); ++row) {
    REQUIRE(after[row][0] ==
            Suggestion{detail::text(detail::fnv1a(before[row][0].plan)), before[row][0].confidence});
  }
}

TEST_CASE("named actions are put together into plans that nobody has had") {
  const auto [training, test] = split_history(wide().history, 0.75, 1);
  const std::set<std::string> known(training.plans.begin(), training.plans.end());
  for (const PlanKind kind : {PlanKind::named, PlanKind::discrete}) {
    const Generator generator = learn(as(kind, training), inferring);
    Accuracy novel;
    for (std::size_t row = 0; row < test.size(); ++row) {
      if (!known.contains(test.plans[row]))
        novel.count(generator.suggest(test.people[row])[0].plan == test.plans[row]);
    }
    CHECK(novel.people > 100);
    CHECK(novel.share() > 0.6);
  }
}

TEST_CASE("a direction and intervals are inferred from numbers") {
  CHECK(held_out(slabs(2000, 40, 1), inferring) > 0.94);
  CHECK(held_out(slabs(2000, 40, 2), inferring, 0.1) > 0.9);
  CHECK(held_out(slabs(800, 2, 3), inferring) > 0.97);
}

TEST_CASE("a line is cut as well as any labelling could do") {
  detail::Random random{1};
  constexpr std::size_t people = 7;
  constexpr double price = 0.9;
  const std::vector<double> places{0, 1, 2, 3, 4, 5, 6};
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<std::size_t> labels(people);
    for (std::size_t& label : labels) label = random.index(3);
    double best = -infinity;
    for (std::size_t code = 0; code < 2187; ++code) {  // 3 to the power 7
      double score = 0;
      for (std::size_t at = 0, rest = code, last = 3; at < people; ++at, last = rest % 3, rest /= 3) {
        score += (rest % 3 == labels[at] ? 1 : 0) - (rest % 3 == last ? 0 : price);
      }
      best = std::max(best, score);
    }
    double found = 0;
    for (const Segment& segment : segment_line(places, labels, 3, price)) found += segment.takers - price;
    REQUIRE(found == Approx(best));
  }
}

}  // namespace inferred_tests
