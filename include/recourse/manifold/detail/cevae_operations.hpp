#pragma once

// Operations of the tape that only the CEVAE needs.

#include <cmath>

#include "recourse/manifold/detail/normal.hpp"

namespace recourse::detail {

/// The left half of each row whose treatment is 0, and the right half of the others.
inline nn::Var treated_half(nn::Var both, nn::Var treatments) {
  const nn::Index width = both.cols() / 2;
  const auto first = [=](nn::Index i) { return treatments.value()(i, 0) == 0 ? 0 : width; };
  const nn::Tape::Result y = both.tape().result(both.rows(), width, {both});
  for (nn::Index i = 0; i < both.rows(); ++i) {
    std::copy_n(row_of(both.value(), i).data() + first(i), width, y.data + i * width);
  }
  return both.tape().record(y.var, [=](const float* g) {
    nn::View slopes = both.gradient();
    for (nn::Index i = 0; i < slopes.rows(); ++i) {
      for (nn::Index k = 0; k < width; ++k) slopes(i, first(i) + k) += g[i * width + k];
    }
  });
}

/// For each row of `normal` (means, then log-variances) and each row of `noise`, one row: the draw that this
/// noise gives, then that row of `conditions`. Borrows the noise until the tape is cleared.
inline nn::Var fixed_draws(nn::Var normal, nn::Var conditions, const nn::Matrix& noise) {
  const nn::Index size = noise.cols();
  const nn::Index draws = noise.rows();
  const nn::Index width = size + conditions.cols();
  const nn::Tape::Result y = normal.tape().result(normal.rows() * draws, width, {normal, conditions});
  const nn::ConstView in = normal.value();
  nn::View out{y.data, in.rows() * draws, width};
  for (nn::Index i = 0; i < in.rows(); ++i) {
    for (nn::Index k = 0; k < size; ++k) {
      const float deviation = std::exp(clip_log_variance(in(i, size + k)) / 2);
      for (nn::Index d = 0; d < draws; ++d) out(i * draws + d, k) = in(i, k) + deviation * noise(d, k);
    }
    for (nn::Index d = 0; d < draws; ++d) {
      std::ranges::copy(row_of(conditions.value(), i), row_of(out, i * draws + d).data() + size);
    }
  }
  return normal.tape().record(y.var, [=](const float* g) {
    const nn::ConstView given = normal.value();
    nn::View by_normal = normal.gradient();
    nn::View by_conditions = conditions.gradient();
    for (nn::Index row = 0; row < given.rows() * draws; ++row) {
      const nn::Index i = row / draws;
      for (nn::Index k = 0; k < size; ++k) {
        by_normal(i, k) += g[row * width + k];
        if (std::abs(given(i, size + k)) > widest_log_variance) continue;
        by_normal(i, size + k) += g[row * width + k] * (y.data[row * width + k] - given(i, k)) / 2;
      }
      for (nn::Index k = size; k < width; ++k) by_conditions(i, k - size) += g[row * width + k];
    }
  });
}

/// The first column, cut into rows of `width`.
inline nn::Var fold_column(nn::Var x, nn::Index width) {
  const nn::Tape::Result y = x.tape().result(x.rows() / width, width, {x});
  const nn::ConstView in = x.value();
  for (nn::Index i = 0; i < in.rows(); ++i) y.data[i] = in(i, 0);
  return x.tape().record(y.var, [=](const float* g) {
    nn::View slopes = x.gradient();
    for (nn::Index i = 0; i < slopes.rows(); ++i) slopes(i, 0) += g[i];
  });
}

}  // namespace recourse::detail
