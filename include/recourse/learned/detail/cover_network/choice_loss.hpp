#pragma once

// A person is given the plan of most merit among those that suit them. So plan p is given if it suits, and no
// rival q both suits and is preferred:
//
//   P(p) = suits(p) * product over q of (1 - suits(q) * sigmoid(merit(q) - merit(p))).
//
// A softmax over merit less penalty cannot say this. Merits must lie far apart to put thousands of plans in
// order, and a penalty that expresses mild doubt about a rare plan is then lost among them.
//
// Some labels are taken to be wrong, and drawn evenly from the plans. Their share is estimated along the way,
// by expectation-maximisation, and each person counts as far as their label is believed.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "recourse/learned/detail/cover_network/penalty_table.hpp"

namespace recourse::detail::learned {

/// How one rival bears on a plan.
struct Rivalry {
  float upset;      ///< The probability that it suits and is preferred.
  float preferred;  ///< That it is preferred.

  /// `lead` is its merit less the plan's.
  Rivalry(float lead, float penalty) {
    constexpr float surest = 0.999F;
    preferred = lead > 15 ? 1 : 1 / (1 + std::exp(std::min(-lead, 60.0F)));
    upset = surest * std::exp(-penalty) * preferred;
  }
};

/// People, and the plans that they were given.
struct Choices {
  std::vector<NeedList> people = {};
  std::vector<std::size_t> labels = {};
  std::vector<Parts> plans = {};
};

/// -ln P(the plan given), as an operation on the tape.
class ChoiceLoss {
 public:
  /// Borrows the choices. `wrong` is the share of wrong labels. Rivals whose chance of an upset is below
  /// exp(-reach) are left out.
  ChoiceLoss(const Choices& choices, double wrong, float reach = 5)
      : choices_{choices}, wrong_{wrong}, reach_{reach} {}

  [[nodiscard]] double wrong() const { return wrong_; }

  /// A column with an entry for each row. The tape borrows the rows and this object until it is cleared.
  nn::Var operator()(const PlanOutputs& outputs, std::span<const nn::Index> rows) {
    nn::Tape& tape = outputs.merits.tape();
    table_.assign(outputs);
    batch_.resize(rows.size());
    nn::detail::workers_of(tape).run(
        nn::detail::divide_up(std::ssize(rows), group_size), [&](nn::Index group, nn::Index) {
          const std::size_t first = static_cast<std::size_t>(group) * group_size;
          const std::size_t count = std::min(group_size, rows.size() - first);
          score(outputs, rows.subspan(first, count), std::span{batch_}.subspan(first, count));
        });
    const nn::Tape::Result losses = tape.result(std::ssize(rows), 1, {outputs.merits, outputs.penalties});
    for (float* next = losses.data; const Case& each : batch_)
      *next++ = static_cast<float>(-std::log(each.by_rule + by_error()));
    return tape.record(losses.var, [outputs, this](const float* gradient) { pass_back(outputs, gradient); });
  }

  /// Moves the share of wrong labels toward what was believed of the last batch, after its backward pass.
  void review() {
    double change = 0;
    for (const Case& each : batch_) change += 1 - belief(each) - wrong_;
    wrong_ = std::clamp(wrong_ + change / real(choices_.people.size()), 1e-4, 0.3);
  }

 private:
  static constexpr std::size_t group_size = 128;  // people who pass through a block while it is in the cache

  /// Of one person's loss if their label is right, in the outputs of one plan.
  struct Slope {
    std::size_t plan;
    float merit;
    float penalty;
  };

  /// One person of the batch.
  struct Case {
    const NeedList* needs = nullptr;
    double by_rule = 0;              ///< The probability that the label is right, and is this one.
    std::vector<Slope> slopes = {};  ///< The plan given comes first.
  };

  [[nodiscard]] double by_error() const { return wrong_ / real(choices_.plans.size()); }
  [[nodiscard]] double belief(const Case& each) const { return each.by_rule / (each.by_rule + by_error()); }

  void score(const PlanOutputs& outputs, std::span<const nn::Index> rows, std::span<Case> cases) const {
    const nn::ConstView penalties = outputs.penalties.value();
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::size_t given = choices_.labels[static_cast<std::size_t>(rows[i])];
      cases[i].needs = &choices_.people[static_cast<std::size_t>(rows[i])];
      double penalty = 0;
      for (const std::size_t need : *cases[i].needs) penalty += row_of(penalties, signed_size(given))[need];
      cases[i].by_rule = (1 - wrong_) * std::exp(-penalty);
      cases[i].slopes.assign(1, {given, 0, 1});
    }
    const std::span<const float> merits = entries_of(outputs.merits.value());
    const double hopeless = 1e-6 * by_error();  // no further rival can matter
    for (std::size_t block = 0; block < table_.blocks(); ++block) {
      for (Case& each : cases) {
        if (each.by_rule > hopeless) meet_rivals(each, merits[each.slopes[0].plan], block);
      }
    }
  }

  void meet_rivals(Case& each, float own_merit, std::size_t block) const {
    const float limit = reach_ + std::min(0.0F, table_.best_merit(block) - own_merit);
    if (limit <= 0) return;
    table_.scan(block, *each.needs, limit, [&](std::size_t plan, float merit, float penalty) {
      if (plan == each.slopes[0].plan || merit - own_merit - penalty < -reach_) return;
      const Rivalry rival{merit - own_merit, penalty};
      const float odds = rival.upset / (1 - rival.upset);
      each.by_rule *= 1 - rival.upset;
      each.slopes[0].merit -= odds * (1 - rival.preferred);
      each.slopes.push_back({plan, odds * (1 - rival.preferred), -odds});
    });
  }

  void pass_back(const PlanOutputs& outputs, const float* gradient) const {
    const std::span<float> merits = entries_of(outputs.merits.gradient());
    nn::View penalties = outputs.penalties.gradient();
    for (const Case& each : batch_) {
      const float weight = *gradient++ * static_cast<float>(belief(each));
      if (belief(each) < 1e-6) continue;
      for (const Slope& slope : each.slopes) {
        merits[slope.plan] += weight * slope.merit;
        const std::span<float> row = row_of(penalties, signed_size(slope.plan));
        const float step = weight * slope.penalty;
        for (const std::size_t need : *each.needs) row[need] += step;
      }
    }
  }

  const Choices& choices_;
  double wrong_;
  float reach_;
  PenaltyTable table_;
  std::vector<Case> batch_;
};

}  // namespace recourse::detail::learned
