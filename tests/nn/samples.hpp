#pragma once

#include <algorithm>
#include <cstdint>
#include <sstream>
#include <string>

#include "recourse/nn/train.hpp"
#include "support/catch.hpp"

namespace nn_samples {

using namespace recourse::nn;
using recourse::detail::Random;

inline Matrix noise(Index rows, Index cols, Random& random) {
  Matrix matrix(rows, cols);
  std::generate_n(matrix.data(), matrix.size(), [&] { return static_cast<float>(random.normal()); });
  return matrix;
}

/// Made up: the label is the quadrant of the first two inputs; the targets are their exclusive or, and a
/// sign.
inline Examples quadrants(Index rows, std::uint64_t seed) {
  Random random{seed};
  Examples examples{noise(rows, 3, random), Matrix(rows, 2)};
  for (Index i = 0; i < rows; ++i) {
    const bool right = examples.inputs(i, 0) > 0;
    const bool up = examples.inputs(i, 1) > 0;
    examples.labels.push_back((right ? 1 : 0) + (up ? 2 : 0));
    examples.targets(i, 0) = right != up ? 1 : 0;
    examples.targets(i, 1) = up ? 1 : 0;
  }
  return examples;
}

inline std::string bytes_of(const Network& network) {
  std::ostringstream out;
  network.save(out);
  return out.str();
}

}  // namespace nn_samples
