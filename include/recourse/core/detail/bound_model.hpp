#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "recourse/core/detail/links.hpp"
#include "recourse/core/detail/scorer.hpp"

namespace recourse::detail {

/// One of the models that must approve, with its own way of reading a person.
struct BoundModel {
  const Scorer* scorer = nullptr;
  std::vector<Input> inputs;
  std::vector<double> rounding;  ///< Of trees, by output.
  /// Of trees, by input, ascending: values on the same side of every cut reach the same leaves.
  std::vector<std::vector<double>> cuts;
  std::vector<char> coded;  ///< Of trees, by input: some split reads it as a category.

  [[nodiscard]] bool transparent() const { return scorer->linear || scorer->thresholds || scorer->trees; }
};

inline void sort_distinct(std::vector<double>& values) {
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
}

inline void survey_trees(const TreeForm& form, BoundModel& model) {
  for (std::size_t output = 0; output < form.base.size(); ++output)
    model.rounding.push_back(form.rounding(output));
  model.cuts.resize(model.inputs.size());
  model.coded.resize(model.inputs.size());
  for (const Tree& tree : form.trees) {
    for (const TreeNode& node : tree.nodes) {
      if (node.is_leaf()) continue;
      if (node.feature >= model.inputs.size())
        fail("the tree form splits a feature that the model does not have");
      std::vector<double>& cuts = model.cuts[node.feature];
      if (node.categories.empty() && std::isfinite(node.threshold)) cuts.push_back(node.threshold);
      for (const double code : node.categories) {
        cuts.insert(cuts.end(), {std::nextafter(code, -infinity), std::nextafter(code + 1, -infinity)});
        model.coded[node.feature] = 1;
      }
    }
  }
  std::ranges::for_each(model.cuts, sort_distinct);
}

/// The scorer itself or, if it stands for several models, each of them. `inputs` are the scorer's.
inline std::vector<BoundModel> bind_models(const Scorer& scorer, const std::vector<Input>& inputs) {
  std::vector<BoundModel> models;
  if (scorer.parts.empty()) models.push_back({&scorer, inputs});
  for (const Scorer& part : scorer.parts) {
    BoundModel& model = models.emplace_back(BoundModel{&part});
    for (std::size_t i = 0; i < part.sources.size(); ++i) {
      Input& input = model.inputs.emplace_back(inputs[part.sources[i].place]);
      for (double& code : input.table) code = part.sources[i].read(code);
      if (part.linear && !part.linear->fills.empty()) input.fill = part.linear->fills[i];
    }
  }
  for (BoundModel& model : models) {
    if (model.scorer->trees) survey_trees(*model.scorer->trees, model);
  }
  return models;
}

/// Why a feature cannot have a tolerance, or null.
inline const char* against_tolerance(const Schema& schema, const Links& links,
                                     const std::vector<BoundModel>& models, std::size_t f) {
  if (schema[f].has_levels() || schema[f].type == Type::binary) return "it is not a real or an integer";
  for (const Link& link : links.all()) {
    if (link.source == f || (link.kind == Link::Kind::ratio && link.divisor == f))
      return "other features follow it";
  }
  bool read = false;
  for (const BoundModel& model : models) {
    for (std::size_t i = 0; i < model.inputs.size(); ++i) {
      if (model.inputs[i].feature != f) continue;
      if (!model.coded.empty() && model.coded[i] != 0) return "the model reads it as a category";
      read = true;
    }
  }
  return read ? nullptr : "the model does not read it";
}

}  // namespace recourse::detail
