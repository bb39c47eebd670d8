#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "recourse/io/detail/formats/onnx_graph.hpp"

// Exporters spell GELU and softplus out in several operators, in an order that varies with their version. So
// rather than match patterns, each chain of arithmetic on one tensor is run on sample values, and named by
// what it gives.

namespace recourse::detail::onnx {

/// A function of the tensor `source`, at `sample(0)`, `sample(1)` and so on.
struct Curve {
  static constexpr std::size_t size = 129;

  std::string source;  ///< Empty for a constant.
  std::array<double, size> values{};

  /// From -64 to 64, closest together near 0.
  static double sample(std::size_t at) {
    const double step = static_cast<double>(at) / 16 - 4;
    return step * step * step;
  }

  /// To the precision of constants in float32.
  [[nodiscard]] bool is(DenseLayer::Activation kind) const {
    for (std::size_t at = 0; at < size; ++at) {
      if (!(std::abs(values[at] - activated(kind, 0, sample(at)).value) <= 2e-7)) return false;
    }
    return true;
  }
};

inline std::optional<double> arithmetic(const std::string& op, double a, double b, double c) {
  if (op == "Add") return a + b;
  if (op == "Mul") return a * b;
  if (op == "Div") return a / b;
  if (op == "Pow") return std::pow(a, b);
  if (op == "Erf") return std::erf(a);
  if (op == "Tanh") return std::tanh(a);
  if (op == "Softplus") return activated(DenseLayer::Activation::softplus, 0, a).value;
  if (op == "Greater") return a > b ? 1 : 0;
  if (op == "Where") return a != 0 ? b : c;
  return std::nullopt;
}

inline std::optional<Curve> trace(const Node& node, const std::map<std::string, Curve>& curves) {
  if (node.inputs.size() > 3 || !arithmetic(node.op, 1, 1, 1)) return std::nullopt;
  std::array<Curve, 3> inputs;
  Curve out;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    const auto found = curves.find(node.inputs[i]);
    if (found == curves.end()) return std::nullopt;
    inputs[i] = found->second;
    if (out.source.empty()) out.source = inputs[i].source;
    if (!inputs[i].source.empty() && inputs[i].source != out.source) return std::nullopt;
  }
  for (std::size_t at = 0; at < Curve::size; ++at) {
    out.values[at] = *arithmetic(node.op, inputs[0].values[at], inputs[1].values[at], inputs[2].values[at]);
  }
  return out;
}

/// Replaces the last node of each such chain by one operator. A chain starts at a tensor that is used twice.
inline void fuse_activations(Graph& graph) {
  using enum DenseLayer::Activation;
  std::map<std::string, Curve> curves;
  std::map<std::string, int> uses;
  const auto add_constant = [&](const std::string& name, const Tensor& tensor) {
    if (tensor.numbers.size() == 1) curves[name].values.fill(tensor.numbers[0]);
  };
  for (const auto& [name, tensor] : graph.constants) add_constant(name, tensor);
  for (const Node& node : graph.nodes) {
    for (const std::string& input : node.inputs) ++uses[input];
  }
  for (Node& node : graph.nodes) {
    if (node.outputs.size() != 1) continue;
    const std::string output = node.outputs[0];
    std::optional<Curve> curve = trace(node, curves);
    if (curve && node.op != "Softplus" && (curve->is(gelu) || curve->is(gelu_tanh) || curve->is(softplus))) {
      node = {curve->is(softplus) ? "Softplus" : "Gelu", {curve->source}, {output}, {}};
      if (curve->is(gelu_tanh)) node.attributes["approximate"].strings = {"tanh"};
      curve.reset();
    }
    if (node.op == "Constant") {
      add_constant(output, node.get({"value", "value_float"}));
    } else if (uses[output] > 1 && !(curve && curve->source.empty())) {
      curves[output].source = output;
      for (std::size_t at = 0; at < Curve::size; ++at) curves[output].values[at] = Curve::sample(at);
    } else if (curve) {
      curves[output] = std::move(*curve);
    }
  }
}

}  // namespace recourse::detail::onnx
