#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "recourse/nn/rows.hpp"

namespace recourse::detail {

inline constexpr float widest_log_variance = 15;

inline float clip_log_variance(float value) {
  return std::clamp(value, -widest_log_variance, widest_log_variance);
}

/// A draw from the normal whose means, then log-variances, are a row of `normal`. Those are clipped to +-15.
inline nn::Var sample_normal(nn::Var normal, std::uint64_t seed) {
  const nn::Index size = normal.cols() / 2;
  const nn::Tape::Result y = normal.tape().result(normal.rows(), size, {normal});
  Random random{seed};
  const nn::ConstView in = normal.value();
  for (nn::Index i = 0; i < normal.rows(); ++i) {
    for (nn::Index k = 0; k < size; ++k) {
      const float deviation = std::exp(clip_log_variance(in(i, size + k)) / 2);
      y.data[i * size + k] = in(i, k) + deviation * static_cast<float>(random.normal());
    }
  }
  return normal.tape().record(y.var, [=](const float* g) {
    const nn::ConstView given = normal.value();
    nn::View dx = normal.gradient();
    for (nn::Index i = 0; i < dx.rows(); ++i) {
      for (nn::Index k = 0; k < size; ++k) {
        dx(i, k) += g[i * size + k];
        if (std::abs(given(i, size + k)) > widest_log_variance) continue;
        dx(i, size + k) += g[i * size + k] * (y.data[i * size + k] - given(i, k)) / 2;
      }
    }
  });
}

/// The Kullback-Leibler divergence of each such normal from the standard one.
inline nn::Var normal_divergence(nn::Var normal) {
  return nn::row_function(normal, [](nn::Index, std::span<const float> in, std::span<float> slopes) {
    const std::size_t size = in.size() / 2;
    float total = 0;
    for (std::size_t k = 0; k < size; ++k) {
      const float log_variance = clip_log_variance(in[size + k]);
      const float variance = std::exp(log_variance);
      total += (in[k] * in[k] + variance - log_variance - 1) / 2;
      slopes[k] = in[k];
      slopes[size + k] = log_variance == in[size + k] ? (variance - 1) / 2 : 0;
    }
    return total;
  });
}

}  // namespace recourse::detail
