#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <sstream>
#include <utility>
#include <vector>

#include "recourse/learned/detail/network_inputs.hpp"
#include "recourse/learned/detail/network_size.hpp"
#include "recourse/learned/detail/plan_loss.hpp"
#include "recourse/nn/network.hpp"

namespace recourse::detail::learned {

/// The three generators of Naggita et al.: a softmax over plans (hl-id, Eq. 6), a sigmoid per part
/// (hl-continuous, Eq. 5 and 12), and an encoder-decoder that emits action vectors (hl-discrete).
///
/// Outputs are not rounded one by one, which often spells a plan that nobody would be given. The plans of the
/// history are ranked by their likelihood under the outputs, and the rounded plan joins them at the odds that
/// a new person needs a new plan.
class DenseNetwork {
 public:
  /// Keeps the epoch that is most accurate on `validation`, or with none the one of least training loss.
  DenseNetwork(const TrainingSet& sample, const History& validation, const LearnOptions& options)
      : inputs_{sample, options.network},
        codes_{sample},
        novelty_{sample.share_of_new_plans()},
        network_{size(sample, options).architecture, options.seed} {
    biases_.setZero(1, signed_size(sample.plans()));
    train(sample, validation, options);
    require_running(options.stop);
  }

  /// The operations that training on this sample would take.
  static double work(const TrainingSet& sample, const LearnOptions& options) {
    return size_network(sample, NetworkInputs::count(sample, options.network), PlanCodes{sample}.outputs(),
                        options)
        .work;
  }

  [[nodiscard]] std::vector<std::vector<Prediction>> rank(std::span<const std::vector<double>> people,
                                                          const Codebook& book, std::size_t top) const {
    std::vector<std::vector<Prediction>> predictions;
    while (!people.empty()) {
      const auto batch = people.first(std::min<std::size_t>(people.size(), 240));
      people = people.subspan(batch.size());
      const nn::Matrix inputs = inputs_.encode(batch);
      nn::Tape tape{1};
      const nn::Var logits = network_.logits(tape.constant(inputs));
      for (nn::Index row = 0; row < logits.rows(); ++row)
        predictions.push_back(read(row_of(logits.value(), row), book, top));
    }
    return predictions;
  }

  void save(BinaryWriter& out) const {
    std::ostringstream bytes;
    network_.save(bytes);
    out.put(inputs_, codes_, novelty_, bytes.str());
    out.put_each(entries_of(biases_));
  }

  DenseNetwork(BinaryReader& in, std::size_t features, const Codebook& book)
      : inputs_{in, features},
        codes_{in, book},
        novelty_{in.real(1e-30, 1)},
        network_{read_network(in)},
        biases_(1, signed_size(book.plans.size())) {
    in.floats(entries_of(biases_));
    in.require((biases_.array().abs() < 1e30F).all(), "a bias is out of range");
    const nn::Architecture& shape = network_.architecture();
    in.require(shape.inputs == signed_size(inputs_.size()) && shape.outputs == signed_size(codes_.outputs()),
               "its network does not match its features and plans");
  }

 private:
  static nn::Network read_network(BinaryReader& in) {
    std::istringstream bytes{in.string()};
    return nn::Network::load(bytes);
  }

  [[nodiscard]] NetworkSize size(const TrainingSet& sample, const LearnOptions& options) const {
    NetworkSize sized = size_network(sample, inputs_.size(), codes_.outputs(), options);
    if (std::isinf(sized.work)) {
      fail("a network for ", sample.size(), " people and ", codes_.outputs(),
           " outputs is past the limit of memory or work; keep the frequent plans, or use another method");
    }
    return sized;
  }

  void train(const TrainingSet& sample, const History& validation, const LearnOptions& options) {
    const NetworkSize sized = size(sample, options);
    nn::TrainingOptions training = sized.training;
    training.observer = [&](const nn::Progress& at) {
      if (options.progress) options.progress(text("network: epoch ", at.epoch, " of ", training.epochs));
    };
    PlanLoss loss{sample, codes_, sized.weights};
    const nn::Matrix inputs = inputs_.encode(sample.history.people);
    nn::Objective objective{network_.parameters(), inputs.rows()};
    objective.parameters.push_back({&biases_, nn::Parameter::Role::offset});
    objective.loss = [&](nn::Tape& tape, std::span<const nn::Index> rows, std::uint64_t seed) {
      return loss(network_.training_logits(tape.gather(inputs, rows), seed), rows, biases_);
    };
    // An annealed run is not at its best before its last fifth, so scoring waits until then. Of equals, the
    // later epoch is kept, unless that would defeat the patience.
    const bool waits = options.network.anneal && training.patience == 0;
    const std::vector<std::string> wanted = canonical_plans(validation);
    int epoch = 0;
    if (!wanted.empty()) {
      objective.validation = [&](nn::Tape&) {
        if (++epoch < (waits ? training.epochs * 0.8 : 0)) return 2.0;
        return error(validation, wanted, sample.book) - (waits ? 1e-12 * epoch : 0);
      };
    }
    nn::minimize(objective, training);
  }

  [[nodiscard]] double error(const History& validation, const std::vector<std::string>& wanted,
                             const Codebook& book) const {
    const auto predictions = rank(validation.people, book, 1);
    std::size_t wrong = 0;
    for (std::size_t row = 0; row < wanted.size(); ++row) {
      wrong += book.spell(predictions[row][0].parts) == wanted[row] ? 0U : 1U;
    }
    return real(wrong) / real(wanted.size());
  }

  [[nodiscard]] std::vector<Prediction> read(std::span<const float> logits, const Codebook& book,
                                             std::size_t top) const {
    if (!std::ranges::all_of(logits, [](float logit) { return std::abs(logit) < 1e30F; })) {
      fail("the network's output is not finite: training diverged, or a value is far out of range");
    }
    const std::vector<float> part_scores = codes_.part_scores(logits);
    std::vector<std::pair<float, const Parts*>> scored;
    scored.reserve(book.plans.size() + 1);
    for (const float* bias = biases_.data(); const Parts& plan : book.plans) {
      scored.emplace_back(codes_.score(plan, part_scores) + *bias++, &plan);
    }
    const Parts rounded = book.kind == PlanKind::id ? Parts{} : codes_.decode(part_scores);
    if (!rounded.empty() && std::ranges::find(book.plans, rounded) == book.plans.end() &&
        !repeats_a_name(rounded, book)) {
      scored.emplace_back(
          codes_.score(rounded, part_scores) + biases_.minCoeff() + static_cast<float>(std::log(novelty_)),
          &rounded);
    }
    const float best = std::ranges::max(scored, {}, &std::pair<float, const Parts*>::first).first;
    double total = 0;
    for (const auto& entry : scored) total += entry.first > best - 20 ? std::exp(entry.first - best) : 0;
    const auto last = scored.begin() + signed_size(std::min(top, scored.size()));
    std::partial_sort(scored.begin(), last, scored.end(), [](const auto& a, const auto& b) {
      return a.first != b.first ? a.first > b.first : *a.second < *b.second;
    });
    std::vector<Prediction> predictions;
    for (auto at = scored.begin(); at != last; ++at)
      predictions.push_back({*at->second, std::exp(at->first - best) / total});
    return predictions;
  }

  NetworkInputs inputs_;
  PlanCodes codes_;
  double novelty_;
  nn::Network network_;
  nn::Matrix biases_;  ///< Added to the score of each plan of the history.
};

}  // namespace recourse::detail::learned
