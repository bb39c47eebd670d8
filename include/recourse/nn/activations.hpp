#pragma once

#include <limits>

#include "recourse/nn/operations.hpp"

namespace recourse::nn {

/// The numbers are part of the file format.
enum class Activation {
  identity = 0,
  relu = 1,
  leaky_relu = 2,
  elu = 3,
  gelu = 4,
  tanh = 5,
  sigmoid = 6,
  softplus = 7
};

/// Leaky ReLU has a slope of 0.01 below zero. GELU is the tanh form.
inline Var activate(Var input, Activation activation) {
  using namespace detail;
  // GELU is x * logistic(x * (a + b x^2)), with a = 2 sqrt(2 / pi) and b = 0.044715 a.
  static constexpr float a = 1.5957691F;
  static constexpr float b = 0.044715F * a;
  switch (activation) {
    case Activation::identity:
      return input;
    case Activation::relu:
      return entrywise(
          input, [](Lanes x) { return if_less(x, 0, 0, x); },
          [](Lanes, Lanes y) { return if_less(0, y, 1, 0); });
    case Activation::leaky_relu:
      return entrywise(
          input, [](Lanes x) { return if_less(x, 0, 0.01F * x, x); },
          [](Lanes, Lanes y) { return if_less(0, y, 1, 0.01F); });
    case Activation::elu:
      return entrywise(
          input, [](Lanes x) { return if_less(x, 0, exp(x) - 1, x); },
          [](Lanes, Lanes y) { return if_less(y, 0, y + 1, 1); });
    case Activation::gelu:
      return entrywise(
          input, [](Lanes x) { return x * logistic(x * (a + b * x * x)); },
          [](Lanes x, Lanes y) {
            const Lanes gate = logistic(x * (a + b * x * x));
            return gate + y * (1 - gate) * (a + 3 * b * x * x);
          });
    case Activation::tanh:
      return entrywise(
          input, [](Lanes x) { return 2 * logistic(2 * x) - 1; }, [](Lanes, Lanes y) { return 1 - y * y; });
    case Activation::sigmoid:
      return entrywise(
          input, [](Lanes x) { return logistic(x); }, [](Lanes, Lanes y) { return y * (1 - y); });
    case Activation::softplus:
      return entrywise(
          input, [](Lanes x) { return log_one_plus_exp(x); }, [](Lanes x, Lanes) { return logistic(x); });
  }
  fail("activation ", static_cast<int>(activation), " is unknown");
}

namespace detail {

struct Exponentials {
  float largest;
  float total;
};

/// Writes exp(x - largest), which cannot overflow, and sums it.
inline Exponentials exponentiate(const float* in, Index count, float* out) {
  constexpr float lowest = std::numeric_limits<float>::lowest();
  Lanes top = lowest;
  for (Cursor at{0, count}; at; ++at) top = max(top, at.load(in, lowest));
  const float largest = top.largest();
  Lanes total = 0;
  for (Cursor at{0, count}; at; ++at) {
    const Lanes value = exp(at.load(in, largest) - largest);
    at.store(out, value);
    total = total + at.within(value);
  }
  return {largest, total.sum()};
}

}  // namespace detail

/// Turns each row into probabilities.
inline Var softmax(Var x) {
  using namespace detail;
  const Index width = x.cols();
  const Tape::Result y = x.tape().result(x.rows(), width, {x});
  for_rows(x, [=, in = x.value().data()](Index row) {
    float* const out = y.data + row * width;
    const float scale = 1 / exponentiate(in + row * width, width, out).total;
    for (Cursor at{0, width}; at; ++at) at.store(out, at.load(out) * scale);
  });
  return x.tape().record(y.var, [=](const float* g) {
    for_rows(x, [=, dx = x.gradient().data()](Index row) {
      const float* const p = y.data + row * width;
      const float* const dp = g + row * width;
      Lanes products = 0;
      for (Cursor at{0, width}; at; ++at) products = products + at.load(p) * at.load(dp);
      const float expected = products.sum();
      for (Cursor at{0, width}; at; ++at) at.add(dx + row * width, at.load(p) * (at.load(dp) - expected));
    });
  });
}

}  // namespace recourse::nn
