#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <new>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "recourse/nn/detail/workers.hpp"
#include "recourse/nn/matrix.hpp"

namespace recourse::nn {

class Tape;

namespace detail {

/// For operations: the threads, and memory that any operation may overwrite.
inline Workers& workers_of(Tape& tape);
inline Buffer& scratch_of(Tape& tape);

}  // namespace detail

/// A matrix on a tape. It is a handle, cheap to copy, and valid until the tape is cleared.
class Var {
 public:
  Tape& tape() const { return *tape_; }
  Index rows() const { return value().rows(); }
  Index cols() const { return value().cols(); }
  Index size() const { return value().size(); }
  ConstView value() const;

  /// Whether it depends on a variable, so that a gradient must flow through it.
  bool varies() const;

  /// Zero until Tape::backward, during which operations add to it.
  View gradient() const;

 private:
  friend class Tape;
  Var(Tape& tape, std::size_t index) : tape_{&tape}, index_{index} {}

  Tape* tape_;
  std::size_t index_;
};

/// Reverse-mode differentiation. Operations compute their value at once and record how to pass a gradient
/// back. Clearing keeps the memory, so recording the same computation again allocates nothing. A tape serves
/// one calling thread, and never changes the matrices that it is given.
class Tape {
 public:
  /// A new value for an operation to fill.
  struct Result {
    Var var;
    float* data;
  };

  /// 0 threads means one for each processor.
  explicit Tape(int threads = 1) : workers_{threads} {}

  void clear() { size_ = 0; }

  /// Borrows the matrix until the tape is cleared.
  Var constant(const Matrix& matrix) { return push(matrix.data(), matrix.rows(), matrix.cols(), false); }
  Var constant(const ConstView& view) { return push(view.data(), view.rows(), view.cols(), false); }
  Var constant(Matrix&&) = delete;

  /// Borrows a matrix whose gradient is wanted: an input or a parameter. Asking again gives the same Var.
  Var variable(const Matrix& matrix) {
    for (std::size_t i = 0; i < size_; ++i) {
      if (nodes_[i].source == &matrix) return {*this, i};
    }
    const Var var = push(matrix.data(), matrix.rows(), matrix.cols(), true);
    nodes_[var.index_].source = &matrix;
    return var;
  }
  Var variable(Matrix&&) = delete;

  /// A constant copy of the chosen rows: a mini-batch.
  Var gather(const Matrix& matrix, std::span<const Index> rows) {
    const Index columns = matrix.cols();
    auto [var, out] = result(std::ssize(rows), columns, {});
    for (const Index row : rows) {
      if (row < 0 || row >= matrix.rows())
        detail::fail("row ", row, " is not among the ", matrix.rows(), " rows");
      out = std::copy_n(matrix.data() + row * columns, columns, out);
    }
    return var;
  }

  /// Differentiates the sum of the entries of `output`, replacing the gradients of any earlier call.
  void backward(Var output) {
    std::fill_n(start_backward(output), output.size(), 1.0F);
    propagate(output);
  }

  /// Differentiates the sum of weights(i, j) * output(i, j).
  void backward(Var output, const Matrix& weights) {
    if (weights.rows() != output.rows() || weights.cols() != output.cols()) {
      detail::fail("backward: the weights are ", weights.rows(), " x ", weights.cols(), " but the output is ",
                   output.rows(), " x ", output.cols());
    }
    std::copy_n(weights.data(), output.size(), start_backward(output));
    propagate(output);
  }

  /// The first half of an operation: room for its value. With no inputs, it is scratch space.
  Result result(Index rows, Index cols, std::initializer_list<Var> inputs) {
    bool varies = false;
    for (const Var input : inputs) {
      require_own(input);
      varies = varies || input.varies();
    }
    const Var var = push(nullptr, rows, cols, varies);
    Node& node = nodes_[var.index_];
    node.value = node.storage.reserve(rows * cols);
    return {var, node.storage.data()};
  }

  /// The second half: `rule(g)` is given the gradient of `output`, and adds to that of each input that
  /// varies. It is called only if `output` varies and was used.
  template <std::invocable<const float*> Rule>
  Var record(Var output, const Rule& rule) {
    static_assert(std::is_trivially_copyable_v<Rule> && sizeof(Rule) <= sizeof(Node::rule) &&
                      alignof(Rule) <= alignof(std::max_align_t),
                  "a rule may capture only a few Vars, pointers and numbers, by value");
    Node& node = nodes_[output.index_];
    ::new (node.rule.data()) Rule{rule};
    node.apply = [](const void* stored, const float* gradient) {
      (*std::launder(static_cast<const Rule*>(stored)))(gradient);
    };
    return output;
  }

 private:
  friend class Var;
  friend detail::Workers& detail::workers_of(Tape& tape);
  friend detail::Buffer& detail::scratch_of(Tape& tape);

  struct Node {
    const float* value = nullptr;
    const Matrix* source = nullptr;
    Index rows = 0;
    Index cols = 0;
    bool varies = false;
    bool has_gradient = false;
    detail::Buffer storage;
    detail::Buffer gradient;
    void (*apply)(const void*, const float*) = nullptr;
    alignas(std::max_align_t) std::array<std::byte, 128> rule{};
  };

  Var push(const float* value, Index rows, Index cols, bool varies) {
    if (size_ == nodes_.size()) nodes_.emplace_back();
    Node& node = nodes_[size_];
    node.value = value;
    node.source = nullptr;
    node.rows = rows;
    node.cols = cols;
    node.varies = varies;
    node.has_gradient = false;
    node.apply = nullptr;
    return {*this, size_++};
  }

  void require_own(Var var) const {
    if (var.tape_ != this || var.index_ >= size_)
      detail::fail("a Var belongs to another tape, or to a cleared one");
  }

  float* start_backward(Var output) {
    require_own(output);
    for (std::size_t i = 0; i < size_; ++i) nodes_[i].has_gradient = false;
    return output.gradient().data();
  }

  void propagate(Var output) {
    for (std::size_t i = output.index_ + 1; i-- > 0;) {
      const Node& node = nodes_[i];
      if (node.apply == nullptr || !node.varies || !node.has_gradient) continue;
      const auto [apply, gradient] = std::pair{node.apply, node.gradient.data()};
      alignas(std::max_align_t) const auto rule =
          node.rule;  // a rule that asks for scratch may move the nodes
      apply(rule.data(), gradient);
    }
  }

  View gradient(std::size_t index) {
    Node& node = nodes_[index];
    float* const data = node.gradient.reserve(node.rows * node.cols);
    if (!node.has_gradient) {
      workers_.split(node.rows * node.cols, 1,
                     [=](Index first, Index last) { std::fill(data + first, data + last, 0.0F); });
      node.has_gradient = true;
    }
    return {data, node.rows, node.cols};
  }

  std::vector<Node> nodes_;
  std::size_t size_ = 0;
  detail::Buffer scratch_;
  detail::Workers workers_;
};

inline ConstView Var::value() const {
  const Tape::Node& node = tape_->nodes_[index_];
  return {node.value, node.rows, node.cols};
}

inline bool Var::varies() const { return tape_->nodes_[index_].varies; }
inline View Var::gradient() const { return tape_->gradient(index_); }

namespace detail {

inline Workers& workers_of(Tape& tape) { return tape.workers_; }
inline Buffer& scratch_of(Tape& tape) { return tape.scratch_; }

inline void require_shape(const char* what, Var var, Index rows, Index cols) {
  if (var.rows() != rows || var.cols() != cols) {
    fail(what, " is ", var.rows(), " x ", var.cols(), "; it must be ", rows, " x ", cols);
  }
}

/// Calls body(row) for each row of `x`, on the tape's threads.
template <std::invocable<Index> Body>
void for_rows(Var x, const Body& body) {
  workers_of(x.tape()).split(x.rows(), x.cols(), [&](Index first, Index last) {
    const Body local = body;  // vector stores may alias anything whose address is known, and force reloads
    for (Index row = first; row < last; ++row) local(row);
  });
}

}  // namespace detail
}  // namespace recourse::nn
