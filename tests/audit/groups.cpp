#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "recourse/audit/audit.hpp"
#include "recourse/audit/compare.hpp"
#include "recourse/core/detail/random.hpp"
#include "support/catch.hpp"

namespace groups_test {

using namespace recourse;
using Names = std::vector<std::string>;
using Counts = std::vector<std::size_t>;

NamedResult saving(double cost, double to = 3) {
  return {Status::optimal, cost, {}, {"savings"}, {{"savings", 0, to}}};
}

PlanLog log_of(const std::vector<NamedResult>& results) {
  PlanLog log;
  for (const NamedResult& result : results) log.add(result);
  return log;
}

/// Skewed costs, as real ones are. `burden` multiplies the cost and the chance of having no plan.
NamedResult draw(detail::Random& random, double burden) {
  if (random.chance(0.4)) return {Status::approved};
  if (random.chance(0.15 * burden)) return {Status::infeasible};
  if (random.chance(0.15)) return {Status::not_found};
  return saving(burden * std::exp(0.8 * random.normal()));
}

/// People in groups drawn at random, the first of which has a share of `share` and bears `burden`.
Audit random_audit(detail::Random& random, std::size_t people, double share, double burden = 1) {
  PlanLog log;
  Grouping grouping{"group", {"a", "b"}, std::vector<std::uint32_t>(people)};
  for (std::uint32_t& level : grouping.of) {
    level = random.chance(share) ? 0 : 1;
    log.add(draw(random, level == 0 ? burden : 1));
  }
  return audit(log, {grouping});
}

std::vector<Gap> all_of(const Gaps& gaps) {
  return {gaps.refused, gaps.with_plan, gaps.infeasible, gaps.undecided, gaps.mean_cost};
}

TEST_CASE("a plan's measures, worked by hand") {
  const std::vector<NamedResult::Moved> changes{{"debt", 5, 2}, {"savings", 0, 4}};
  const PlanLog log = log_of({{Status::optimal, 7, {{"pay", 2}, {"save"}}, {}, changes},
                              {Status::feasible, 7, {{"save"}, {"pay", 2}}, {}, changes},
                              {Status::optimal, 4, {{"pay"}, {"save"}}, {}, {{"home", "rent", "own"}}},
                              saving(1),
                              saving(1, 4),
                              {Status::infeasible}});
  CHECK(Counts{log[0].actions, log[0].features, log[0].shared_by} == Counts{2, 2, 2});
  CHECK(log[0].improvement == 5);
  CHECK(log[2].improvement == 1);
  CHECK(Counts{log[2].shared_by, log[3].shared_by, log[5].shared_by} == Counts{1, 1, 0});
  CHECK(log.distinct_plans() == 4);
  CHECK(log.changed().at(0).name == "savings");
  CHECK(Counts{log.actions().at(0).plans, log.adjusted().at(0).plans, log.changed().at(0).plans} ==
        Counts{3, 2, 4});
  CHECK_THROWS_WITH(log_of({saving(-1)}), contains("cost"));
}

TEST_CASE("the figures of groups, worked by hand") {
  const PlanLog log = log_of({saving(1),
                              saving(3),
                              {Status::infeasible},
                              {Status::approved},
                              saving(6),
                              {Status::not_found},
                              {Status::invalid_input},
                              {Status::approved}});
  const std::vector<double> ages{20, 30, 49, 50, 70, missing, 20, 20};
  const Audit found = audit(
      log,
      {group_by("sex", Names{"M", "M", "M", "M", "F", "F", "F", "F"}), bands("age", ages, {30, 50, 60, 65})},
      {.budgets = {3, 1, 10}});
  const GroupFigures& all = found.everyone;
  CHECK(Counts{all.invalid, all.approved, all.refused, all.with_plan, all.infeasible, all.undecided} ==
        Counts{1, 2, 5, 3, 1, 1});
  CHECK(all.helped == Counts{1, 2, 3});
  CHECK(found.people_per_plan() == 3);

  REQUIRE(found.breakdowns.size() == 3);
  const GroupFigures& women = found.breakdowns[0].groups.at(0);
  CHECK(women.levels == Names{"F"});
  CHECK(women.small);
  CHECK(women.gaps.refused.difference == Approx(2.0 / 3 - 0.75));
  CHECK(women.gaps.undecided.difference == 0.5);
  CHECK(women.gaps.mean_cost.difference == 4);
  CHECK(found.breakdowns[0].variation.cost == Approx(50));

  const std::vector<GroupFigures>& by_age = found.breakdowns[1].groups;
  Counts sizes;
  sizes.reserve(by_age.size());
  for (const GroupFigures& group : by_age) sizes.push_back(group.people);
  CHECK(sizes == Counts{3, 2, 1, 0, 1, 1});
  CHECK(is_missing(by_age[3].share_refused()));
  CHECK(is_missing(by_age[3].gaps.mean_cost.difference));
  CHECK(found.breakdowns[2].groups.size() == 6);
}

TEST_CASE("groupings and options that cannot be are refused") {
  const PlanLog log = log_of({saving(1), saving(2)});
  const Grouping sex = group_by("sex", Names{"F", "M"});
  CHECK_THROWS_WITH(audit(log, {group_by("sex", Names{"F"})}), contains("results for 2"));
  CHECK_THROWS_WITH(audit(log, {sex, sex}), contains("twice"));
  CHECK_THROWS_WITH(audit(log, {sex}, {.baselines = {{"sex", "X"}}}), contains("no group 'X'"));
  CHECK_THROWS_WITH(audit(log, {}, {.confidence = 95}), contains("confidence"));
  CHECK_THROWS_WITH(bands("age", std::vector<double>{1}, {2, 2}), contains("rise"));
  CHECK_THROWS_WITH(compare(log, {}), contains("for 2 and for 0"));
}

TEST_CASE("a comparison pairs those who have a plan on both sides") {
  const Comparison found =
      compare(log_of({saving(1, 5), saving(2, 6), saving(3, 7), saving(9), {Status::infeasible}}),
              log_of({saving(1, 9), saving(2, 8), saving(3, 4), {Status::infeasible}, {Status::infeasible}}));
  CHECK(Counts{found.both, found.only_first, found.only_second, found.neither} == Counts{3, 1, 0, 1});
  const PairedMeasure& moved = found.measures.improvement;
  CHECK(moved.difference.mean == Approx(-1));
  CHECK(moved.correlation.tau == -1);
  CHECK(Counts{moved.lower, moved.higher, found.measures.cost.lower} == Counts{2, 1, 0});
}

TEST_CASE("a planted disparity is found") {
  detail::Random random{2};
  for (int round = 0; round < 10; ++round) {
    const Gaps gaps = random_audit(random, 4000, 0.3, 1.8).breakdowns.at(0).groups.at(0).gaps;
    CHECK((gaps.mean_cost.stands_out && gaps.mean_cost.low > 0));
    CHECK((gaps.infeasible.stands_out && gaps.infeasible.low > 0));
    CHECK(gaps.mean_cost.difference == Approx(0.8 * std::exp(0.32)).margin(0.4));
  }
}

TEST_CASE("between groups assigned at random, intervals cover zero at their stated rate") {
  constexpr int rounds = 2000;  // the standard error of a rate is then 0.005
  detail::Random random{3};
  for (const double share : {0.5, 0.15}) {
    std::vector<double> covered(5);
    double alarms = 0;
    for (int round = 0; round < rounds; ++round) {
      bool alarm = false;
      const Gaps gaps = random_audit(random, 800, share).breakdowns.at(0).groups.at(0).gaps;
      for (std::size_t i = 0; const Gap& gap : all_of(gaps)) {
        covered[i++] += gap.low <= 0 && gap.high >= 0 ? 1 : 0;
        alarm = alarm || gap.stands_out;
      }
      alarms += alarm ? 1 : 0;
    }
    CAPTURE(share);
    for (const double count : covered) CHECK(count / rounds == Approx(0.95).margin(0.02));
    CHECK(alarms / rounds < 0.065);
  }
}

TEST_CASE("a group that misses a rare price does not get a narrow interval") {
  constexpr int rounds = 400;
  detail::Random random{4};
  for (const double rare : {0.02, 0.03, 0.1}) {
    double covered = 0;
    for (int round = 0; round < rounds; ++round) {
      PlanLog log;
      Grouping grouping{"group", {"few", "rest"}, std::vector<std::uint32_t>(600, 1)};
      std::fill_n(grouping.of.begin(), 50, 0);
      while (log.size() < 600) log.add(saving(random.chance(rare) ? 1000 : 100));
      const Gap gap = audit(log, {grouping}).breakdowns[0].groups[0].gaps.mean_cost;
      covered += gap.low <= 0 && gap.high >= 0 ? 1 : 0;
    }
    CAPTURE(rare);
    CHECK(covered / rounds > 0.92);
  }
}

TEST_CASE("a small group stands out if chance cannot explain it") {
  const auto gap_of = [](std::size_t stuck) {
    PlanLog log;
    Grouping grouping{"group", {"few", "rest"}, std::vector<std::uint32_t>(500, 1)};
    std::fill_n(grouping.of.begin(), stuck, 0);
    while (log.size() < 500) log.add(log.size() < stuck + 10 ? NamedResult{Status::infeasible} : saving(1));
    return audit(log, {grouping}).breakdowns[0].groups[0].gaps.infeasible;
  };
  CHECK((gap_of(8).small && gap_of(8).stands_out));
  CHECK_FALSE(gap_of(1).stands_out);
}

}  // namespace groups_test
