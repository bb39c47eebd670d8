// Times one training step: gathering a batch, forward, softmax cross-entropy, backward and Adam with L2.
// training_step.py calls this, times the same step in PyTorch, and prints the ratios.

#include <algorithm>
#include <chrono>
#include <ctime>
#include <iostream>
#include <string>
#include <vector>

#include "recourse/nn/train.hpp"

namespace {

namespace nn = recourse::nn;
using Clock = std::chrono::steady_clock;

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

/// Prints the median seconds of a step, by the clock and by CPU time, over at least three steps and one
/// second.
void measure(const nn::Architecture& shape, nn::Index batch, int threads) {
  recourse::detail::Random random{1};
  nn::Matrix inputs(batch, shape.inputs);
  std::generate_n(inputs.data(), inputs.size(), [&] { return static_cast<float>(random.normal()); });
  std::vector<nn::Index> rows;
  std::vector<int> labels;
  for (nn::Index row = 0; row < batch; ++row) {
    rows.push_back(row);
    labels.push_back(random.integer(0, static_cast<int>(shape.outputs) - 1));
  }

  nn::Network network{shape};
  nn::detail::Adam adam{network.parameters(), {.l2 = 5e-5}};
  nn::Tape tape{threads};
  const auto step = [&] {
    tape.clear();
    const nn::Var logits = network.training_logits(tape.gather(inputs, rows), random.bits());
    tape.backward(mean(softmax_cross_entropy(logits, labels)));
    adam.step(tape, 1e-3);
  };

  step();
  std::vector<double> wall;
  std::vector<double> cpu;
  for (const auto end = Clock::now() + std::chrono::seconds{1}; wall.size() < 3 || Clock::now() < end;) {
    const std::clock_t cpu_start = std::clock();
    const auto start = Clock::now();
    step();
    wall.push_back(std::chrono::duration<double>{Clock::now() - start}.count());
    cpu.push_back(static_cast<double>(std::clock() - cpu_start) / CLOCKS_PER_SEC);
  }
  std::cout << median(wall) << ' ' << median(cpu) << '\n';
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 7) {
    std::cerr << "usage: bench_training_step INPUTS WIDTH CLASSES BATCH REGULARIZED THREADS\n"
                 "To compare with PyTorch: python bench/training_step.py PATH_TO_THIS_PROGRAM\n";
    return 2;
  }
  try {
    const auto number = [&](int i) { return std::stoi(argv[i]); };
    const bool regularized = number(5) != 0;
    if (number(4) < 1) recourse::detail::fail("BATCH must be at least 1");
    measure({.inputs = number(1),
             .hidden = {number(2), number(2)},
             .outputs = number(3),
             .output = nn::Output::softmax,
             .dropout = regularized ? 0.4F : 0,
             .batch_norm = regularized},
            number(4), number(6));
  } catch (const std::exception& error) {
    std::cerr << "bench_training_step: " << error.what() << '\n';
    return 1;
  }
}
