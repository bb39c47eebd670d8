#pragma once

// A block is: an 8-byte signature, the format version (8 bytes), the length of the contents (8), the
// contents, and their FNV-1a checksum (8). Numbers are little-endian. A block knows its length, so a file may
// hold several.

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <concepts>
#include <cstdint>
#include <istream>
#include <ostream>
#include <span>
#include <string>
#include <string_view>

#include "recourse/core/error.hpp"

namespace recourse::detail {

struct BinaryFormat {
  std::string_view name;       ///< For messages: "network".
  std::string_view signature;  ///< Exactly 8 bytes.
  std::uint64_t version;       ///< The one written, and the newest read. The first is 1.
};

inline std::uint64_t fnv1a(std::string_view bytes) {
  std::uint64_t hash = 0xCBF29CE484222325U;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3U;
  return hash;
}

inline void append_little_endian(std::string& out, std::uint64_t value, std::size_t bytes = 8) {
  for (std::size_t i = 0; i < bytes; ++i) out += static_cast<char>(value >> (8 * i) & 0xFFU);
}

inline std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << (8 * i);
  return value;
}

/// Collects the contents of one block.
class BinaryWriter {
 public:
  void integer(std::integral auto value) {
    append_little_endian(contents_, static_cast<std::uint64_t>(value));
  }
  void real(double value) { integer(std::bit_cast<std::uint64_t>(value)); }

  void string(std::string_view value) {
    integer(value.size());
    contents_ += value;
  }

  /// The values alone: the reader must know how many.
  void floats(std::span<const float> values) {
    for (const float value : values) append_little_endian(contents_, std::bit_cast<std::uint32_t>(value), 4);
  }

  void write(std::ostream& out, const BinaryFormat& format) const {
    assert(format.signature.size() == 8);
    std::string header{format.signature};
    append_little_endian(header, format.version);
    append_little_endian(header, contents_.size());
    std::string checksum;
    append_little_endian(checksum, fnv1a(contents_));
    for (const std::string* part : std::array<const std::string*, 3>{&header, &contents_, &checksum}) {
      out.write(part->data(), std::ssize(*part));
    }
    if (!out.flush()) fail("the ", format.name, " could not be written");
  }

 private:
  std::string contents_;
};

/// Reads one block, and leaves the stream just after it. Memory grows only with the bytes that really arrive,
/// and every later read is checked against them, so no length in a file can cause a large allocation.
class BinaryReader {
 public:
  BinaryReader(std::istream& in, const BinaryFormat& format) : name_{format.name} {
    if (!in) fail("the ", name_, " file could not be read");
    const std::string signature = read_up_to(in, 8);
    if (signature.empty()) fail("the ", name_, " file is empty or cut off");
    if (!format.signature.starts_with(signature)) fail("this is not a ", name_, " file");
    version_ = from_little_endian(read(in, 8));
    if (version_ > format.version) {
      fail("the ", name_, " file has format version ", version_, ", but this library reads up to ",
           format.version, "; use a newer release");
    }
    require(version_ > 0, "its version is 0");
    contents_ = read(in, from_little_endian(read(in, 8)));
    require(from_little_endian(read(in, 8)) == fnv1a(contents_), "its checksum does not match");
  }

  std::uint64_t version() const { return version_; }
  std::size_t remaining() const { return contents_.size() - position_; }

  template <std::integral Integer>
  Integer integer(Integer low, Integer high) {
    const std::uint64_t bits = from_little_endian(take(8));
    const auto value = static_cast<Integer>(bits);
    require(static_cast<std::uint64_t>(value) == bits && low <= value && value <= high,
            "a number is out of range");
    return value;
  }

  /// The length of a list whose items take at least `item_bytes` each; safe to allocate.
  std::size_t count(std::size_t item_bytes = 8) { return integer<std::size_t>(0, remaining() / item_bytes); }

  double real() { return std::bit_cast<double>(from_little_endian(take(8))); }
  std::string string() { return std::string{take(count(1))}; }

  void floats(std::span<float> values) {
    for (float& value : values)
      value = std::bit_cast<float>(static_cast<std::uint32_t>(from_little_endian(take(4))));
  }

  void require(bool holds, std::string_view otherwise) const {
    if (!holds) fail("the ", name_, " file is damaged: ", otherwise);
  }

  void finish() const { require(remaining() == 0, "it holds more than it describes"); }

 private:
  static std::string read_up_to(std::istream& in, std::uint64_t count) {
    std::string bytes;
    while (bytes.size() < count && in) {
      const std::size_t start = bytes.size();
      const std::size_t step = std::min<std::uint64_t>(count - start, 1U << 16U);
      bytes.resize(start + step);
      in.read(bytes.data() + start, static_cast<std::streamsize>(step));
      bytes.resize(start + static_cast<std::size_t>(in.gcount()));
    }
    return bytes;
  }

  std::string read(std::istream& in, std::uint64_t count) const {
    std::string bytes = read_up_to(in, count);
    if (bytes.size() < count) fail("the ", name_, " file is cut off");
    return bytes;
  }

  std::string_view take(std::size_t count) {
    require(count <= remaining(), "it holds less than it describes");
    position_ += count;
    return std::string_view{contents_}.substr(position_ - count, count);
  }

  std::string name_;
  std::uint64_t version_ = 0;
  std::string contents_;
  std::size_t position_ = 0;
};

}  // namespace recourse::detail
