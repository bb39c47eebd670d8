#pragma once

// Section 4.3 of the paper, with sleeves for hair colour and stripes for gender: Table 12 over three seeds,
// and Figure 4 of the first, as fashion-paths.ppm in the working folder. `validation` uses the validation
// images.

#include <array>
#include <cstdint>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "fashion_images.hpp"
#include "recourse/audit/confounding.hpp"
#include "recourse/manifold/autoencoder.hpp"

namespace study {

/// Of stripes with sleeves in each classifier's training images: balanced, partly confounded, and wholly so.
inline constexpr std::array agreements{0.5, 0.95, 1.0};

/// The models of one seed. The VAE sees no labels, and like the reader of stripes it learns from balanced
/// images.
struct FashionModels {
  Autoencoder vae;
  nn::Network stripes;
  std::vector<nn::Network> sleeves = {};  ///< One for each of `agreements`.
};

inline nn::Network fit_on_images(const nn::Examples& examples, std::uint64_t seed) {
  nn::Network network{{.inputs = image_pixels, .hidden = {64}, .outputs = 2, .output = nn::Output::softmax},
                      seed};
  nn::train(network, examples, {.epochs = 30, .batch_size = 64, .penalty = {.l2 = 1e-4}, .seed = seed});
  return network;
}

inline FashionModels fit_fashion(std::span<const Garment> garments, detail::Random& random) {
  const Wardrobe balanced{garments, 0.5, random};
  std::vector<ManifoldColumn> columns;
  columns.reserve(image_pixels);
  for (std::size_t k = 0; k < image_pixels; ++k) columns.push_back({detail::text(k), Likelihood::binary});
  AutoencoderOptions options{.latent = 16, .hidden = {128}};
  options.training.epochs = 60;
  options.training.batch_size = 64;
  options.training.seed = random.bits();
  FashionModels models{Autoencoder::train_vae(columns, balanced.sleeves.inputs, options),
                       fit_on_images(balanced.stripes(), random.bits())};
  for (const double agreement : agreements) {
    const Wardrobe training{garments, agreement, random};
    models.sleeves.push_back(fit_on_images(training.sleeves, random.bits()));
  }
  return models;
}

inline Confounding stripes_flipped(const FashionModels& models, const nn::Network& classifier,
                                   const nn::Matrix& images, const ConfoundingOptions& options = {}) {
  return diagnose_confounding(
      models.vae, images, [&](nn::Var decoded) { return classifier.logits(decoded); },
      [&](const nn::Matrix& decoded) { return models.stripes.classify(decoded); }, options);
}

/// One row of the picture: five points from the reconstruction to just before the crossing, then three from
/// the crossing on to odds of 9 to 1.
inline void draw_path(const FashionModels& models, const nn::Network& classifier, const nn::Matrix& image,
                      std::size_t row, PathPicture& picture) {
  std::vector<nn::Matrix> path;
  std::size_t crossing = 0;
  ConfoundingOptions options;
  options.descent.goal = detail::logit(0.9);
  options.descent.observer = [&](const PathPoint& point) {
    if (crossing == 0 && point.score > 0) crossing = path.size();
    path.emplace_back(nn::ConstView{point.decoded.data(), 1, std::ssize(point.decoded)});
    return true;
  };
  stripes_flipped(models, classifier, image, options);
  if (crossing == 0) return;
  for (std::size_t column = 0; column < 8; ++column) {
    const nn::Matrix& frame = path[column < 5 ? (crossing - 1) * column / 4
                                              : crossing + (path.size() - 1 - crossing) * (column - 5) / 2];
    picture.draw(row, column, detail::row_of(frame, 0), models.stripes.classify(frame)[0] == 1);
  }
  picture.mark(row, 5);
}

/// The first two plain short-sleeved images and the first two striped long-sleeved ones, each under the
/// confounded classifier and then the balanced one.
inline void draw_paths(const FashionModels& models, const Wardrobe& images) {
  PathPicture picture{8, 8};
  std::size_t row = 0;
  for (std::size_t i = 0; i < images.striped.size() && row < 8; ++i) {
    const int wanted = row < 4 ? 0 : 1;
    if (images.striped[i] != wanted || images.sleeves.labels[i] != wanted) continue;
    for (const std::size_t m : {2U, 0U}) {
      draw_path(models, models.sleeves[m], images.sleeves.inputs.row(static_cast<nn::Index>(i)), row++,
                picture);
    }
  }
  picture.write("fashion-paths.ppm");
}

inline int fashion(std::span<const std::string> arguments) {
  const Settings settings = read_settings(arguments);
  const auto images = data_file("data/fashion-mnist/t10k-images-idx3-ubyte");
  const auto labels = data_file("data/fashion-mnist/t10k-labels-idx1-ubyte");
  if (!images || !labels) return skipped;
  std::vector<Garment> garments = read_garments(*images, *labels);
  detail::Random{0}.shuffle(garments);
  const std::size_t fifth = garments.size() / 5;

  std::puts(
      "| Seed | Agreement | Accuracy | Stripes read | Crossed | Flipped | 95% interval "
      "|\n|---|---|---|---|---|---|---|");
  for (std::uint64_t seed = settings.seed; seed < settings.seed + 3; ++seed) {
    detail::Random random{seed};
    const FashionModels models = fit_fashion(std::span{garments}.first(3 * fifth), random);
    const Wardrobe held_out{std::span{garments}.subspan((settings.validation ? 3 : 4) * fifth, fifth), 0.5,
                            random};
    for (std::size_t m = 0; m < agreements.size(); ++m) {
      const Confounding found = stripes_flipped(models, models.sleeves[m], held_out.sleeves.inputs);
      std::printf("| %s | %g | %.3f | %.3f | %zu of %zu | %.3f | %.3f to %.3f |\n",
                  detail::text(seed).c_str(), agreements[m], accuracy(models.sleeves[m], held_out.sleeves),
                  accuracy(models.stripes, held_out.stripes()), found.crossed, found.tried, found.share(),
                  found.low(), found.high());
    }
    if (seed == settings.seed) draw_paths(models, held_out);
  }
  return 0;
}

}  // namespace study
