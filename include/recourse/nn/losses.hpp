#pragma once

// Each loss gives a column with one entry per example, summed over the outputs. Take mean() of it to train.

#include <cmath>
#include <span>

#include "recourse/nn/activations.hpp"

namespace recourse::nn {
namespace detail {

/// Row sums of loss(x, target). The slopes are those in x and in the target.
template <std::invocable<Lanes, Lanes> Loss, std::invocable<Lanes, Lanes> Slope,
          std::invocable<Lanes, Lanes> TargetSlope>
Var summed_loss(Var x, Var targets, Loss loss, Slope slope, TargetSlope target_slope) {
  const Index width = x.cols();
  require_shape("the matrix of targets", targets, x.rows(), width);
  const Tape::Result y = x.tape().result(x.rows(), 1, {x, targets});
  const float* const in = x.value().data();
  const float* const wanted = targets.value().data();
  for_rows(x, [=](Index row) {
    Lanes total = 0;
    for (Cursor at{row * width, (row + 1) * width}; at; ++at)
      total = total + at.within(loss(at.load(in), at.load(wanted)));
    y.data[row] = total.sum();
  });
  return x.tape().record(y.var, [=](const float* g) {
    const auto pass_to = [&](Var input, auto derivative) {
      if (!input.varies()) return;
      for_rows(x, [=, d = input.gradient().data()](Index row) {
        for (Cursor at{row * width, (row + 1) * width}; at; ++at)
          at.add(d, g[row] * derivative(at.load(in), at.load(wanted)));
      });
    };
    pass_to(x, slope);
    pass_to(targets, target_slope);
  });
}

}  // namespace detail

inline Var squared_error(Var outputs, Var targets) {
  using detail::Lanes;
  return detail::summed_loss(
      outputs, targets, [](Lanes x, Lanes t) { return (x - t) * (x - t); },
      [](Lanes x, Lanes t) { return 2 * (x - t); }, [](Lanes x, Lanes t) { return 2 * (t - x); });
}

inline Var absolute_error(Var outputs, Var targets) {
  using namespace detail;
  return summed_loss(
      outputs, targets, [](Lanes x, Lanes t) { return abs(x - t); },
      [](Lanes x, Lanes t) { return sign(x - t); }, [](Lanes x, Lanes t) { return sign(t - x); });
}

/// ln(1 + e^x) - t x for log-odds x and targets t in [0, 1]; finite for every finite x.
inline Var binary_cross_entropy(Var logits, Var targets) {
  using namespace detail;
  return summed_loss(
      logits, targets, [](Lanes x, Lanes t) { return log_one_plus_exp(x) - t * x; },
      [](Lanes x, Lanes t) { return logistic(x) - t; }, [](Lanes x, Lanes) { return -x; });
}

/// -ln softmax(row)[label]; finite for all finite logits. Borrows the labels until the tape is cleared.
inline Var softmax_cross_entropy(Var logits, std::span<const int> labels) {
  using namespace detail;
  Tape& tape = logits.tape();
  const Index width = logits.cols();
  if (std::ssize(labels) != logits.rows())
    fail("there are ", labels.size(), " labels for ", logits.rows(), " rows");
  for (const int label : labels) {
    if (label < 0 || label >= width) fail("label ", label, " is not one of the ", width, " classes");
  }
  float* const exponentials = tape.result(logits.rows(), width, {}).data;
  float* const totals = tape.result(logits.rows(), 1, {}).data;
  const Tape::Result y = tape.result(logits.rows(), 1, {logits});
  const int* const label = labels.data();
  for_rows(logits, [=, in = logits.value().data()](Index row) {
    const Exponentials sum = exponentiate(in + row * width, width, exponentials + row * width);
    totals[row] = sum.total;
    y.data[row] = std::log(sum.total) + (sum.largest - in[row * width + label[row]]);
  });
  return tape.record(y.var, [=](const float* g) {
    for_rows(logits, [=, dx = logits.gradient().data()](Index row) {
      const float scale = g[row] / totals[row];
      for (Cursor at{row * width, (row + 1) * width}; at; ++at) at.add(dx, scale * at.load(exponentials));
      dx[row * width + label[row]] -= g[row];
    });
  });
}

}  // namespace recourse::nn
