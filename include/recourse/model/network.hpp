#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "recourse/core/error.hpp"
#include "recourse/core/forms.hpp"
#include "recourse/nn/network.hpp"

namespace recourse {

/// A trained network as a NetworkClassifier: one sigmoid output for two classes, or a softmax for two
/// or more. Values and gradients are in the person's own units, as the network holds its input scaling. The
/// layers compute in single precision. A value that is missing, or too large for a float, gives NaN.
class NetworkModel {
 public:
  NetworkModel(std::vector<std::string> features, nn::Network network)
      : features_{std::move(features)}, network_{std::move(network)} {
    const nn::Architecture& shape = network_.architecture();
    if (std::ssize(features_) != shape.inputs) {
      detail::fail("the model has ", features_.size(), " features but its network takes ", shape.inputs);
    }
    if (shape.output != (shape.outputs == 1 ? nn::Output::sigmoid : nn::Output::softmax)) {
      detail::fail(
          "a classifier's network must end in one sigmoid, or in a softmax over two or more classes");
    }
  }

  [[nodiscard]] const std::vector<std::string>& features() const { return features_; }
  [[nodiscard]] const nn::Network& network() const { return network_; }
  [[nodiscard]] std::size_t classes() const {
    return static_cast<std::size_t>(std::max<nn::Index>(network_.architecture().outputs, 2));
  }

  [[nodiscard]] std::vector<double> probabilities(Values x) const {
    const nn::Matrix input = as_row(x);
    nn::Tape tape;
    return softmax(class_logits(network_.logits(tape.constant(input)), input));
  }

  /// The log-odds of class c are its logit less the log-sum-exp of the others.
  void gradient(Values x, std::size_t target, std::span<double> out) const {
    if (out.size() != features_.size()) detail::fail("the gradient has ", features_.size(), " values");
    if (target >= classes()) detail::fail("class ", target, " is not one of the model's ", classes());
    const nn::Matrix input = as_row(x);
    nn::Tape tape;
    const nn::Var person = tape.variable(input);
    const nn::Var logits = network_.logits(person);

    std::vector<double> others = class_logits(logits, input);
    others[target] = -std::numeric_limits<double>::infinity();
    std::vector<double> shares = softmax(std::move(others));
    shares[target] -= 1;
    nn::Matrix weights(1, logits.cols());
    std::transform(shares.end() - logits.cols(), shares.end(), weights.data(),
                   [](double share) { return static_cast<float>(-share); });
    tape.backward(logits, weights);
    std::copy_n(person.gradient().data(), out.size(), out.begin());
  }

  [[nodiscard]] NetworkForm network_form() const {
    const nn::Architecture& shape = network_.architecture();
    nn::Network copy = network_;
    const std::vector<nn::Parameter> parts = copy.parameters();
    const std::size_t count = shape.hidden.size() + 1;
    NetworkForm form{.link = shape.outputs == 1 ? LinkFunction::log_odds : LinkFunction::softmax};
    for (std::size_t f = 0; f < features_.size(); ++f) form.inputs.push_back({.feature = f});
    for (std::size_t l = 0; l < count; ++l) {
      const bool hidden = l + 1 < count;
      const std::span<const nn::Parameter> all{parts};
      DenseLayer& layer = form.layers.emplace_back(
          dense_layer(all.subspan(2 * l, 2),
                      hidden && shape.batch_norm ? all.subspan(2 * count + 4 * l, 4) : all.first(0), l == 0));
      if (hidden) layer.activation = activation_of(shape.activation);
      layer.alpha = layer.activation == DenseLayer::Activation::leaky_relu ? 0.01F : 1;
    }
    return form;
  }

 private:
  static DenseLayer::Activation activation_of(nn::Activation kind) {
    using enum DenseLayer::Activation;
    constexpr std::array in_order{identity, relu, leaky_relu, elu, gelu_tanh, tanh, sigmoid, softplus};
    return in_order.at(static_cast<std::size_t>(kind));
  }

  /// `dense` holds the weights and the bias; `norm` nothing, or the gain, shift, mean and variance.
  [[nodiscard]] DenseLayer dense_layer(std::span<const nn::Parameter> dense,
                                       std::span<const nn::Parameter> norm, bool first) const {
    const nn::Matrix& weights = *dense[0].value;
    DenseLayer layer;
    for (nn::Index u = 0; u < weights.cols(); ++u) {
      const auto part = [&](std::size_t k) { return (*norm[k].value)(u); };
      const double gain = norm.empty() ? 1 : double{part(0)} * nn::detail::inverse_deviation(part(3));
      double bias = (*dense[1].value)(u);
      if (!norm.empty()) bias = (bias - part(2)) * gain + part(1);
      for (nn::Index i = 0; i < weights.rows(); ++i) {
        layer.weights.push_back(gain * weights(i, u) * (first ? network_.input_scale()(i) : 1));
        if (first) bias -= layer.weights.back() * network_.input_center()(i);
      }
      layer.bias.push_back(bias);
    }
    return layer;
  }

  [[nodiscard]] nn::Matrix as_row(Values x) const {
    if (x.size() != features_.size()) detail::fail("expected ", features_.size(), " values, not ", x.size());
    nn::Matrix row(1, std::ssize(x));
    std::transform(x.begin(), x.end(), row.data(), [](double value) {
      using Float = std::numeric_limits<float>;
      return std::abs(value) <= Float::max() ? static_cast<float>(value) : Float::quiet_NaN();
    });
    return row;
  }

  /// A sigmoid is a softmax whose first logit is 0.
  [[nodiscard]] std::vector<double> class_logits(nn::Var logits, const nn::Matrix& input) const {
    std::vector<double> all(classes(), std::numeric_limits<double>::quiet_NaN());
    if (!nn::detail::all_finite(input)) return all;
    all[0] = 0;
    std::copy_n(logits.value().data(), logits.cols(), all.end() - logits.cols());
    return all;
  }

  /// In double precision, so that the odds of a nearly certain class survive.
  static std::vector<double> softmax(std::vector<double> values) {
    const double largest = *std::max_element(values.begin(), values.end());
    double total = 0;
    for (double& value : values) {
      value = std::exp(value - largest);
      total += value;
    }
    for (double& value : values) value /= total;
    return values;
  }

  std::vector<std::string> features_;
  nn::Network network_;
};

}  // namespace recourse
