#include <set>

#include "learned/histories.hpp"
#include "support/catch.hpp"

namespace learn_tests {

using namespace histories;
using enum LearnMethod;

constexpr std::array methods{automatic, network, nearest, inferred};
constexpr std::array kinds{PlanKind::id, PlanKind::named, PlanKind::discrete};

TEST_CASE("each of the three dense networks beats the nearest neighbours") {
  const double baseline = held_out(checklist().history, quick(nearest));
  CHECK(baseline > 0.6);
  for (const PlanKind kind : kinds)
    CHECK(held_out(as(kind, checklist().history), quick(network)) > baseline + 0.05);
}

TEST_CASE("the paper's loss alone learns too") {
  LearnOptions options = quick(network);
  options.network.plan_weight = 0;
  CHECK(held_out(checklist().history, options) > 0.7);
}

TEST_CASE("a network is given the direction along which plans lie") {
  CHECK(held_out(slabs(1200, 20, 1), quick(network, 15)) > 0.88);
}

TEST_CASE("auto falls back from inference on a history with another rule behind it") {
  History history{.features = {{"x"}, {"y"}}};
  detail::Random random{1};
  while (history.size() < 1000) {
    const auto& person = history.people.emplace_back(std::vector{random.normal(), random.normal()});
    history.plans.emplace_back(std::sin(2 * person[0]) > person[1] * person[0] ? "one" : "other");
  }
  const Generator generator = learn(history, quick(automatic));
  REQUIRE(generator.trials().size() == 3);
  CHECK(generator.method() != inferred);
  for (const MethodTrial& trial : generator.trials())
    CHECK(trial.accuracy.correct <= generator.validation().correct);
}

TEST_CASE("auto trains no long network where inference leaves little to gain") {
  CHECK(learn(slabs(3000, 5, 1), {.network = {.epochs = 100'000}}).trials().size() == 1);
}

TEST_CASE("categories, missing values, wild values, noise and awkward labels are learned") {
  History history = mixed(800, 1);
  history.people[5][0] = 1e300;
  CHECK(held_out(history, quick(automatic), 0.1) > 0.88);
}

TEST_CASE("any history of two plans or more gives well-formed suggestions") {
  detail::Random random{1};
  const std::array values{0.0, 1.0, missing, -1e308, 1e308, 1e-300, 2.5};
  const std::array plans{"a", "b*2", "a|b*-1", "x=1", "x=2|a", "b"};
  for (std::size_t trial = 0; trial < 96; ++trial) {
    History history{kinds[trial % 3], {{"x"}, {"y"}, {"z", Type::binary}}};
    history.actions = {{"a", 1, {Effect::grant("z")}}, {"b"}};
    const auto person = [&](std::size_t variety) {
      return std::vector{values[random.index(variety)], values[random.index(variety)],
                         values[random.index(3)]};
    };
    const std::size_t variety = 1 + random.index(values.size());
    for (std::size_t row = 0, rows = 2 + random.index(trial % 5 == 0 ? 60 : 6); row < rows; ++row) {
      history.people.push_back(person(variety));
      history.plans.emplace_back(plans[row < 2 ? row : random.index(plans.size())]);
    }
    CAPTURE(trial);
    LearnOptions options = quick(methods[trial % 4], 3);
    if (trial % 8 < 4) options.network.hidden.clear();
    const Generator generator = from_bytes(bytes_of(learn(history, options)));
    const std::vector<Suggestion> found = generator.suggest(person(values.size()), 4);
    REQUIRE((!found.empty() && found.size() <= 4));
    REQUIRE(std::ranges::is_sorted(found, std::greater{}, &Suggestion::confidence));
    std::set<std::string> distinct;
    double total = 0;
    for (const Suggestion& each : found) {
      REQUIRE(distinct.insert(each.plan).second);
      REQUIRE(each.confidence >= 0);
      REQUIRE_NOTHROW(parse_plan(each.plan));
      total += each.confidence;
    }
    REQUIRE(total <= 1 + 1e-6);
  }
}

TEST_CASE("confidence tells right from wrong, and asking for runners-up changes no first choice") {
  const auto [training, test] = split_history(as(PlanKind::id, checklist().history), 0.7, 1);
  for (const LearnOptions& options :
       {quick(network), quick(nearest), quick(inferred), LearnOptions{network}}) {
    const Generator generator = learn(training, options);
    const auto found = generator.suggest_all(test.people, 3);
    std::array<double, 2> sum{};
    std::array<double, 2> count{};
    for (std::size_t row = 0; row < test.size(); ++row) {
      REQUIRE(generator.suggest(test.people[row])[0].plan == found[row][0].plan);
      const std::size_t right = found[row][0].plan == test.plans[row] ? 1 : 0;
      sum[right] += found[row][0].confidence;
      ++count[right];
    }
    CHECK(sum[1] / count[1] > sum[0] / count[0] + 0.05);
    CHECK((sum[0] + sum[1]) / (count[0] + count[1]) == Approx(count[1] / (count[0] + count[1])).margin(0.2));
  }
}

TEST_CASE("a seed fixes the generator, whatever the threads") {
  for (LearnOptions options :
       {quick(network, 3), {.method = network, .network = {.epochs = 9, .batch_size = 400}}}) {
    const std::string first = bytes_of(learn(checklist().history, options));
    options.threads = 2;
    CHECK(bytes_of(learn(checklist().history, options)) == first);
    options.seed = 1;
    CHECK(bytes_of(learn(checklist().history, options)) != first);
  }
}

TEST_CASE("augmentation leaves what is inferred as it was") {
  LearnOptions options{.method = LearnMethod::inferred};
  const std::string plain = bytes_of(learn(checklist().history, options));
  options.augmentation = {.copies = 1, .min_frequency = 20};
  CHECK(bytes_of(learn(checklist().history, options)) == plain);
}

TEST_CASE("augmentation adds no validation people") {
  LearnOptions options = quick(nearest);
  const Generator plain = learn(checklist().history, options);
  options.augmentation.copies = 2;
  const Generator augmented = learn(checklist().history, options);
  CHECK(augmented.validation().people == plain.validation().people);
  CHECK(bytes_of(augmented).size() > 2 * bytes_of(plain).size());
}

TEST_CASE("the paper's sizes train") {
  for (const PlanKind kind : kinds) {
    LearnOptions options{.method = network, .network = LearnNetworkOptions::paper(kind)};
    CHECK(options.network.hidden.size() >= 2);
    options.network.epochs = 1;
    options.network.hidden.assign(options.network.hidden.size(), 8);
    CHECK(learn(as(kind, checklist().history), options).method() == network);
  }
}

TEST_CASE("what cannot be learned from is refused by name") {
  const History good{PlanKind::named, {{"x"}}, {{0}, {1}, {2}}, {"run", "walk", "run"}};
  const auto with = [&](const auto& change) {
    History history = good;
    change(history);
    return learn(history, quick(automatic, 1));
  };
  CHECK_THROWS_WITH(learn(History{}), contains("the history is empty"));
  CHECK_THROWS_WITH(with([](History& h) { h.plans = {"a|b", "b|a", "a|b"}; }), contains("same plan, 'a|b'"));
  CHECK_THROWS_WITH(with([](History& h) { h.actions = {{"run"}, {"wall"}}; }),
                    contains("row 1: there is no action 'walk'; did you mean 'wall'?"));
  CHECK_THROWS_WITH(with([](History& h) { h.kind = PlanKind::discrete; }), contains("needs the actions"));
  CHECK_THROWS_WITH(with([](History& h) { h.plans.pop_back(); }), contains("3 people but 2 plans"));
  CHECK_THROWS_WITH(with([](History& h) { h.plans[2] = "run*x"; }), contains("row 2"));
  CHECK_THROWS_WITH(with([](History& h) { h.people[1] = {1, 2}; }), contains("row 1: expected 1 values"));
  CHECK_THROWS_WITH(with([](History& h) { h.people[1] = {infinity}; }), contains("'x' must be finite"));
  CHECK_THROWS_WITH(with([](History& h) { h.features[0].type = Type::binary; }), contains("'x' is binary"));
  CHECK_THROWS_WITH(learn(good, {.validation_share = 1}), contains("validation_share"));
  CHECK_THROWS_WITH(learn(good, {.neighbours = 0}), contains("neighbours"));
  CHECK_THROWS_WITH(learn(good, {.method = network, .network = {.work = 10}}), contains("past the limit"));
  const Generator generator = learn(good, quick(nearest));
  CHECK_THROWS_WITH(generator.suggest(std::vector{1.0, 2.0}), contains("expected 1 values"));
  CHECK_THROWS_WITH(generator.suggest(std::vector{1.0}, 0), contains("top"));
}

TEST_CASE("diverging training and cancellation end in a clear error") {
  for (LearnOptions options : {quick(network), LearnOptions{network}}) {
    options.network.learning_rate = 1e20;
    CHECK_THROWS_WITH(learn(checklist().history, options), contains("diverged"));
  }
  for (LearnOptions options : {quick(network), quick(inferred), LearnOptions{network}}) {
    std::stop_source source;
    options.network.epochs = 1'000'000;
    options.stop = source.get_token();
    options.progress = [&, calls = 0](std::string_view) mutable {
      return ++calls == 2 && source.request_stop();
    };
    CHECK_THROWS_WITH(learn(checklist().history, options), contains("cancelled"));
  }
}

}  // namespace learn_tests
