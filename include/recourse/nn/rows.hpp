#pragma once

// Operations that reduce, join and cut the rows of a matrix.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <span>

#include "recourse/nn/operations.hpp"

namespace recourse::nn {

/// A column of `function(row, values, slopes)`, which returns a number and writes its derivative by each
/// value. The slopes start at zero. This is how a function from outside the tape joins it.
template <std::invocable<Index, std::span<const float>, std::span<float>> Function>
Var row_function(Var x, const Function& function) {
  Tape& tape = x.tape();
  const Index width = x.cols();
  View slopes{tape.result(x.rows(), width, {}).data, x.rows(), width};
  const Tape::Result y = tape.result(x.rows(), 1, {x});
  std::fill_n(slopes.data(), slopes.size(), 0.0F);
  for (Index i = 0; i < x.rows(); ++i) {
    using recourse::detail::row_of;
    y.data[i] = static_cast<float>(function(i, row_of(x.value(), i), row_of(slopes, i)));
  }
  return tape.record(y.var, [x, width, kept = slopes.data()](const float* g) {
    float* const dx = x.gradient().data();
    for (Index i = 0; i < x.rows(); ++i) {
      for (Index k = i * width; k < (i + 1) * width; ++k) dx[k] += g[i] * kept[k];
    }
  });
}

/// The columns of `left`, then those of `right`.
inline Var join(Var left, Var right) {
  detail::require_shape("join: the right part", right, left.rows(), right.cols());
  if (right.cols() == 0) return left;
  const Index width = left.cols() + right.cols();
  const Tape::Result y = left.tape().result(left.rows(), width, {left, right});
  View out{y.data, left.rows(), width};
  out.leftCols(left.cols()) = left.value();
  out.rightCols(right.cols()) = right.value();
  return left.tape().record(y.var, [=](const float* g) {
    const ConstView dy{g, left.rows(), width};
    if (left.varies()) left.gradient() += dy.leftCols(left.cols());
    if (right.varies()) right.gradient() += dy.rightCols(right.cols());
  });
}

/// `count` columns, from `first` on.
inline Var slice(Var x, Index first, Index count) {
  if (first < 0 || count < 0 || first + count > x.cols()) {
    detail::fail("slice: columns ", first, " to ", first + count, " are not among the ", x.cols());
  }
  const Tape::Result y = x.tape().result(x.rows(), count, {x});
  View{y.data, x.rows(), count} = x.value().middleCols(first, count);
  return x.tape().record(
      y.var, [=](const float* g) { x.gradient().middleCols(first, count) += ConstView{g, x.rows(), count}; });
}

/// The log-odds of class `target(row)` against all the others. A single logit is that of class 1, of two.
template <std::invocable<Index> Target>
Var class_log_odds(Var logits, const Target& target) {
  return row_function(logits, [&](Index row, std::span<const float> in, std::span<float> slopes) {
    const auto wanted = static_cast<std::size_t>(target(row));
    const std::size_t classes = in.size() == 1 ? 2 : in.size();
    if (wanted >= classes) detail::fail("class ", target(row), " is not one of the model's ", classes);
    if (in.size() == 1) return (slopes[0] = wanted == 1 ? 1 : -1) * in[0];
    float largest = in[wanted == 0 ? 1 : 0];
    for (std::size_t k = 0; k < classes; ++k) largest = k == wanted ? largest : std::max(largest, in[k]);
    float total = 0;
    for (std::size_t k = 0; k < classes; ++k)
      total += slopes[k] = k == wanted ? 0 : std::exp(in[k] - largest);
    for (float& slope : slopes) slope /= -total;
    slopes[wanted] = 1;
    return in[wanted] - largest - std::log(total);
  });
}

}  // namespace recourse::nn
