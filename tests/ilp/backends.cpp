#include <chrono>
#include <cmath>
#include <cstdint>
#include <future>
#include <stop_token>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "ilp/random_programs.hpp"
#include "recourse/ilp/backend.hpp"
#include "support/catch.hpp"

#ifdef RECOURSE_HAS_GLPK
#include "recourse/ilp/glpk.hpp"
#ifdef RECOURSE_HAS_HIGHS
#include "recourse/ilp/highs.hpp"
#endif

namespace backends_test {

using namespace std::chrono_literals;
using namespace recourse;
using namespace recourse::ilp;
using random_programs::Kind;

#ifdef RECOURSE_HAS_HIGHS
using Backends = std::tuple<Glpk, Highs>;
static_assert(Backend<Highs>);
#else
using Backends = std::tuple<Glpk>;
#endif
static_assert(Backend<Glpk> && !Backend<int>);

void check_values(const Program& program, const std::vector<double>& values) {
  REQUIRE(values.size() == program.variables.size());
  CHECK(random_programs::violation(program, values) <= 1e-6);
  for (std::size_t j = 0; const Variable& variable : program.variables) {
    const double value = values[j++];
    CHECK((value >= variable.lower && value <= variable.upper));
    CHECK((!variable.integer || value == std::round(value)));
  }
}

/// Split the items so that five sums all come out even, paying for each miss: easy to start, very hard to
/// prove.
Program market_split() {
  detail::Random random{7};
  Program program{.variables = std::vector<Variable>(45)};
  for (int i = 0; i < 5; ++i) {
    Constraint row{.lower = 0};
    for (std::size_t j = 0; j < 45; ++j) {
      row.terms.push_back({j, std::floor(random.uniform(0, 1000))});
      row.lower += row.terms.back().coefficient / 2;
    }
    row.upper = row.lower = std::floor(row.lower);
    for (const double sign : {-1.0, 1.0}) {
      row.terms.push_back({program.variables.size(), sign});
      program.variables.push_back({"miss", 0, infinity, 1, false});
    }
    program.constraints.push_back(row);
  }
  return program;
}

TEMPLATE_LIST_TEST_CASE("a back end agrees with brute force", "", Backends) {
  // The first seeds give the rare programs that other settings of the solvers get wrong.
  std::vector<std::uint64_t> seeds{443, 499, 1940, 4761, 4860, 6818, 6947, 9219, 10096, 10435, 41741, 61174};
  for (std::uint64_t seed = 0; seed < 400; ++seed) seeds.push_back(seed);
  for (const Kind kind : random_programs::kinds) {
    for (const std::uint64_t seed : seeds) {
      CAPTURE(kind, seed);
      const Program program = random_programs::make(kind, seed);
      const double best = random_programs::brute_force(program);
      const Answer answer = TestType{}.solve(program);
      REQUIRE(answer.outcome == (answer.values ? Outcome::optimal : Outcome::infeasible));
      CHECK(answer.bound <= best + 1e-7 * std::abs(best));
      // Within the tolerance of a row, a back end may accept a point that brute force does not.
      if (kind != Kind::margins) CHECK(answer.bound == Approx(best).epsilon(1e-7));
      if (!answer.values) continue;
      check_values(program, *answer.values);
      CHECK(answer.bound == random_programs::cost(program, *answer.values));
    }
  }
}

TEMPLATE_LIST_TEST_CASE("the residues of rounding in a row change no answer", "", Backends) {
  detail::Random random{1};
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    CAPTURE(seed);
    Program program = random_programs::make(Kind::whole, seed);
    const double best = random_programs::brute_force(program);
    for (Constraint& row : program.constraints) {
      if (std::ranges::none_of(row.terms, [](const Term& term) { return term.coefficient != 0; })) continue;
      for (std::size_t j = 0; j < program.variables.size(); ++j)
        row.terms.push_back({j, random.integer(-1, 1) * random_programs::power_of_ten(random, -19, -16)});
    }
    CHECK(TestType{}.solve(program).bound == Approx(best).epsilon(1e-7));
  }
}

TEMPLATE_LIST_TEST_CASE("a small term beside a big M is no residue", "", Backends) {
  for (const double big : {1e9, 1e15, 1e18}) {
    const Program program{{{"x", 0, 1000, 1, true}, {"b", 0, 1, 50, true}}, {{"", {{0, 1}, {1, big}}, 5}}};
    CHECK(TestType{}.solve(program).bound == Approx(5));
  }
}

TEMPLATE_LIST_TEST_CASE("a back end under a node limit gives a true bound", "", Backends) {
  int stopped = 0;
  for (std::uint64_t seed = 0; seed < 25; ++seed) {
    const Program program = random_programs::fixed_charges(seed);
    const double best = Glpk{}.solve(program).bound;
    for (const std::uint64_t nodes : {0U, 1U, 3U, 1'000'000U}) {
      CAPTURE(seed, nodes);
      const Answer answer = TestType{}.solve(program, {.nodes = nodes});
      CHECK(answer.nodes <= nodes);
      CHECK(answer.bound <= best * (1 + 1e-7));
      if (answer.values) check_values(program, *answer.values);
      if (answer.outcome == Outcome::stopped) {
        ++stopped;
      } else {
        CHECK(answer.bound == Approx(best).epsilon(1e-6));
      }
    }
  }
  CHECK(stopped >= 25);
}

TEMPLATE_LIST_TEST_CASE("a back end that is stopped gives its best so far", "", Backends) {
  const Program program = market_split();
  std::stop_source source;
  Answer answer;
  SECTION("by nodes") {
    answer = TestType{}.solve(program, {.nodes = 300});
    CHECK(answer.values);
    CHECK(answer.nodes == 300);
  }
  SECTION("by time") { answer = TestType{}.solve(program, {.time = 100ms}); }
  SECTION("by a negative time") { answer = TestType{}.solve(program, {.time = -1s}); }
  SECTION("beforehand") {
    source.request_stop();
    answer = TestType{}.solve(program, {.stop = source.get_token()});
    CHECK(answer.nodes == 0);
  }
  SECTION("from another thread") {
    const std::jthread canceller{[&] {
      std::this_thread::sleep_for(100ms);
      source.request_stop();
    }};
    answer =
        TestType{}.solve(program, {.time = std::chrono::duration<double>{1e300}, .stop = source.get_token()});
  }
  CHECK(answer.outcome == Outcome::stopped);
  CHECK(answer.bound == Approx(0).margin(1e-6));
  if (answer.values) check_values(program, *answer.values);
}

TEMPLATE_LIST_TEST_CASE("a back end gets the treacherous small programs right", "", Backends) {
  const auto solve = [](std::vector<Variable> variables, std::vector<Constraint> constraints) {
    return TestType{}.solve({std::move(variables), std::move(constraints)});
  };
  using Point = std::vector<double>;
  const Variable cheap{.cost = 1};
  const Variable dear{.cost = 2};
  const Variable real{"", 0, infinity, 1, false};

  SECTION("no variables, no rows or no terms") {
    CHECK(solve({}, {}).values == Point{});
    CHECK(solve({cheap, {.cost = -1}}, {}).values == Point{0, 1});
    CHECK(solve({cheap}, {{.lower = -1}}).outcome == Outcome::optimal);
    CHECK(solve({}, {{.lower = 1e-9}}).outcome == Outcome::infeasible);
  }
  SECTION("a repeated variable") {
    CHECK(solve({cheap, dear}, {{"", {{0, 1}, {1, 2}, {0, 1}}, 2}}).values == Point{1, 0});
    CHECK_THROWS_AS(solve({cheap}, {{"", {{0, 1e308}, {0, 1e308}}, 2}}), Error);
  }
  SECTION("a small lower limit as a row") {
    CHECK(solve({real}, {{"", {{0, 1}}, 5e-4}}).values == Point{5e-4});
  }
  SECTION("a row missed by a small margin") {
    const double margin = GENERATE(1e-4, 1e-5, 1e-6);
    CHECK(solve({cheap, dear, dear}, {{"", {{0, 1}, {1, 2}, {2, 2}}, 1 + margin}}).bound == 2);
  }
  SECTION("a row met but for rounding") {
    CHECK(solve({cheap, dear}, {{"", {{0, 0.1}, {1, 0.7}}, 0.8}}).values == Point{1, 1});
    CHECK(solve({{"", 1, 1}, {"", 1, 1}}, {{"", {{0, 0.1}, {1, 0.2}}, 0.3, 0.3}}).values == Point{1, 1});
  }
  SECTION("tiny costs beside a huge one") {
    const Answer answer = solve({{.cost = 3e-8}, {.cost = 2e-8}, {.cost = 1e-8}, {.cost = 1e9}},
                                {{"", {{0, 1}, {1, 1}, {2, 1}, {3, 2}}, 2}});
    CHECK(answer.values == Point{0, 1, 1, 0});
  }
  SECTION("no whole solution") {
    const Variable count{.upper = 50};
    CHECK(solve({count, count}, {{"", {{0, 2}, {1, -2}}, 1, 1}}).outcome == Outcome::infeasible);
    CHECK(solve({{"", 0.2, 0.8}}, {}).outcome == Outcome::infeasible);
  }
  SECTION("bounds that cross") {
    CHECK(solve({{"", 2, 1}}, {}).bound == infinity);
    CHECK(solve({cheap, dear}, {{"", {{0, 1}, {1, 1}}, 2, 1}}).bound == infinity);
  }
  SECTION("no integers") { CHECK(solve({real, real}, {{"", {{0, 1}, {1, 4}}, 2}}).bound == Approx(0.5)); }
  SECTION("no least cost") {
    const Variable gain{"", 0, infinity, -2};
    CHECK(solve({gain}, {}).outcome == Outcome::failed);
    const Answer answer = solve({gain, real}, {{"", {{0, -1}, {1, 1}}, 0}});
    CHECK(answer.outcome == Outcome::failed);
    CHECK(answer.bound == -infinity);
  }
  SECTION("numbers that are none") {
    CHECK_THROWS_AS(solve({cheap}, {{"", {{0, missing}}, 1}}), Error);
    CHECK_THROWS_AS(TestType{}.solve({}, {.time = std::chrono::duration<double>{missing}}), Error);
  }
}

TEMPLATE_LIST_TEST_CASE("a back end gives the same answers on many threads at once", "", Backends) {
  const TestType backend;
  const auto solve_all = [&] {
    std::vector<std::vector<double>> points(12);
    for (std::uint64_t seed = 0; seed < points.size(); ++seed) {
      points[seed] = backend.solve(random_programs::fixed_charges(seed)).values.value();
    }
    return points;
  };
  std::vector<std::future<decltype(solve_all())>> runs(4);
  for (auto& run : runs) run = std::async(std::launch::async, solve_all);
  const auto expected = solve_all();
  for (auto& run : runs) CHECK(run.get() == expected);
}

}  // namespace backends_test

#endif
