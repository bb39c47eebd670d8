#pragma once

#include <algorithm>
#include <cstddef>
#include <istream>
#include <memory>
#include <ostream>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "recourse/learned/accuracy.hpp"
#include "recourse/learned/detail/cover_network/network.hpp"
#include "recourse/learned/detail/dense_network.hpp"
#include "recourse/learned/detail/inferred/action_cover.hpp"
#include "recourse/learned/detail/inferred/intervals.hpp"
#include "recourse/learned/detail/nearest.hpp"
#include "recourse/learned/suggestion.hpp"

namespace recourse {

/// How one method did on the people whom `learn` held out.
struct MethodTrial {
  LearnMethod method = LearnMethod::automatic;
  Accuracy accuracy = {};
};

class Generator;

namespace detail::learned {

/// The order is part of the file format.
using Predictor = std::variant<DenseNetwork, Nearest, CoverList, ActionCover, Intervals, CoverNetwork>;

inline std::vector<std::vector<Prediction>> rank_all(const Predictor& predictor, const Codebook& book,
                                                     std::span<const std::vector<double>> people,
                                                     std::size_t top) {
  return std::visit(
      [&]<class Held>(const Held& held) {
        if constexpr (std::same_as<Held, DenseNetwork>) {
          return held.rank(people, book, top);
        } else {
          return map_to_vector(people, [&](Values person) { return held.rank(person, book, top); });
        }
      },
      predictor);
}

inline LearnMethod method_of(const Predictor& predictor) {
  if (std::holds_alternative<DenseNetwork>(predictor) || std::holds_alternative<CoverNetwork>(predictor))
    return LearnMethod::network;
  return std::holds_alternative<Nearest>(predictor) ? LearnMethod::nearest : LearnMethod::inferred;
}

struct Learned {
  std::vector<Feature> features;
  Codebook book;
  std::vector<MethodTrial> trials;  ///< The chosen method first.
  double confidence_scale = 1;      ///< Brings the mean confidence down to the validation accuracy.
  Predictor predictor;
};

inline Generator make_generator(Learned learned);

inline void write_feature(BinaryWriter& out, const Feature& feature) {
  out.put(feature.name, feature.type, feature.levels.size());
  for (std::size_t i = 0; i < feature.levels.size(); ++i) out.put(feature.levels[i], feature.numbers[i]);
}

inline Feature read_feature(BinaryReader& in) {
  Feature feature{in.string(), in.enumerator(Type::ordinal)};
  for (std::size_t left = in.count(16); left > 0; --left) {
    feature.levels.push_back(in.string());
    feature.numbers.push_back(in.real());
  }
  return feature;
}

template <std::size_t Index = 0>
Predictor read_predictor(BinaryReader& in, std::size_t index, std::size_t features, const Codebook& book) {
  if constexpr (Index + 1 < std::variant_size_v<Predictor>) {
    if (index != Index) return read_predictor<Index + 1>(in, index, features, book);
  }
  return Predictor{std::in_place_index<Index>, in, features, book};
}

}  // namespace detail::learned

/// Suggests plans as a history would have. `learn` makes one. It is immutable and safe to share between
/// threads; copies share it. Nothing has checked its suggestions: `Verifier` does that.
class Generator {
 public:
  /// What a person's values must be, in order.
  [[nodiscard]] const std::vector<Feature>& features() const { return learned_->features; }
  [[nodiscard]] PlanKind kind() const { return learned_->book.kind; }
  /// The one in use: never `automatic`.
  [[nodiscard]] LearnMethod method() const { return learned_->trials.front().method; }
  [[nodiscard]] Accuracy validation() const { return learned_->trials.front().accuracy; }
  /// Each method that was tried, the chosen one first.
  [[nodiscard]] const std::vector<MethodTrial>& trials() const { return learned_->trials; }
  /// The identifiers, or the parts of plans, that suggestions are made of.
  [[nodiscard]] const std::vector<std::string>& vocabulary() const { return learned_->book.parts; }

  /// At least one plan and at most `top`, the likeliest first. Values may be `missing`.
  [[nodiscard]] std::vector<Suggestion> suggest(Values person, std::size_t top = 1) const {
    const std::vector<double> values(person.begin(), person.end());
    return std::move(suggest_all({&values, 1}, top).front());
  }

  /// The same for each of many people, which a dense network does several times faster than one by one.
  [[nodiscard]] std::vector<std::vector<Suggestion>> suggest_all(std::span<const std::vector<double>> people,
                                                                 std::size_t top = 1) const {
    nn::detail::require_between("top", top, 1, most_suggestions);
    for (const auto& person : people) detail::learned::require_person(features(), person);
    const auto suggestion = [&](const detail::learned::Prediction& guess) {
      return Suggestion{learned_->book.spell(guess.parts), guess.confidence * learned_->confidence_scale};
    };
    return detail::map_to_vector(
        rank_all(learned_->predictor, learned_->book, people, top),
        [&](const auto& predictions) { return detail::map_to_vector(predictions, suggestion); });
  }

  /// Use a binary stream. docs/learning.md has the layout.
  void save(std::ostream& stream) const {
    detail::BinaryWriter out;
    out.put(features().size());
    for (const Feature& feature : features()) detail::learned::write_feature(out, feature);
    out.put(learned_->book, trials().size());
    for (const MethodTrial& trial : trials())
      out.put(trial.method, trial.accuracy.people, trial.accuracy.correct);
    out.put(learned_->confidence_scale, learned_->predictor.index());
    std::visit([&](const auto& held) { held.save(out); }, learned_->predictor);
    out.write(stream, format);
  }

  static Generator load(std::istream& stream) {
    using namespace detail::learned;
    detail::BinaryReader in{stream, format};
    std::vector<Feature> features(in.count(24));
    for (Feature& feature : features) feature = read_feature(in);
    const Codebook book = Codebook::load(in);
    std::vector<MethodTrial> trials(in.integer<std::size_t>(1, 3));
    for (auto& [method, accuracy] : trials) {
      method = static_cast<LearnMethod>(in.integer(1, static_cast<int>(LearnMethod::inferred)));
      accuracy.people = in.index(std::size_t{1} << 48U);
      accuracy.correct = in.index(accuracy.people + 1);
    }
    const double scale = in.real(0, 1);
    Predictor predictor = read_predictor(in, in.index(std::variant_size_v<Predictor>), features.size(), book);
    in.finish();
    return Generator{{std::move(features), book, std::move(trials), scale, std::move(predictor)}};
  }

 private:
  friend Generator detail::learned::make_generator(detail::learned::Learned learned);

  explicit Generator(detail::learned::Learned learned)
      : learned_{std::make_shared<const detail::learned::Learned>(std::move(learned))} {}

  static constexpr std::size_t most_suggestions = 1000;
  static constexpr detail::BinaryFormat format{"generator", "RCRS-GEN", 2};

  std::shared_ptr<const detail::learned::Learned> learned_;
};

inline Generator detail::learned::make_generator(Learned learned) { return Generator{std::move(learned)}; }

}  // namespace recourse
