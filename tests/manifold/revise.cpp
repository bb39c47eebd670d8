#include "recourse/method/revise.hpp"

#include <chrono>

#include "recourse/core/check.hpp"
#include "recourse/manifold/plausibility.hpp"
#include "revise_samples.hpp"
#include "support/brute_force.hpp"
#include "support/catch.hpp"
#include "support/random_problem.hpp"

namespace revise_test {

using namespace recourse;
using revise_samples::Flat;
using revise_samples::People;
using revise_samples::Savers;
using revise_samples::savers_manifold;

bool has_spare_part(const Problem& problem, Values person, const Plan& plan, const Request& request = {}) {
  const detail::Spec& spec = detail::spec_of(problem);
  detail::Checker checker{spec};
  checker.load(person);
  detail::RuleSettings own;
  for (std::ptrdiff_t k = 0; k < std::ssize(plan.adjustments); ++k) {
    Plan less = plan;
    less.adjustments.erase(less.adjustments.begin() + k);
    if (checker.verify(spec.settings_for(request, own), less)) return true;
  }
  return false;
}

TEST_CASE("REVISE's plans take the least wait, which may be all that they need") {
  Savers savers;
  savers.rules.features["savings"].per_period = 100;
  savers.rules.wait = Wait{6, 12, 0.5};
  const Problem problem = savers.problem();
  const Revise revise{problem, Flat{manifold_table(problem, savers.people, {.condition = false}).columns}};
  const Plan idle = revise(std::vector{3000.0, 6500.0, 30.0, 0.0}).plan.value();
  CHECK((idle.adjustments.empty() && idle.wait == 6 && idle.cost == 3));
  const std::vector poorer{3000.0, 5000.0, 30.0, 0.0};
  const Plan more = revise(poorer).plan.value();
  CHECK((more.wait == 6 && more.cost > 3 && check(problem, poorer, more).valid));
}

TEST_CASE("under every kind of rule REVISE's plans are valid, and it finds most that exist") {
  int possible = 0;
  int found = 0;
  int cheapest = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    CAPTURE(seed);
    detail::Random random{seed};
    support::RandomProblem drawn{seed, static_cast<support::Traits>(random.bits() & random.bits())};
    drawn.catalog.clear();
    drawn.request.withheld.clear();
    drawn.request.prices.clear();
    drawn.intercept /= 2;
    std::optional<Revise> revise;
    std::optional<Revise> published;
    try {
      const Problem problem = drawn.problem();
      const Flat flat{manifold_table(problem, drawn.rules.reference, {.condition = false}).columns};
      revise.emplace(problem, flat);
      published.emplace(problem, flat, ReviseOptions{.published = true, .steps = 30});
    } catch (const Error&) {
      continue;  // Its rules conflict, nothing is adjustable, or its model is thresholds.
    }
    const Problem& problem = revise->problem();
    for (const auto& person : drawn.people) {
      if (const auto plan = (*published)(person, drawn.request).plan)
        CHECK(check(problem, person, *plan, drawn.request).valid);
      const Result result = (*revise)(person, drawn.request);
      if (result.status == Status::approved || result.status == Status::invalid_input) continue;
      REQUIRE(result.status == (result.plan ? Status::feasible : Status::not_found));
      CHECK_FALSE(result.lower_bound);
      detail::RuleSettings own;
      const auto plans =
          support::BruteForce{problem, person, detail::spec_of(problem).settings_for(drawn.request, own), 6}
              .valid_plans();
      possible += plans.empty() ? 0 : 1;
      if (!result.plan) continue;
      CHECK(check(problem, person, *result.plan, drawn.request).valid);
      CHECK_FALSE(has_spare_part(problem, person, *result.plan, drawn.request));
      if (plans.empty()) continue;
      ++found;
      cheapest += result.plan->cost <= std::ranges::min(plans, {}, &Plan::cost).cost + 1e-9 ? 1 : 0;
    }
  }
  CAPTURE(possible, found, cheapest);
  CHECK(possible > 300);
  CHECK(found >= 0.95 * possible);
  CHECK(cheapest >= 0.8 * found);
}

TEST_CASE("plans follow the manifold, and realism trades cost for plausibility") {
  const Savers savers;
  const Problem problem = savers.problem();
  const Autoencoder& manifold = savers_manifold(GENERATE(false, true));
  const Plausibility plausibility{problem, manifold};
  for (const auto& person : savers.refused(15)) {
    const Plan cheap = Revise{problem, manifold, {.realism = 0}}(person).plan.value();
    const Plan real = Revise{problem, manifold, {.realism = 0.3}}(person).plan.value();
    CHECK(cheap.cost < real.cost);
    CHECK(plausibility(person, real) > plausibility(person, cheap));
    CHECK_FALSE(has_spare_part(problem, person, real));
    REQUIRE(real.changes.size() >= 2);
    CHECK(real.changes[1].to == Approx(2 * real.changes[0].to).epsilon(0.1));
    CHECK(real.probability == Approx(0.5).margin(0.001));
  }
}

/// A manifold of one's own, with no density: independent normal features around 0. A feature of no `reach`
/// is always decoded as 0.
struct Cloud {
  std::vector<ManifoldColumn> all;
  nn::Matrix reach;  ///< The deviations, on the diagonal.
  nn::Matrix centre = nn::Matrix::Zero(1, reach.cols());

  [[nodiscard]] const std::vector<ManifoldColumn>& columns() const { return all; }

  [[nodiscard]] LatentCode encode(nn::Matrix rows) const {
    for (std::size_t c = 0; c < all.size(); ++c)
      rows.col(static_cast<nn::Index>(c)) /= static_cast<float>(all[c].scale);
    return {rows};
  }

  [[nodiscard]] nn::Var decode(nn::Var latent, nn::Var /*context*/) const {
    return nn::dense(latent, latent.tape().constant(reach), latent.tape().constant(centre));
  }
};

/// Approval needs `narrow` + `wide` to reach 0. Moving `narrow` is cheaper, but people differ far less in it.
struct TwoWays {
  double deviation;
  double price;
  Problem problem;
  Cloud cloud{{{.name = "narrow", .scale = deviation}, {.name = "wide", .scale = 100}},
              nn::Matrix{{static_cast<float>(deviation), 0}, {0, 100}}};

  explicit TwoWays(detail::Random& random, double dearest = 4)
      : deviation{random.uniform(5, 15)},
        price{random.uniform(2, dearest)},
        problem{LinearModel{{"narrow", "wide"}, {0.02, 0.02}, 0.01},
                Rules{.features = {{"narrow", {.type = Type::integer, .unit_cost = 1}},
                                   {"wide", {.type = Type::integer, .unit_cost = price}}}}} {}

  /// From the middle of the cloud, in deviations.
  [[nodiscard]] double distance(std::vector<double> person, const Plan& plan) const {
    for (const Change& change : plan.changes) person[change.feature] = change.to;
    return std::hypot(person[0] / deviation, person[1] / 100);
  }
};

TEST_CASE("the floor on density pays to stay among people, and only where the cheaper plan leaves them") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    detail::Random random{seed};
    const TwoWays ways{random};
    const auto plan_for = [&](const std::vector<double>& person, ReviseOptions options) {
      options.seed = seed;
      Plan plan = Revise{ways.problem, ways.cloud, options}(person).plan.value();
      CHECK(check(ways.problem, person, plan).valid);
      CHECK_FALSE(has_spare_part(ways.problem, person, plan));
      return plan;
    };
    const std::vector far{0.0, -1.0 * random.integer(90, 150)};
    const Plan kept = plan_for(far, {});
    const Plan free = plan_for(far, {.floor = false});
    CHECK(ways.distance(far, free) > 4);
    CHECK(ways.distance(far, kept) < 2);
    CHECK(kept.cost > free.cost);
    CHECK(plan_for(far, {.realism = 0}).cost == Approx(-far[1]));

    const std::vector near{0.0, -1.0 * random.integer(1, 5)};
    CHECK(plan_for(near, {}) == plan_for(near, {.floor = false}));

    const Request one_way{.frozen = {"wide"}};
    CHECK(Revise{ways.problem, ways.cloud}(far, one_way).plan.value().cost == Approx(-far[1]));
  }
}

TEST_CASE("the floor never multiplies a plan's cost by more than 16") {
  int raised = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    detail::Random random{seed};
    const TwoWays ways{random, 60};
    const std::vector person{0.0, -1.0 * random.integer(90, 150)};
    const Plan kept = Revise{ways.problem, ways.cloud}(person).plan.value();
    const Plan free = Revise{ways.problem, ways.cloud, {.floor = false}}(person).plan.value();
    CHECK(kept.cost <= 16 * free.cost);
    raised += kept.cost > free.cost ? 1 : 0;
  }
  CHECK(raised > 0);
}

TEST_CASE(
    "a change that the decoder never makes is advised only where it saves much, or nothing else works") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    CAPTURE(seed);
    detail::Random random{seed};
    TwoWays close{random};
    close.cloud.reach(0, 0) = 0;
    TwoWays dear{random, 1e6};
    dear.cloud.reach(0, 0) = 0;
    const std::vector person{0.0, -1.0 * random.integer(1, 5)};
    const Revise revise{close.problem, close.cloud};
    CHECK(revise(person).plan.value().cost == Approx(-close.price * person[1]));
    CHECK(revise(person, {.frozen = {"wide"}}).plan.value().cost == Approx(-person[1]));
    CHECK(Revise{dear.problem, dear.cloud}(person).plan.value().cost == Approx(-person[1]));
  }
}

TEST_CASE("REVISE finds the cheapest change even where the decoder never makes it") {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    detail::Random random{seed};
    TwoWays ways{random};
    ways.cloud.reach(0, 0) = 0;
    const std::vector person{0.0, -1.0 * random.integer(1, 150)};
    CHECK(Revise{ways.problem, ways.cloud, {.realism = 0}}(person).plan.value().cost == Approx(-person[1]));
  }
}

TEST_CASE("a plan depends on neither the batch nor the threads") {
  const Savers savers;
  const Revise revise{
      savers.problem(), savers_manifold(GENERATE(false, true)), {.published = GENERATE(false, true)}};
  People people(savers.people.begin(), savers.people.begin() + 21);
  people[3][0] = missing;
  const Request request{.node_limit = GENERATE(150U, 100'000U)};
  const std::vector<Result> together = revise.batch(people, request, {.threads = 3});
  CHECK(together[3].status == Status::invalid_input);
  for (std::size_t i = 0; i < people.size(); ++i) {
    const Result alone = revise(people[i], request);
    CHECK((alone.status == together[i].status && alone.plan == together[i].plan));
  }
}

TEST_CASE("limits end a REVISE search with its best so far") {
  const Savers savers;
  const Problem problem = savers.problem();
  const Revise revise{problem, savers_manifold()};
  const std::vector<double> person = savers.refused(1).at(0);
  std::stop_source source;
  source.request_stop();
  CHECK_THAT(revise(person, {.stop = source.get_token()}).message, contains("cancelled"));
  CHECK_THAT(revise(person, {.time_limit = std::chrono::seconds{0}}).message, contains("time limit"));
  CHECK(revise(person, {.node_limit = 3}).status == Status::not_found);
  for (std::uint64_t nodes = 150; nodes < 230; nodes += 7) {
    const Result cut = revise(person, {.node_limit = nodes});
    CHECK_THAT(cut.message, contains("node limit"));
    CHECK(cut.statistics.solver == "latent descent");
    CHECK((cut.statistics.stop == StopReason::node_limit && cut.statistics.nodes == nodes + 1));
    CHECK(check(problem, person, cut.plan.value()).valid);
    CHECK_FALSE(has_spare_part(problem, person, cut.plan.value()));
  }
  CHECK_THROWS_WITH(revise(person, {.top = 0}), contains("top"));
  CHECK_THROWS_WITH(revise(person, {.frozen = {"incme"}}), contains("income"));
}

TEST_CASE("REVISE honours a person's own terms, and ranks alternatives") {
  const Savers savers;
  const Revise revise{savers.problem(), savers_manifold(), {.realism = 0}};
  const std::vector<double> person{2500, 5000, 30, 0};
  const Plan plan = revise(person, {.frozen = {"home"}, .bounds = {{"savings", {}, 5500}}}).plan.value();
  REQUIRE(plan.changes.size() == 2);
  CHECK(plan.changes[1].to <= 5500);
  CHECK_THAT(revise(person, {.frozen = {"home", "income", "savings"}}).message, contains("can adjust none"));
  const Result ranked = revise(person, {.top = 3});
  CHECK(ranked.plan == revise(person).plan);
  REQUIRE_FALSE(ranked.alternatives.empty());
  CHECK(ranked.alternatives[0].cost >= ranked.plan.value().cost);
  CHECK(ranked.alternatives[0] == revise(person, {.top = 2}).alternatives.at(0));
}

/// Three classes, of which the middle one wins for savings near 7,000. It reads the home as one code.
struct Bands {
  [[nodiscard]] static std::vector<std::string> features() { return {"income", "savings", "home"}; }
  [[nodiscard]] static std::vector<double> probabilities(Values x) {
    const double middle = detail::sigmoid((x[2] == 1 ? 1 : -1) - std::pow((x[1] - 7000) / 500, 2));
    return {(1 - middle) / 2, middle, (1 - middle) / 2};
  }
  static void gradient(Values x, std::size_t target, std::span<double> out) {
    out[0] = out[2] = 0;
    out[1] = (target == 1 ? -2 : 2) * (x[1] - 7000) / 500 / 500;
  }
};

TEST_CASE("REVISE takes a classifier of one's own, any class, and missing values") {
  Rules rules = Savers{}.rules;
  const Result result =
      Revise{Problem{Bands{}, rules}, savers_manifold()}(std::vector<double>{missing, 5000, 0});
  REQUIRE(result.plan.value().changes.size() == 2);
  CHECK(result.plan.value().changes[0].to == Approx(6500).margin(2));

  rules.target = {.good_class = 2, .probability = 0.45};
  const Revise away{Problem{Bands{}, rules}, savers_manifold()};
  CHECK(away(std::vector<double>{3400, 6800, 1}).plan.value().probability > 0.45);
}

TEST_CASE("the path can be observed, the distance replaced, and lambda validated") {
  const Savers savers;
  const std::vector<double> person{2500, 5000, 30, 0};
  std::vector<double> scores;
  double distance = 0;
  ReviseOptions options{.published = true,
                        .lambda = 0.01,
                        .distance = SquaredDistance{scale_weights(savers_manifold().columns())}};
  options.observer = [&](const ReviseStep& step) {
    CHECK((step.point.step == std::ssize(scores) && step.lambda == 0.01));
    scores.push_back(step.point.score);
    distance = step.point.distance;
  };
  CHECK(Revise{savers.problem(), savers_manifold(), options}(person).status == Status::feasible);
  CHECK((scores.at(0) < -1 && scores.back() > 0 && distance > 1));
  options.observer = {};
  options.lambda = 100;
  CHECK(Revise{savers.problem(), savers_manifold(), options}(person).status == Status::not_found);
  CHECK(choose_lambda(savers.problem(), savers_manifold(), savers.refused(5), {100, 0.01, 1000}, options) ==
        0.01);
}

TEST_CASE("what REVISE cannot use gets a message that says what to do") {
  const Savers savers;
  const auto prepare = [&](const Rules& rules) {
    return Revise{Problem{savers.model, rules}, savers_manifold()};
  };
  CHECK_THROWS_WITH((Revise{Problem{ThresholdModel{{"income"}, {1}}, savers.rules}, savers_manifold()}),
                    contains("gradient") && contains("use the exact method"));
  const Catalog catalog{{.name = "Save", .cost = 1, .effects = {Effect::add("savings", 100)}}};
  CHECK_THROWS_WITH((Revise{Problem{savers.model, catalog, savers.rules}, savers_manifold()}),
                    contains("named actions such as 'Save'"));
  CHECK_THROWS_WITH((Revise{savers.problem(), Flat{{{"height"}}}}),
                    contains("none of this problem's features"));
  CHECK_THROWS_WITH((Revise{savers.problem(), Flat{{{"income"}}}}),
                    contains("lacks 'savings'") && contains("train the manifold again"));
  CHECK_THROWS_WITH((Revise{savers.problem(), Flat{{{"home"}}}}),
                    contains("'home' as a number, and the rules as a category"));
  CHECK_THROWS_WITH((Revise{savers.problem(), savers_manifold(), {.realism = -1}}),
                    contains("realism is -1"));
  CHECK_THROWS_WITH((Revise{savers.problem(), savers_manifold(), {.lambda = missing}}),
                    contains("lambda is"));

  const Result unseen = prepare(savers.rules)(std::vector<double>{2500, 5000, 30, 2});
  CHECK(unseen.status == Status::invalid_input);
  CHECK_THAT(unseen.message, contains("never seen 'boat' as 'home': train it again"));

  Rules rules = savers.rules;
  rules.features["home"].values = {"own", "boat", "rent"};
  CHECK(prepare(rules)(std::vector<double>{2500, 5000, 30, 2}).plan.value().cost ==
        Approx(prepare(savers.rules)(std::vector<double>{2500, 5000, 30, 0}).plan.value().cost));
  rules.features["age"] = {.type = Type::integer, .unit_cost = 1};
  CHECK_THROWS_WITH(prepare(rules), contains("holds fixed 'age'"));
}

}  // namespace revise_test
