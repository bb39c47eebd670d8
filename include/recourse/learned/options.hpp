#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string_view>
#include <vector>

#include "recourse/learned/history.hpp"

namespace recourse {

/// The numbers are part of the file format.
enum class LearnMethod {
  automatic = 0,  ///< Whichever of the others is most accurate on the validation people.
  network = 1,    ///< The cover network, or the dense one of Naggita et al. for the history's kind.
  nearest = 2,    ///< A vote among the nearest past people.
  inferred = 3,   ///< Works out what each plan serves and which is cheaper.
};

constexpr std::string_view to_string(LearnMethod method) {
  return std::array{"auto", "network", "nearest", "inferred"}.at(static_cast<std::size_t>(method));
}

/// What is left unset is sized from the history and from `work`. The cover network reads only `epochs`,
/// `batch_size`, `work` and `learning_rate`.
struct LearnNetworkOptions {
  std::vector<std::size_t> hidden = {};  ///< Giving widths asks for the dense network alone.
  std::optional<int> epochs = {};
  std::optional<std::size_t> batch_size = {};
  std::optional<double> dropout = {};
  double work = 3e12;  ///< Floating-point operations for each network tried, at most, unless `epochs` is set.
  double learning_rate = 0.015;
  bool anneal = true;  ///< Lowers the learning rate to 0 over the epochs.
  bool batch_norm = true;
  /// With numeric features, adds inputs that say where a person lies along the direction that best sorts the
  /// plans.
  bool line_inputs = true;
  double l2 = 1e-4;
  int patience = 0;  ///< Epochs with no better validation accuracy before it stops; 0 never does.
  /// The next three weigh the terms of the loss, for `named` and `discrete`. This one is of each output on
  /// its own: p_w of Eq. 12. `cross_entropy_weight_for` has its defaults.
  std::optional<double> cross_entropy_weight = {};
  double absolute_weight = 0.005;  ///< Of the outputs' absolute errors, for `named` only: alpha of Eq. 12.
  double plan_weight = 1;          ///< Of the cross-entropy over whole plans, which the paper does not have.
  bool cover = true;               ///< Whether the cover network is tried, before the dense one.

  [[nodiscard]] double cross_entropy_weight_for(PlanKind kind) const {
    return cross_entropy_weight.value_or(kind == PlanKind::named ? 0.1 : 0.02);
  }

  /// The sizes that Naggita et al. give in section 4.2 and appendix C.2. They take hours on a few cores.
  static LearnNetworkOptions paper(PlanKind kind) {
    LearnNetworkOptions options{.dropout = 0.4,
                                .learning_rate = 1e-3,
                                .anneal = false,
                                .line_inputs = false,
                                .l2 = 1e-5,
                                .plan_weight = 0};
    const auto size = [&](std::vector<std::size_t> widths, int passes, std::size_t batch, int wait) {
      options.hidden = std::move(widths);
      options.epochs = passes;
      options.batch_size = batch;
      options.patience = wait;
    };
    if (kind == PlanKind::id) {
      size({2000, 2000}, 3000, 2000, 360);
    } else if (kind == PlanKind::named) {
      size({2000, 2000, 2000}, 5000, 6000, 300);
      options.cross_entropy_weight = options.absolute_weight = 0.07;
    } else {
      size({1024, 512, 256, 256, 512, 1024}, 500, 128, 0);  // the paper gives the depth but no widths
      options.learning_rate = 5e-4;
      options.cross_entropy_weight = 1;
      options.batch_norm = false;
    }
    return options;
  }
};

/// Worse-off copies of people, who keep their plan (Algorithm 1 of Naggita et al.).
struct Augmentation {
  std::size_t copies = 0;         ///< Of every person: the paper's AG1.
  std::size_t min_frequency = 0;  ///< Further copies until each plan has this many people: its AG2, with 20.
};

struct LearnOptions {
  LearnMethod method = LearnMethod::automatic;
  std::uint64_t seed = 0;
  /// The share of people held out to choose by. Unset, it is 0.2 of a small history and 0.1 of a large one.
  std::optional<double> validation_share = {};
  /// For `network` and `nearest`, after the validation people are set aside.
  Augmentation augmentation = {};
  LearnNetworkOptions network = {};
  std::size_t neighbours = 5;
  int threads = 1;  ///< For a network; 0 is one per processor. It changes no result.
  std::function<void(std::string_view)> progress = {};  ///< Told of each stage and epoch, in words.
  std::stop_token stop = {};                            ///< On a request, `learn` soon throws `Error`.
};

namespace detail::learned {

inline void require_running(const std::stop_token& stop) {
  if (stop.stop_requested()) fail("learning was cancelled");
}

}  // namespace detail::learned
}  // namespace recourse
