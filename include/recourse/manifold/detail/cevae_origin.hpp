#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>

#include "recourse/manifold/cevae_options.hpp"
#include "recourse/manifold/effect.hpp"
#include "recourse/nn/detail/binary.hpp"

namespace recourse::detail {

/// The same for the same people in any order. It is a sum of hashes, from which no row can be read.
inline std::uint64_t fingerprint_of(const Observations& data) {
  std::uint64_t sum = 0;
  std::string bytes;
  const auto add = [&](float value) {  // Adding 0 makes -0 into 0.
    append_little_endian(bytes, std::isnan(value) ? 1 : std::bit_cast<std::uint32_t>(value + 0.0F), 4);
  };
  for (std::size_t i = 0; i < data.outcomes.size(); ++i) {
    bytes.clear();
    for (const float value : row_of(data.rows, static_cast<nn::Index>(i))) add(value);
    add(static_cast<float>(data.treatments[i]));
    add(static_cast<float>(data.outcomes[i]));
    sum += fnv1a(bytes);
  }
  return sum;
}

/// What a CEVAE knows of the table that it learned from. Format version 1 has none of it.
struct CevaeOrigin {
  CausalColumn treatment = {"treatment"};
  CausalColumn outcome = {"outcome"};
  std::uint64_t fingerprint = 0;
  std::optional<EffectEstimate> estimate = {};

  void save(BinaryWriter& out) const {
    out.put(treatment.name, treatment.labels, outcome.name, outcome.labels, fingerprint,
            estimate.has_value());
    if (!estimate) return;
    out.put(estimate->effect, estimate->standard_error, estimate->modelled, estimate->naive, estimate->people,
            estimate->treated, estimate->extreme, estimate->basis);
  }

  void load(BinaryReader& in, bool binary_outcome) {
    if (!binary_outcome) outcome.labels.clear();
    if (in.remaining() == 0) return;
    for (CausalColumn* column : {&treatment, &outcome}) {
      column->name = in.string();
      in.require(in.count() == column->labels.size(), "its labels do not fit its columns");
      for (std::string& label : column->labels) label = in.string();
    }
    fingerprint = in.integer<std::uint64_t>(0, std::numeric_limits<std::uint64_t>::max());
    if (!in.flag()) return;
    EffectEstimate& read = estimate.emplace();
    for (double* number : {&read.effect, &read.standard_error, &read.modelled, &read.naive})
      *number = in.real();
    read.people = in.integer<std::size_t>(1, std::numeric_limits<std::size_t>::max());
    read.treated = in.index(read.people);
    read.extreme = in.integer<std::size_t>(0, read.people);
    read.basis = in.enumerator(EffectBasis::in_sample);
  }
};

}  // namespace recourse::detail
