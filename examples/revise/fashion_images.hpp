#pragma once

// Fashion-MNIST with a second attribute imposed on it, and a picture of paths.

#include <algorithm>
#include <array>
#include <cstddef>
#include <fstream>
#include <iterator>
#include <span>
#include <string>
#include <vector>

#include "tables.hpp"

namespace study {

inline constexpr std::size_t image_side = 28;
inline constexpr std::size_t image_pixels = image_side * image_side;

struct Garment {
  std::vector<float> pixels;
  int long_sleeves = 0;  ///< 0 for a T-shirt or a dress, 1 for a pullover or a coat.
};

/// The bytes of an IDX file after its header.
inline std::vector<unsigned char> idx_bytes(const std::string& path, std::streamoff header) {
  std::ifstream in{path, std::ios::binary};
  in.seekg(header);
  return {std::istreambuf_iterator<char>{in}, {}};
}

inline std::vector<Garment> read_garments(const std::string& images, const std::string& labels) {
  const std::vector<unsigned char> shades = idx_bytes(images, 16);
  const std::vector<unsigned char> kinds = idx_bytes(labels, 8);
  if (kinds.empty() || shades.size() != kinds.size() * image_pixels)
    detail::fail(images, " does not hold an image for each label of ", labels);
  std::vector<Garment> garments;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (kinds[i] == 1 || kinds[i] > 4) continue;
    Garment& garment = garments.emplace_back(Garment{{}, kinds[i] == 2 || kinds[i] == 4 ? 1 : 0});
    for (const unsigned char shade : std::span{shades}.subspan(i * image_pixels, image_pixels)) {
      garment.pixels.push_back(static_cast<float>(shade) / 255);
    }
  }
  return garments;
}

/// Garments of which some are striped: every other pair of rows is half as bright.
struct Wardrobe {
  nn::Examples sleeves;
  std::vector<int> striped;

  /// `agreement` is the chance that a garment is striped if long-sleeved and plain if not: 0.5 is balanced.
  Wardrobe(std::span<const Garment> garments, double agreement, detail::Random& random)
      : sleeves{nn::Matrix(garments.size(), image_pixels)} {
    float* out = sleeves.inputs.data();
    for (const Garment& garment : garments) {
      sleeves.labels.push_back(garment.long_sleeves);
      striped.push_back(random.chance(agreement) ? garment.long_sleeves : 1 - garment.long_sleeves);
      for (std::size_t k = 0; k < image_pixels; ++k) {
        *out++ = garment.pixels[k] * (striped.back() == 1 && k / image_side % 4 < 2 ? 0.5F : 1);
      }
    }
  }

  [[nodiscard]] nn::Examples stripes() const { return {.inputs = sleeves.inputs, .labels = striped}; }
};

/// A grid of images, written as a binary PPM.
class PathPicture {
 public:
  using Colour = std::array<unsigned char, 3>;

  PathPicture(std::size_t rows, std::size_t columns)
      : width_{columns * cell_width + gap}, dots_(width_ * rows * cell_height, Colour{255, 255, 255}) {}

  /// An image, with a bar under it that is orange if it is striped and blue if not.
  void draw(std::size_t row, std::size_t column, std::span<const float> pixels, bool striped) {
    const std::size_t left = gap + column * cell_width;
    for (std::size_t k = 0; k < image_pixels; ++k) {
      const auto shade = static_cast<unsigned char>(255 * std::clamp(pixels[k], 0.0F, 1.0F));
      fill(left + k % image_side, row * cell_height + k / image_side, 1, 1, {shade, shade, shade});
    }
    fill(left, row * cell_height + image_side, image_side, 2,
         striped ? Colour{240, 160, 0} : Colour{0, 110, 190});
  }

  /// A red line to the left of an image.
  void mark(std::size_t row, std::size_t column) {
    fill(column * cell_width + 1, row * cell_height, gap - 2, image_side + 2, {220, 0, 0});
  }

  void write(const std::string& path) const {
    std::ofstream out{path, std::ios::binary};
    out << "P6\n" << width_ << ' ' << dots_.size() / width_ << "\n255\n";
    for (const Colour& dot : dots_) out << dot[0] << dot[1] << dot[2];
    if (!out.flush()) detail::fail(path, " could not be written");
  }

 private:
  static constexpr std::size_t gap = 4;
  static constexpr std::size_t cell_width = image_side + gap;
  static constexpr std::size_t cell_height = image_side + 2 + gap;

  void fill(std::size_t left, std::size_t top, std::size_t width, std::size_t height, Colour colour) {
    for (std::size_t y = top; y < top + height; ++y) std::fill_n(&dots_.at(y * width_ + left), width, colour);
  }

  std::size_t width_;
  std::vector<Colour> dots_;
};

}  // namespace study
