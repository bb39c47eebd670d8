#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include "recourse/learned/detail/inferred/evidence.hpp"

namespace recourse::detail::learned {

/// Finds the actions behind opaque plans: sets of needs whose unions are what the plans serve. This is
/// Boolean matrix factorisation, done through the plans' holes, the needs that they do not serve. The holes
/// of every plan that holds an action lie among that action's holes, which is most unlikely by chance.
///
/// Each round starts a two-part mixture from each of some plans ("holds the action" or not), and fits it by
/// expectation-maximisation. A candidate is kept by minimum description length: if it saves more nats
/// than it takes to state. Later rounds look only at the needs that known actions leave open, where rarer
/// actions stand out.
class ActionFactorization {
 public:
  /// Looks at these plans only, which should have enough takers to show most of what they serve.
  ActionFactorization(const Evidence& evidence, const std::vector<std::size_t>& plans)
      : plans_{0, evidence.width()}, actions_{0, evidence.width()} {
    for (const std::size_t plan : plans) {
      const double overlooked = evidence.overlooked(plan);
      plans_.push_back(evidence.seen[plan]);
      surprise_.push_back(std::clamp(std::log(real(evidence.width()) / (overlooked + 1e-9)), 1.0, 12.0));
      slack_.push_back(static_cast<std::size_t>(overlooked / 2 + 2 * std::sqrt(overlooked) + 0.7));
    }
    for (std::size_t n = 1; n <= plans_.width(); ++n)
      log_factorial_.push_back(log_factorial_.back() + std::log(n));
    everything_ = plans_.union_of(first_numbers(plans_.size()));
  }

  BitRows run(std::uint64_t seed) {
    constexpr int most_rounds = 40;
    constexpr int patience = 4;
    Random random{seed};
    explain();
    for (int round = 0, idle = 0; round < most_rounds && idle < patience && actions_.size() < most_actions;
         ++round) {
      const double before = description();
      adopt(candidates(random));
      polish();
      idle = description() < before - 1 ? 0 : idle + 1;
    }
    return actions_;
  }

 private:
  static constexpr std::size_t most_actions = 300;
  static constexpr std::size_t seeds = 96;
  static constexpr double mention = 4;  // nats to say that a plan holds an action

  [[nodiscard]] double action_price() const { return 0.6 * real(ones(everything_)); }

  /// Nats to describe a plan that serves `known` and `more`: which of the needs left open are its holes, and
  /// that no taker had some that it serves.
  [[nodiscard]] double length(std::size_t plan, Bits known, Bits more) const {
    std::size_t holes = 0;
    std::size_t rest = 0;
    std::size_t unseen = 0;
    for (std::size_t i = 0; i < known.size(); ++i) {
      const Word served = known[i] | more[i];
      holes += ones(everything_[i] & ~served & ~plans_[plan][i]);
      rest += ones(plans_[plan][i] & ~served);
      unseen += ones(served & ~plans_[plan][i]);
    }
    return log_factorial_[holes + rest] - log_factorial_[holes] - log_factorial_[rest] +
           surprise_[plan] * real(unseen);
  }

  [[nodiscard]] double length(std::size_t plan, Bits known) const { return length(plan, known, known); }

  /// What the plan's description would gain from an action.
  [[nodiscard]] double gain(std::size_t plan, Bits known, Bits action) const {
    if (outside(action, plans_[plan]) > slack_[plan]) return 0;
    return std::max(0.0, length(plan, known) - length(plan, known, action) - mention);
  }

  [[nodiscard]] double description() const {
    double total = action_price() * real(actions_.size());
    for (std::size_t plan = 0; plan < plans_.size(); ++plan) {
      total += length(plan, known_[plan]) + mention * real(held_[plan].size());
    }
    return total;
  }

  /// Gives each plan, greedily, the actions that fit inside it.
  void explain() {
    known_ = BitRows{plans_.size(), plans_.width()};
    held_.assign(plans_.size(), {});
    for (std::size_t plan = 0; plan < plans_.size(); ++plan) {
      for (;;) {
        std::pair<double, std::size_t> best{0, 0};
        for (std::size_t action = 0; action < actions_.size(); ++action) {
          best = std::max(best, {gain(plan, known_[plan], actions_[action]), action});
        }
        if (best.first == 0) break;
        held_[plan].push_back(best.second);
        unite(known_[plan], actions_[best.second]);
      }
    }
  }

  [[nodiscard]] BitRows candidates(Random& random) const {
    std::vector<std::size_t> open = first_numbers(plans_.size());
    std::erase_if(open, [&](std::size_t plan) { return length(plan, known_[plan]) < 2 * mention; });
    random.shuffle(open);
    BitRows found{0, plans_.width()};
    if (open.size() < 3) return found;
    nn::Matrix holes = nn::Matrix::Zero(std::ssize(open), signed_size(plans_.width()));
    nn::Matrix unknown = holes;
    for (nn::Index row = 0; row < holes.rows(); ++row) {
      const std::size_t plan = open[static_cast<std::size_t>(row)];
      for_each_bit(everything_, [&](std::size_t need) {
        holes(row, signed_size(need)) = has(plans_[plan], need) || has(known_[plan], need) ? 0 : 1;
        unknown(row, signed_size(need)) = has(known_[plan], need) ? 0 : 1;
      });
    }
    const nn::Matrix members = fit_mixtures(holes, unknown);
    for (nn::Index column = 0; column < members.cols(); ++column) {
      std::vector<std::size_t> group;
      for (nn::Index row = 0; row < members.rows(); ++row) {
        if (members(row, column) > 0.5F) group.push_back(open[static_cast<std::size_t>(row)]);
      }
      if (group.size() > 1) found.push_back(common_to(group));
    }
    return found;
  }

  /// A column for each of the first plans: how likely each plan is to share an action with it. A member draws
  /// its holes from its open needs in proportion to `tilt` times their usual rate.
  static nn::Matrix fit_mixtures(const nn::Matrix& holes, const nn::Matrix& unknown) {
    constexpr int iterations = 20;
    constexpr float smoothing = 0.3F;
    const nn::Index columns = std::min(signed_size(seeds), holes.rows());
    const Eigen::ArrayXf counts = holes.rowwise().sum();
    const Eigen::ArrayXf rate = (holes.colwise().sum().array() + 1) / (unknown.colwise().sum().array() + 2);
    nn::Matrix usual = unknown * rate.matrix().asDiagonal();
    usual.array().colwise() /= usual.rowwise().sum().array().eval();
    nn::Matrix tilt =
        (1 + 2 * holes.topRows(columns).array() - 0.5F * unknown.topRows(columns).array()).transpose();
    nn::Matrix members;
    for (int iteration = 0; iteration < iterations; ++iteration) {
      const nn::Matrix mean = usual * tilt;
      const nn::Matrix logs = tilt.array().log();
      members = holes * logs;
      members = (mean.array().log().colwise() * counts - members.array() + 3.5F).min(30.0F).max(-30.0F);
      members = 1 / (1 + members.array().exp());
      const nn::Matrix weights = (members.array() / mean.array()).colwise() * counts;
      const nn::Matrix observed = holes.transpose() * members;
      const nn::Matrix expected = usual.transpose() * weights;
      tilt = (observed.array() + smoothing) / (expected.array() + smoothing);
    }
    return members;
  }

  /// The needs that these plans all serve, but for what chance would overlook.
  [[nodiscard]] std::vector<Word> common_to(const std::vector<std::size_t>& group) const {
    std::vector<Word> common = plans_.empty_row();
    for_each_bit(everything_, [&](std::size_t need) {
      double against = 0;
      for (const std::size_t plan : group) against += has(plans_[plan], need) ? 0 : surprise_[plan];
      if (against < 0.4 * real(group.size())) set_bit(common, need);
    });
    return common;
  }

  /// The gain from an action, over the plans in `near`, with `known` served already.
  [[nodiscard]] double total_gain(Bits action, const BitRows& known,
                                  const std::vector<std::size_t>& near) const {
    double total = 0;
    for (const std::size_t plan : near) total += gain(plan, known[plan], action);
    return total;
  }

  /// Flips one need at a time while that gains, and returns the gain in the end.
  double climb(std::span<Word> action, const BitRows& known) const {
    constexpr int most_steps = 30;
    double best = 0;
    for (int step = 0; step < most_steps; ++step) {
      std::vector<std::size_t> near = first_numbers(plans_.size());
      std::erase_if(near, [&](std::size_t plan) { return outside(action, plans_[plan]) > slack_[plan] + 1; });
      best = total_gain(action, known, near);
      const auto flip = [&](std::size_t need) { action[need / 64] ^= Word{1} << (need % 64); };
      std::pair<double, std::size_t> move{best + 1e-6, plans_.width()};
      for_each_bit(everything_, [&](std::size_t need) {
        flip(need);
        move = std::max(move, {total_gain(action, known, near), need});
        flip(need);
      });
      if (move.second == plans_.width()) break;
      flip(move.second);
    }
    return best;
  }

  /// Gives an action to each plan whose description it shortens.
  void assign(std::size_t action) {
    for (std::size_t plan = 0; plan < plans_.size(); ++plan) {
      if (gain(plan, known_[plan], actions_[action]) == 0) continue;
      unite(known_[plan], actions_[action]);
      held_[plan].push_back(action);
    }
  }

  void adopt(BitRows found) {
    auto order = map_to_vector(first_numbers(found.size()),
                               [&](std::size_t at) { return std::pair{-climb(found[at], known_), at}; });
    std::ranges::sort(order);
    for (const auto& [loss, at] : order) {
      if (-loss < action_price() || climb(found[at], known_) < action_price()) continue;
      actions_.push_back(found[at]);
      assign(actions_.size() - 1);
    }
  }

  /// Refits each action given the others, and drops it if it no longer pays for itself. It first takes all
  /// that its holders have in common: an action may have been found as two halves, and neither gains by a
  /// single flip while the other stands.
  void polish() {
    for (std::size_t action = 0; action < actions_.size(); ++action) {
      std::vector<std::size_t> holders;
      for (std::size_t plan = 0; plan < plans_.size(); ++plan) {
        if (std::erase(held_[plan], action) == 0) continue;
        holders.push_back(plan);
        std::ranges::copy(actions_.union_of(held_[plan]), known_[plan].begin());
      }
      if (holders.size() > 2) unite(actions_[action], common_to(holders));
      if (climb(actions_[action], known_) < action_price()) std::ranges::fill(actions_[action], 0);
      assign(action);
    }
    BitRows kept{0, plans_.width()};
    for (std::size_t action = 0; action < actions_.size(); ++action) {
      if (ones(actions_[action]) > 0) kept.push_back(actions_[action]);
    }
    actions_ = std::move(kept);
    explain();
  }

  BitRows plans_;
  std::vector<double> surprise_;    ///< Per plan: nats for each served need that no taker had.
  std::vector<std::size_t> slack_;  ///< Per plan: more such needs than this are not worth weighing.
  BitRows actions_;
  BitRows known_;            ///< Per plan: what its actions serve.
  std::vector<Parts> held_;  ///< Per plan: its actions.
  std::vector<Word> everything_;
  std::vector<double> log_factorial_{0};
};

}  // namespace recourse::detail::learned
