#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "recourse/nn/matrix.hpp"

namespace recourse::nn::detail {

namespace packet = Eigen::internal;

/// One vector register of floats, as wide as the compiler's flags allow. This is the only use of Eigen's
/// packet layer. Array expressions would compile more slowly, and would send the ends of an array through
/// scalar code that rounds differently, so that a result would depend on its place in the batch.
class Lanes {
 public:
  using Packet = packet::packet_traits<float>::type;
  static constexpr Index width = packet::packet_traits<float>::size;

  Lanes() = default;
  Lanes(float value) : packet_{packet::pset1<Packet>(value)} {}

  static Lanes load(const float* from) { return of(packet::ploadu<Packet>(from)); }
  void store(float* to) const { packet::pstoreu(to, packet_); }
  float sum() const { return packet::predux(packet_); }
  float largest() const { return packet::predux_max(packet_); }

  friend Lanes operator+(Lanes a, Lanes b) { return of(packet::padd(a.packet_, b.packet_)); }
  friend Lanes operator-(Lanes a, Lanes b) { return of(packet::psub(a.packet_, b.packet_)); }
  friend Lanes operator*(Lanes a, Lanes b) { return of(packet::pmul(a.packet_, b.packet_)); }
  friend Lanes operator/(Lanes a, Lanes b) { return of(packet::pdiv(a.packet_, b.packet_)); }
  friend Lanes operator-(Lanes a) { return of(packet::pnegate(a.packet_)); }
  friend Lanes abs(Lanes a) { return of(packet::pabs(a.packet_)); }
  friend Lanes max(Lanes a, Lanes b) { return of(packet::pmax(a.packet_, b.packet_)); }
  friend Lanes sqrt(Lanes a) { return of(packet::psqrt(a.packet_)); }
  friend Lanes exp(Lanes a) { return of(packet::pexp(a.packet_)); }
  friend Lanes log(Lanes a) { return of(packet::plog(a.packet_)); }

  /// a * b + c.
  friend Lanes multiply_add(Lanes a, Lanes b, Lanes c) {
    return of(packet::pmadd(a.packet_, b.packet_, c.packet_));
  }

  /// a < b ? then : otherwise, lane by lane.
  friend Lanes if_less(Lanes a, Lanes b, Lanes then, Lanes otherwise) {
    return of(packet::pselect(packet::pcmp_lt(a.packet_, b.packet_), then.packet_, otherwise.packet_));
  }

  /// Copies a square of `width` rows, turned about its diagonal.
  static void transpose(const float* from, Index from_stride, float* to, Index to_stride) {
#if defined(__GNUC__)
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"  // a vector type as a template argument
#endif
    packet::PacketBlock<Packet, width> square;
#if defined(__GNUC__)
#pragma GCC diagnostic pop
#endif
    for (Index i = 0; i < width; ++i) square.packet[i] = load(from + i * from_stride).packet_;
    packet::ptranspose(square);
    for (Index i = 0; i < width; ++i) of(square.packet[i]).store(to + i * to_stride);
  }

 private:
  static Lanes of(Packet value) {
    Lanes lanes;
    lanes.packet_ = value;
    return lanes;
  }

  Packet packet_;
};

inline Lanes sign(Lanes x) { return if_less(x, 0, -1, if_less(0, x, 1, 0)); }

/// Only ever takes exp of a negative number, so nothing overflows.
inline Lanes logistic(Lanes x) {
  const Lanes small = exp(-abs(x));
  return if_less(x, 0, small, 1) / (1 + small);
}

/// ln(1 + e^x) = max(x, 0) + ln(1 + e^-|x|). The last term restores what rounding 1 + e^-|x| lost.
inline Lanes log_one_plus_exp(Lanes x) {
  const Lanes small = exp(-abs(x));
  const Lanes rounded = 1 + small;
  return if_less(x, 0, 0, x) + log(rounded) + (small - (rounded - 1)) / rounded;
}

/// Walks [first, last) a register at a time: `for (Cursor at{0, n}; at; ++at) at.store(y, f(at.load(x)));`
/// The last register may be part full, and nothing past `last` is touched.
class Cursor {
 public:
  Cursor(Index first, Index last) : at_{first}, last_{last} {}

  explicit operator bool() const { return at_ < last_; }
  void operator++() { at_ += Lanes::width; }
  Index position() const { return at_; }

  Lanes load(const float* array, float padding = 0) const {
    if (full()) [[likely]] {
      return Lanes::load(array + at_);
    }
    return Lanes::load(read_part(array + at_, last_ - at_, padding).data());
  }

  void store(float* array, Lanes value) const {
    if (full()) [[likely]] {
      value.store(array + at_);
    } else {
      Part part;
      value.store(part.data());
      write_part(part, last_ - at_, array + at_);
    }
  }

  void add(float* array, Lanes value) const { store(array, load(array) + value); }

  /// Zero in the lanes past the end, for sums.
  Lanes within(Lanes value) const {
    if (full()) [[likely]] {
      return value;
    }
    Part part;
    value.store(part.data());
    return Lanes::load(read_part(part.data(), last_ - at_, 0).data());
  }

 private:
  using Part = std::array<float, Lanes::width>;

  bool full() const { return at_ + Lanes::width <= last_; }

  static Part read_part(const float* from, Index count, float padding) {
    Part part;
    for (Index i = 0; i < Lanes::width; ++i) part.data()[i] = i < count ? from[i] : padding;
    return part;
  }

  static void write_part(const Part& part, Index count, float* to) {
    for (Index i = 0; i < Lanes::width; ++i) {
      if (i < count) to[i] = part.data()[i];
    }
  }

  Index at_;
  Index last_;
};

/// 0 * x is 0 for every finite x and NaN for the rest.
inline bool all_finite(const Matrix& matrix) {
  Lanes total = 0;
  for (Cursor at{0, matrix.size()}; at; ++at) total = total + 0 * at.load(matrix.data());
  return total.sum() == 0;
}

inline void require_finite(const Matrix& matrix, std::string_view name) {
  if (all_finite(matrix)) return;
  const float* const first = matrix.data();
  const Index at =
      std::find_if(first, first + matrix.size(), [](float x) { return !std::isfinite(x); }) - first;
  fail("row ", at / matrix.cols(), ", column ", at % matrix.cols(), " of ", name,
       " is missing or not finite");
}

}  // namespace recourse::nn::detail
