#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "learned/histories.hpp"
#include "support/catch.hpp"

namespace cover_network_tests {

using namespace histories;
using namespace detail::learned;

const LearnOptions networks{.method = LearnMethod::network, .network = {.epochs = 15}};

/// The loss of choice_loss.hpp, straight from its formulas.
double loss_by_hand(const CoverWeights& weights, const Choices& choices, double wrong) {
  const auto sigmoid = [](double x) { return 1 / (1 + std::exp(-x)); };
  const auto units = [&](std::size_t plan) { return weights.by_parts() ? choices.plans[plan] : Parts{plan}; };
  const auto merit = [&](std::size_t plan) {
    double sum = 0;
    for (const std::size_t unit : units(plan)) sum += weights.merits(signed_size(unit));
    return sum;
  };
  const auto suits = [&](std::size_t plan, const NeedList& needs) {
    double chance = 1;
    for (const std::size_t need : needs) {
      double hole = weights.by_parts() ? 1 : 0;
      for (const std::size_t unit : units(plan)) {
        chance *= sigmoid(-weights.bars(signed_size(unit), signed_size(need)));
        if (weights.by_parts()) hole *= sigmoid(weights.holes(signed_size(unit), signed_size(need)));
      }
      chance *= 1 - hole;
    }
    return chance;
  };
  double total = 0;
  for (std::size_t row = 0; row < choices.people.size(); ++row) {
    const std::size_t given = choices.labels[row];
    double chance = suits(given, choices.people[row]);
    for (std::size_t rival = 0; rival < choices.plans.size(); ++rival) {
      if (rival != given)
        chance *= 1 - 0.999 * suits(rival, choices.people[row]) * sigmoid(merit(rival) - merit(given));
    }
    total -= std::log((1 - wrong) * chance + wrong / real(choices.plans.size()));
  }
  return total;
}

TEST_CASE("the cover network's loss is its formula, and its gradient that of finite differences") {
  constexpr std::size_t needs = 6;
  constexpr std::size_t plans = 70;  // more than one block
  constexpr double wrong = 0.05;
  for (const bool by_parts : {false, true}) {
    detail::Random random{by_parts ? 1U : 2U};
    Choices choices;
    while (choices.plans.size() < plans) {
      const std::set parts{random.index(9), random.index(9)};
      choices.plans.emplace_back(parts.begin(), parts.end());
    }
    while (choices.people.size() < 12) {
      NeedList& person = choices.people.emplace_back(NeedList{0, 1, 2, 3, 4, 5});
      std::erase_if(person, [&](std::size_t) { return random.chance(0.4); });
      choices.labels.push_back(random.index(plans));
    }
    const auto drawn = [&](nn::Index rows, nn::Index columns, double spread) {
      nn::Matrix matrix(rows, columns);
      for (float& entry : detail::entries_of(matrix)) entry = static_cast<float>(spread * random.normal());
      return matrix;
    };
    const nn::Index units = by_parts ? 9 : plans;
    CoverWeights weights{drawn(units, 1, 2), drawn(units, needs, 1), drawn(by_parts ? units : 0, needs, 1)};
    nn::Tape tape;
    const CoverLayer<nn::Var> layer{tape.variable(weights.merits), tape.variable(weights.bars),
                                    tape.variable(weights.holes)};
    const std::vector<nn::Index> rows = detail::first_numbers(std::ssize(choices.people));
    ChoiceLoss loss{choices, wrong, 40};
    const nn::Var losses = loss(plan_outputs(layer, choices.plans), rows);
    CHECK(losses.value().sum() == Approx(loss_by_hand(weights, choices, wrong)).epsilon(1e-4));
    tape.backward(losses);
    for (nn::Matrix* matrix : {&weights.merits, &weights.bars, &weights.holes}) {
      const nn::Matrix slopes = tape.variable(*matrix).gradient();
      for (nn::Index at = 0; at < matrix->size(); ++at) {
        const auto moved = [&](float step) {
          const float kept = std::exchange(matrix->data()[at], matrix->data()[at] + step);
          const double value = loss_by_hand(weights, choices, wrong);
          matrix->data()[at] = kept;
          return value;
        };
        REQUIRE(slopes.data()[at] == Approx((moved(0.01F) - moved(-0.01F)) / 0.02).margin(5e-4));
      }
    }
  }
}

TEST_CASE("among many rare identifiers the cover network beats the dense one, and copies help it") {
  const History history = as(PlanKind::id, split_history(wide().history, 0.6, 1).training);
  const double plain = held_out(history, networks);
  CHECK(plain > held_out(history, quick(LearnMethod::network, 15)) + 0.15);
  LearnOptions options = networks;
  options.augmentation = {.copies = 1, .min_frequency = 20};
  CHECK(held_out(history, options) > plain + 0.03);
}

TEST_CASE("the cover network has no confidence in any plan for someone whom none suits") {
  const Generator generator = learn(as(PlanKind::id, keep_frequent(wide().history, 80)), networks);
  CHECK(generator.suggest(std::vector<double>(40, 0))[0].confidence < 0.01);
}

TEST_CASE("the cover network sees past wrong labels") {
  const History history = as(PlanKind::id, checklist().history);
  CHECK(held_out(history, networks, 0.15) > held_out(history, networks) - 0.08);
}

TEST_CASE("a network of parts spells plans that nobody has had, and keeps to each group's actions") {
  const synthetic::SyntheticGroup half{.name = "half", .access = 0.5};
  const World world =
      synthesise({.features = 20, .actions = 40, .draws = 6000, .groups = {{"all"}, half}, .seed = 5});
  const auto [training, test] = split_history(world.history, 0.5, 1);
  const std::set<std::string> known(training.plans.begin(), training.plans.end());
  for (const PlanKind kind : {PlanKind::named, PlanKind::discrete}) {
    const Generator generator = learn(as(kind, training), networks);
    std::map<bool, Accuracy> by_novelty;
    for (std::size_t row = 0; row < test.size(); ++row)
      by_novelty[!known.contains(test.plans[row])].count(generator.suggest(test.people[row])[0].plan ==
                                                         test.plans[row]);
    CHECK(by_novelty[false].share() > 0.9);
    CHECK(by_novelty[true].people > 50);
    CHECK(by_novelty[true].share() > 0.6);
  }
}

TEST_CASE("an adviser who keeps to a list of bundles is not second-guessed") {
  const History& source = wide().history;
  const History history = keep_frequent(source, 80);
  const std::set<std::string> bundles(history.plans.begin(), history.plans.end());
  REQUIRE(bundles.size() > 5);
  std::map<std::string, std::set<std::string>> grants;
  for (const NamedAction& action : source.actions) {
    for (const Effect& effect : action.effects) grants[action.name].insert(effect.feature);
  }
  // Everyone gets the first bundle that serves them, in the order of the alphabet.
  History listed{PlanKind::named, source.features};
  for (const std::vector<double>& person : source.people) {
    const auto serves = [&](const std::string& bundle) {
      std::set<std::string> open;
      for (std::size_t i = 0; i < person.size(); ++i) {
        if (person[i] == 0) open.insert(source.features[i].name);
      }
      for (const PlanPart& part : parse_plan(bundle))
        std::erase_if(open, [&](const std::string& name) { return grants[part.name].contains(name); });
      return open.empty();
    };
    if (const auto first = std::ranges::find_if(bundles, serves); first != bundles.end()) {
      listed.people.push_back(person);
      listed.plans.push_back(*first);
    }
  }
  CHECK(held_out(listed, networks) > 0.97);
}

TEST_CASE("the cover network corrects hidden actions that are nearly right") {
  const History history = as(PlanKind::id, wide().history);
  const TrainingSet sample{history};
  const Needs needs{sample};
  const Evidence evidence{sample, needs};
  BitRows truth{history.actions.size(), needs.size()};
  std::vector<double> costs;
  for (const NamedAction& action : history.actions) {
    for (const Effect& effect : action.effects)
      set_bit(truth[costs.size()], std::stoul(effect.feature.substr(1)));
    costs.push_back(action.cost / 200);
  }
  BitRows spoiled = truth;
  for (std::size_t action = 0; action < 24; action += 4) spoiled[action][0] ^= Word{1} << action;
  const Factoring refined =
      refine({{spoiled, costs}, sample, evidence}, sample, needs, evidence, LearnOptions{}).value();
  std::set<Word> found;
  for (std::size_t action = 0; action < refined.actions.serves().size(); ++action)
    found.insert(refined.actions.serves()[action][0]);
  for (std::size_t action = 0; action < 24; ++action) CHECK(found.contains(truth[action][0]));
}

}  // namespace cover_network_tests
