#pragma once

// The default settings on other tables: categories, few rows, and missing values.

#include <algorithm>
#include <cstdio>
#include <span>
#include <string>
#include <vector>

#include "report.hpp"

namespace study {

/// A classifier of one's own: a network that reads 0 for a missing value.
struct Imputing {
  NetworkModel network;

  [[nodiscard]] const std::vector<std::string>& features() const { return network.features(); }
  [[nodiscard]] std::vector<double> probabilities(Values x) const { return network.probabilities(filled(x)); }
  void gradient(Values x, std::size_t target, std::span<double> out) const {
    network.gradient(filled(x), target, out);
  }

  static std::vector<double> filled(Values x) {
    std::vector<double> copy(x.begin(), x.end());
    std::ranges::replace_if(copy, is_missing, 0.0);
    return copy;
  }
};

/// The same with no hidden layer, which the exact method can read.
struct ImputingLinear : Imputing {
  [[nodiscard]] LinearForm linear_form() const {
    LinearForm form = as_linear(network).linear_form();
    form.fills.assign(form.weights.size(), 0);
    return form;
  }
};

inline void compare_on(const char* name, const Task& task, std::size_t training_rows,
                       const Settings& settings) {
  const Rows training = Rows{task.people}.first(training_rows);
  const Rows held_out = Rows{task.people}.subspan(training_rows);
  const nn::Examples examples = task.examples(0, training_rows);
  const Problem linear{ImputingLinear{{{task.inputs, fit_classifier(examples, {}, 1e-4)}}}, task.rules};
  const Problem deep{Imputing{{task.inputs, fit_classifier(examples, {32, 32}, 1e-4)}}, task.rules};

  std::printf("\n%s\n", name);
  const ManifoldTable table = manifold_table(linear, training);
  AutoencoderOptions options;
  options.training.seed = settings.seed;
  const Autoencoder vae =
      timed("VAE", [&] { return Autoencoder::train_vae(table.columns, table.rows, options); });
  Report report{linear, those(linear, held_out, false, 200), held_out, vae};
  report.add("Logistic, exact", exact_answer(linear));
  report.add("Logistic, published", Revise{linear, vae, {.published = true}});
  report.add("Logistic, default", Revise{linear, vae});
  report.add("Logistic, no floor", Revise{linear, vae, {.floor = false}});
  Report second{deep, those(deep, held_out, false, 200), held_out, vae};
  second.add("MLP, realism 0", Revise{deep, vae, {.realism = 0}});
  second.add("MLP, default", Revise{deep, vae});
}

inline int census(std::span<const std::string> arguments) {
  const Settings settings = read_settings(arguments);
  const auto german = data_file("data/german/german_coded.csv");
  const auto adult = data_file("models/adult/rows.csv");
  if (!german || !adult) return skipped;
  compare_on("German credit",
             {Sheet{*german, "good_credit"},
              "good_credit",
              {"checking_status", "duration", "credit_amount", "savings", "installment_rate", "other_debtors",
               "other_plans", "existing_credits"}},
             700, settings);
  compare_on("Adult",
             {Sheet{*adult, "age"},
              "income_over_50k",
              {"workclass", "education", "occupation", "capital_gain", "capital_loss", "hours_per_week"}},
             10'000, settings);
  return 0;
}

}  // namespace study
