#pragma once

#include <Eigen/Core>
#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <span>

#include "recourse/core/detail/random.hpp"
#include "recourse/core/error.hpp"

namespace recourse::nn {

using Index = Eigen::Index;

/// A row per example.
using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using View = Eigen::Map<Matrix>;
using ConstView = Eigen::Map<const Matrix>;

namespace detail {

using recourse::detail::fail;
using recourse::detail::Random;

constexpr Index divide_up(Index count, Index size) { return (count + size - 1) / size; }

inline bool is_share(double value) { return value >= 0 && value < 1; }

/// Refuses NaN too.
inline void require_share(const char* name, std::floating_point auto value) {
  if (!is_share(value)) fail(name, " is ", value, "; it must be at least 0 and below 1");
}

/// Uninitialised floats that start on a cache line. It only grows, so repeating a computation allocates
/// nothing.
class Buffer {
 public:
  /// Growing loses the contents.
  float* reserve(Index count) {
    if (count > capacity_) {
      data_.reset(static_cast<float*>(::operator new(static_cast<std::size_t>(count) * sizeof(float), line)));
      capacity_ = count;
    }
    return data_.get();
  }

  float* data() const { return data_.get(); }

 private:
  static constexpr std::align_val_t line{64};
  struct Release {
    void operator()(float* data) const { ::operator delete(data, line); }
  };

  std::unique_ptr<float, Release> data_;
  Index capacity_ = 0;
};

}  // namespace detail
}  // namespace recourse::nn

namespace recourse::detail {

template <class Rows>
auto row_of(Rows&& rows, nn::Index row) {
  return std::span{rows.data() + row * rows.cols(), static_cast<std::size_t>(rows.cols())};
}

}  // namespace recourse::detail
