#pragma once

#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include "recourse/method/revise/readout.hpp"

namespace recourse::detail {

/// People whom the manifold makes up, by decoding draws from its prior in one person's context. They stand in
/// for the rows that it was trained on and does not keep.
///
/// The distance to the nearest of them estimates density on the scale of whole features. The manifold's own
/// density is sharp where a relation is broken, but on a logarithmic scale it falls only slowly along a tail,
/// so it rates a plan well that keeps every relation and ends far from anyone.
class Crowd {
 public:
  /// `modes` are the person's codes, one for each component of the manifold.
  Crowd(const ReviseSetup& setup, const Readout& readout, std::span<const LatentCode> modes)
      : readout_{readout} {
    assert(!modes.empty());
    Random random{setup.options.seed};
    const nn::Index each = nn::detail::divide_up(size, std::ssize(modes));
    for (const LatentCode& mode : modes) {
      LatentCode code{nn::Matrix(each, mode.latent.cols()), mode.context.replicate(each, 1)};
      for (float& z : entries_of(code.latent)) z = static_cast<float>(random.normal());
      nn::Tape tape;
      const nn::Var people = setup.manifold.decode(tape.constant(code.latent), tape.constant(code.context));
      nn::detail::require_shape("what the manifold decodes", people, each,
                                decoded_width(setup.manifold.columns()));
      for (nn::Index i = 0; i < each; ++i) add(row_of(people.value(), i));
    }
  }

  /// From the person after these changes to the nearest few, on average: the sum of the differences, each
  /// over its feature's scale. A category or a binary feature that differs counts as 1.
  [[nodiscard]] double distance(const Assignment& x) const {
    std::vector<double> all = from_person_;
    for (std::size_t i = 0; i < all.size(); ++i) {
      for (const Part& part : x) all[i] += gap(i, part) - gap(i, {part.variable, 0});
    }
    std::ranges::partial_sort(all, all.begin() + nearest);
    return std::accumulate(all.begin(), all.begin() + nearest, 0.0) / nearest;
  }

 private:
  static constexpr nn::Index size = 128;
  static constexpr int nearest = 8;

  void add(std::span<const float> decoded) {
    double total = 0;
    for (std::size_t v = 0; v < readout_.variables.size(); ++v) {
      const double count = std::rint(readout_.read(v, decoded));
      counts_.push_back(std::isfinite(count) ? count : 0);
      total += gap(from_person_.size(), {v, 0});
    }
    from_person_.push_back(total);
  }

  [[nodiscard]] double gap(std::size_t member, Part part) const {
    const std::size_t v = part.variable;
    const double apart = std::abs(counts_[member * readout_.variables.size() + v] - part.count);
    return readout_.is_category(v) ? std::min(apart, 1.0) : apart / readout_.scale(v);
  }

  const Readout& readout_;
  std::vector<double> counts_;       ///< By member, then by variable.
  std::vector<double> from_person_;  ///< By member.
};

}  // namespace recourse::detail
