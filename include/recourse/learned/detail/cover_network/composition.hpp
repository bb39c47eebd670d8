#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "recourse/learned/detail/cover_network/penalty_table.hpp"

namespace recourse::detail::learned {

/// A plan, with what the layer says of it for one person.
struct Contender {
  Parts parts = {};
  float merit = 0;
  float penalty = 0;
};

/// Decodes a layer of parts by beam search, a part at a time, so that it can spell a plan that nobody has
/// had. A draft is judged by its merit, less a charge for each need that it leaves open.
class Composition {
 public:
  /// Multiplications for one person. The beam is narrowed to keep within it.
  static constexpr std::size_t most_work = 1'000'000;

  Composition(const CoverWeights& weights, const NeedList& needs)
      : open_(weights.holes.rows(), std::ssize(needs)) {
    for (nn::Index part = 0; part < weights.holes.rows(); ++part) {
      float suits = 1;
      for (nn::Index i = 0; const std::size_t need : needs) {
        suits /= 1 + std::exp(weights.bars(part, signed_size(need)));
        open_(part, i++) = 1 / (1 + std::exp(-weights.holes(part, signed_size(need))));
      }
      if (suits > 0.5F)
        offered_.push_back({{static_cast<std::size_t>(part)}, weights.merits(part), -std::log(suits)});
    }
  }

  /// The plan of most merit found, of at most `most_parts`, that is likelier than not to suit and has more
  /// merit than `floor`.
  [[nodiscard]] std::optional<Contender> best_above(float floor, std::size_t most_parts) const {
    const std::size_t each_draft = most_parts * offered_.size() * static_cast<std::size_t>(open_.cols()) + 1;
    const std::size_t width = std::clamp<std::size_t>(most_work / each_draft, 1, widest);
    std::optional<Contender> best;
    std::vector<Draft> beam{{{}, nn::Matrix::Ones(1, open_.cols())}};
    const float charge = std::abs(floor) / static_cast<float>(open_.cols() + 1);
    for (std::size_t size = 1; size <= most_parts && !beam.empty(); ++size) {
      std::vector<Step> steps;
      for (const Draft& draft : beam) {
        const float before = draft.open.sum();
        for (const Contender& part : offered_) {
          const float merit = draft.plan.merit + part.merit;
          if (merit <= floor) continue;
          const float left = draft.open.row(0).dot(open_.row(signed_size(part.parts[0])));
          if (left > before - 0.5F || std::ranges::binary_search(draft.plan.parts, part.parts[0])) continue;
          if (left >= 0.5F) {
            steps.push_back({merit - charge * left, &draft, &part});
          } else if (Contender whole = finished(extended(draft, part)); whole.penalty < std::log(2.0F)) {
            floor = merit;
            best = std::move(whole);
          }
        }
      }
      beam = best_drafts(std::move(steps), width);
    }
    return best;
  }

 private:
  static constexpr std::size_t widest = 64;

  struct Draft {
    Contender plan;   ///< Its penalty is that of its bars.
    nn::Matrix open;  ///< For each need, the probability that no part serves it.
  };

  struct Step {
    float promise;
    const Draft* draft;
    const Contender* part;
  };

  [[nodiscard]] Draft extended(const Draft& draft, const Contender& part) const {
    Draft longer{{draft.plan.parts, draft.plan.merit + part.merit, draft.plan.penalty + part.penalty},
                 draft.open.cwiseProduct(open_.row(signed_size(part.parts[0])))};
    longer.plan.parts.insert(std::ranges::upper_bound(longer.plan.parts, part.parts[0]), part.parts[0]);
    return longer;
  }

  static Contender finished(Draft draft) {
    for (const float open : entries_of(draft.open)) draft.plan.penalty -= std::log(1 - surest_hole * open);
    return std::move(draft.plan);
  }

  [[nodiscard]] std::vector<Draft> best_drafts(std::vector<Step> steps, std::size_t width) const {
    std::ranges::make_heap(steps, {}, &Step::promise);
    std::vector<Draft> drafts;
    std::set<Parts> seen;
    for (; !steps.empty() && drafts.size() < width; steps.pop_back()) {
      std::ranges::pop_heap(steps, {}, &Step::promise);
      Draft draft = extended(*steps.back().draft, *steps.back().part);
      if (seen.insert(draft.plan.parts).second) drafts.push_back(std::move(draft));
    }
    return drafts;
  }

  nn::Matrix open_;                 ///< By part and need of the person: the probability of a hole.
  std::vector<Contender> offered_;  ///< The parts that are not barred.
};

}  // namespace recourse::detail::learned
