#include <cmath>
#include <functional>
#include <vector>

#include "samples.hpp"

namespace nn_gradients {

using namespace nn_samples;

/// Compares backward() with central differences of a random weighting of the output, for every entry of every
/// matrix. The tolerance allows for single precision over a step of 2^-8.
void check_gradients(const std::vector<Matrix*>& variables, const std::function<Var(Tape&)>& function) {
  Random random{5};
  Tape tape;
  const Var output = function(tape);
  const Matrix weights = noise(output.rows(), output.cols(), random);
  tape.backward(output, weights);
  Tape probe;
  const auto evaluate = [&] {
    probe.clear();
    const float* const values = function(probe).value().data();
    double total = 0;
    for (Index i = 0; i < weights.size(); ++i) total += double{weights(i)} * values[i];
    return total;
  };
  constexpr float step = 0x1p-8F;
  for (Matrix* matrix : variables) {
    const View gradient = tape.variable(*matrix).gradient();
    for (Index i = 0; i < matrix->size(); ++i) {
      const float value = (*matrix)(i);
      (*matrix)(i) = value + step;
      const double above = evaluate();
      (*matrix)(i) = value - step;
      const double below = evaluate();
      (*matrix)(i) = value;
      REQUIRE(gradient(i) == Approx((above - below) / (2 * step)).epsilon(5e-3).margin(3e-3));
    }
  }
}

TEST_CASE("every operation agrees with finite differences") {
  const Index width = GENERATE(1, 5, 19);
  Random random{1};
  Matrix x = noise(7, width, random);
  Matrix other = noise(7, width, random);
  for (Index i = 0; i < x.size(); ++i) {  // away from the kinks of ReLU and the absolute error
    if (std::abs(x(i)) < 0.02F) x(i) = 0.5F;
    if (std::abs(x(i) - other(i)) < 0.02F) other(i) += 1;
  }
  for (int kind = 0; kind <= static_cast<int>(Activation::softplus); ++kind) {
    CAPTURE(kind);
    check_gradients({&x}, [&](Tape& t) { return activate(t.variable(x), static_cast<Activation>(kind)); });
  }
  check_gradients({&x}, [&](Tape& t) { return softmax(t.variable(x)); });
  check_gradients({&x}, [&](Tape& t) { return dropout(t.variable(x), 0.4F, 9); });
  check_gradients({&x}, [&](Tape& t) { return mean(3 * t.variable(x)); });
  check_gradients({&x, &other}, [&](Tape& t) { return t.variable(x) + t.variable(other) + t.variable(x); });
  for (const auto loss : {squared_error, absolute_error, binary_cross_entropy}) {
    check_gradients({&x, &other}, [&](Tape& t) { return loss(t.variable(x), t.variable(other)); });
  }
  std::vector<int> labels(7);
  for (int& label : labels) label = random.integer(0, static_cast<int>(width) - 1);
  check_gradients({&x}, [&](Tape& t) { return softmax_cross_entropy(t.variable(x), labels); });

  Matrix weights = noise(width, 17, random);
  Matrix bias = noise(1, 17, random);
  check_gradients({&x, &weights, &bias},
                  [&](Tape& t) { return dense(t.variable(x), t.variable(weights), t.variable(bias)); });

  BatchNorm norm{width};
  norm.gain = noise(1, width, random);
  norm.shift = noise(1, width, random);
  check_gradients({&x, &norm.gain, &norm.shift},
                  [&](Tape& t) { return normalize_batch(t.variable(x), norm); });
  check_gradients({&x}, [&](Tape& t) { return normalize(t.variable(x), norm); });
}

TEST_CASE("gradients pass through a shared trunk with two heads, to the inputs and every parameter") {
  Random random{2};
  Matrix x = noise(9, 3, random);
  Network trunk{{.inputs = 3,
                 .hidden = {6},
                 .outputs = 4,
                 .activation = Activation::gelu,
                 .dropout = 0.2F,
                 .batch_norm = true}};
  Network head{{.inputs = 4, .hidden = {5}, .outputs = 4, .activation = Activation::tanh}};
  std::vector<Matrix*> variables{&x};
  for (const Parameter& parameter : trunk.parameters()) {
    if (parameter.role != Parameter::Role::statistic) variables.push_back(parameter.value);
  }
  check_gradients(variables, [&](Tape& t) {
    const Var shared = trunk.training_logits(t.variable(x), 3);
    return head.logits(shared) + softmax(shared);
  });
}

TEST_CASE("the three products of a dense layer are right at every edge of a tile and a block") {
  Random random{3};
  const std::vector<Index> sizes{1, 2, 5, 6, 7, 16, 33, 49, 257, 300};
  Tape tape{3};
  for (int trial = 0; trial < 40; ++trial) {
    const auto size = [&] { return trial == 0 ? 263 : sizes[random.index(sizes.size())]; };
    const Index rows = size();
    const Index depth = size();
    const Index cols = size();
    const Matrix x = noise(rows, depth, random);
    const Matrix w = noise(depth, cols, random);
    const Matrix b = noise(1, cols, random);
    const Matrix g = noise(rows, cols, random);
    tape.clear();
    const Var y = dense(tape.variable(x), tape.variable(w), tape.constant(b));
    tape.backward(y, g);
    const auto wrong = [](const float* found, Index m, Index n, Index inner, const auto& term) {
      int count = 0;
      for (Index at = 0; at < m * n; ++at) {
        double sum = 0;
        for (Index k = 0, i = at / n, j = at % n; k < inner; ++k) sum += term(i, j, k);
        if (!(std::abs(sum - found[at]) < 1e-3)) ++count;
      }
      return count;
    };
    CAPTURE(rows, depth, cols);
    CHECK(wrong(y.value().data(), rows, cols, depth,
                [&](Index i, Index j, Index k) { return x(i, k) * w(k, j) + (k == 0 ? b(j) : 0); }) == 0);
    CHECK(wrong(tape.variable(x).gradient().data(), rows, depth, cols,
                [&](Index i, Index j, Index k) { return g(i, k) * w(j, k); }) == 0);
    CHECK(wrong(tape.variable(w).gradient().data(), depth, cols, rows,
                [&](Index i, Index j, Index k) { return x(k, i) * g(k, j); }) == 0);
  }
}

TEST_CASE("activations and losses have their textbook values, even far out") {
  const double x = GENERATE(-1e4, -30.0, -1.5, 0.0, 0.25, 30.0, 1e4);
  Matrix in(1, 1);
  in(0) = static_cast<float>(x);
  Tape tape;
  const Var var = tape.variable(in);
  const double softplus = std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
  const std::vector<double> expected{x,
                                     std::max(x, 0.0),
                                     x < 0 ? x / 100 : x,
                                     x < 0 ? std::expm1(x) : x,
                                     x / 2 * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x))),
                                     std::tanh(x),
                                     1 / (1 + std::exp(-x)),
                                     softplus};
  for (std::size_t kind = 0; kind < expected.size(); ++kind) {
    const Var y = activate(var, static_cast<Activation>(kind));
    tape.backward(y);
    CHECK(y.value()(0) == Approx(expected[kind]).margin(1e-6));
    CHECK(std::isfinite(var.gradient()(0)));
  }
  const Matrix zeros = Matrix::Zero(1, 1);
  CHECK(binary_cross_entropy(var, tape.constant(zeros)).value()(0) == Approx(softplus).margin(1e-30));
  Matrix pair(1, 2);
  pair << 0, in(0);
  const std::vector<int> first{0};
  CHECK(softmax_cross_entropy(tape.constant(pair), first).value()(0) == Approx(softplus).margin(1e-6));
}

TEST_CASE("dropout drops its share, keeps the mean, and draws anew for each seed") {
  const Matrix ones = Matrix::Ones(200, 201);
  Tape tape;
  const Var once = dropout(tape.constant(ones), 0.25F, 1);
  const Var twice = dropout(once, 0.25F, 0x123456789ABCDEF);
  const auto dropped = [](Var x) {
    return static_cast<double>(std::count(x.value().data(), x.value().data() + x.size(), 0.0F)) / 40200;
  };
  CHECK(dropped(once) == Approx(0.25).margin(0.01));
  CHECK(dropped(twice) == Approx(1 - 0.75 * 0.75).margin(0.01));
  CHECK(mean(twice).value()(0) == Approx(1).margin(0.02));
}

TEST_CASE("running averages converge on the batch's moments") {
  Matrix x(2, 1);
  x << 1001, 1005;
  BatchNorm norm{1};
  Tape tape;
  for (int i = 0; i < 200; ++i) REQUIRE(normalize_batch(tape.constant(x), norm).value()(1) == Approx(1));
  CHECK(norm.mean(0) == Approx(1003));
  CHECK(norm.variance(0) == Approx(8));
}

TEST_CASE("mismatched shapes and tapes are refused") {
  const Matrix a = Matrix::Ones(2, 3);
  const std::vector<int> labels{0, 3};
  Tape tape;
  Tape another;
  const Var x = tape.constant(a);
  CHECK_THROWS_WITH(dense(x, x, x), contains("the input is 2 x 3; it must be 2 x 2"));
  CHECK_THROWS_WITH(x + another.constant(a), contains("another tape"));
  CHECK_THROWS_WITH(softmax_cross_entropy(x, labels), contains("label 3"));
}

}  // namespace nn_gradients
