#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "recourse/io/report/wording.hpp"

namespace recourse::detail::report {

/// What an audit found, in sentences. A gap is spoken of only if it stands out.
class Findings {
 public:
  static std::vector<std::string> of(const io::Report& report) {
    Findings findings{report};
    findings.overall();
    if (report.audit.everyone.refused > 0) {
      for (const Breakdown& breakdown : report.audit.breakdowns) findings.groups(breakdown);
    }
    findings.catalog();
    if (report.versus) findings.comparison(*report.versus);
    return std::move(findings.out_);
  }

 private:
  explicit Findings(const io::Report& report) : report_{report}, all_{report.audit.everyone} {}

  void say(const auto&... parts) { out_.push_back(text(parts...)); }

  void overall() {
    const std::size_t judged = all_.approved + all_.refused;
    if (judged == 0) {
      say("There is nobody to audit.");
    } else if (all_.refused == 0) {
      say("Nobody is refused among ", count(judged, "person", "people"),
          ", so there is no recourse to measure.");
    } else {
      say("The model refuses ", count(all_.refused), " of ", count(judged, "person", "people"), " (",
          percent(all_.share_refused()), ").");
      say("Of those refused, ", part_of_refused(all_, all_.with_plan), all_.with_plan == 1 ? " has" : " have",
          " a plan that wins approval, ", part_of_refused(all_, all_.infeasible),
          all_.infeasible == 1 ? " is" : " are", " proved to have none, and ",
          part_of_refused(all_, all_.undecided), all_.undecided == 1 ? " is" : " are", " undecided.");
    }
    if (all_.invalid > 0)
      say(count(all_.invalid, "row", "rows"), " could not be used, and no share counts them.");
    if (all_.with_plan == 0) return;
    const Distribution& cost = all_.plans.cost;
    say("The median plan costs ", amount(cost.median), ", and the dearest ", amount(cost.max),
        "; the mean is ", amount(cost.mean), '.');
    if (all_.unproved > 0)
      say(count(all_.unproved, "plan is", "plans are"),
          " not proved cheapest, so the costs may be overstated.");
  }

  void groups(const Breakdown& breakdown) {
    const std::string by = "By " + columns_of(report_, breakdown);
    const std::size_t before = out_.size();
    bool recourse_differs = false;
    for (const GapKind& kind : gap_kinds) {
      // The share with a plan is what the two before it leave.
      if (kind.part == &GroupFigures::with_plan && recourse_differs) continue;
      if (widest(breakdown, kind, by) && kind.part != &GroupFigures::refused) recourse_differs = true;
    }
    const auto groups_where = [&](auto test) {
      return static_cast<std::size_t>(std::ranges::count_if(breakdown.groups, test));
    };
    const std::size_t empty = groups_where([](const GroupFigures& group) { return group.people == 0; });
    const std::size_t small = groups_where([](const GroupFigures& group) { return group.small; }) - empty;
    if (groups_where([](const GroupFigures& group) { return !group.gaps.refused.small; }) == 0) {
      say(by, ", there are too few people, or too few groups, to tell a gap from chance.");
    } else if (out_.size() == before) {
      say(by, ", no gap stands out from chance. The intervals below show how large one could still be.");
    }
    if (small > 0) {
      say(by, ", ", count(small), " of the ", count(breakdown.groups.size(), "group", "groups"),
          small == 1 ? " is" : " are", " small, with fewer than ", report_.audit.options.small_group,
          " people refused; such figures are weak evidence.");
    }
    if (empty > 0) say(by, ", ", count(empty, "group has", "groups have"), " nobody.");
  }

  /// Speaks of the group that is worst off or, if none is, best off. False if no gap stands out.
  bool widest(const Breakdown& breakdown, const GapKind& kind, const std::string& by) {
    std::vector<const GroupFigures*> found;
    for (const GroupFigures& group : breakdown.groups) {
      if ((group.gaps.*kind.gap).stands_out) found.push_back(&group);
    }
    if (found.empty()) return false;
    const GroupFigures& group = *std::ranges::max(found, {}, [&](const GroupFigures* each) {
      const double harm = kind.worse * (each->gaps.*kind.gap).difference;
      return std::pair{harm > 0, std::abs(harm)};
    });
    const Gap& gap = group.gaps.*kind.gap;
    const bool more = gap.difference > 0;
    const char* const often = more ? " more often" : " less often";
    const std::string claim =
        kind.part == nullptr ? text("pays ", more ? "more" : "less", " for a plan on average")
        : kind.part == &GroupFigures::refused    ? text("is refused", often)
        : kind.part == &GroupFigures::infeasible ? text("is proved to have no plan", often)
        : kind.part == &GroupFigures::undecided  ? text("is left undecided", often)
                                                 : text("has a plan", often);
    const std::size_t further = breakdown.groups.size() == 2 ? 0 : found.size() - 1;
    say(by, ", the group \"", name_of(group.levels), "\" ", claim, ": ", kind.value(kind.figure(group)),
        " against ", kind.value(tidy(kind.figure(group) - gap.difference, 1)), " for ", others_in(breakdown),
        " (", percent(report_.audit.options.confidence), " interval of the gap: ", kind.difference(gap.low),
        " to ", kind.difference(gap.high), kind.part == nullptr ? ")." : " points).",
        further == 0 ? ""
                     : text(' ', count(further, "other group stands", "other groups stand"), " out too."));
    return true;
  }

  void catalog() {
    const std::vector<Use> moves = moves_of(report_);
    if (moves.empty()) return;
    say("The commonest step is \"", moves[0].name, "\", in ",
        percent(static_cast<double>(moves[0].plans) / static_cast<double>(all_.with_plan)), " of the plans.");
  }

  void comparison(const io::Versus& versus) {
    const Comparison& both = versus.comparison;
    say(count(both.both, "person has", "people have"), " a plan in both ", report_.name, " and ", versus.name,
        "; ", count(both.only_first), " only in the first, and ", count(both.only_second),
        " only in the second.");
    if (both.both == 0) return;
    const auto pair = [](const PairedMeasure& measure) {
      return amount(measure.first.mean) + " against " + amount(measure.second.mean);
    };
    say("On average, the first against the second: cost ", pair(both.measures.cost), ", actions ",
        pair(both.measures.actions), ", features changed ", pair(both.measures.features), ", improvement ",
        pair(both.measures.improvement), '.');
  }

  const io::Report& report_;
  const GroupFigures& all_;
  std::vector<std::string> out_;
};

}  // namespace recourse::detail::report
