#pragma once

// Each figure of the paper, and the experiment that it stands for.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "recourse/learned/options.hpp"

namespace tables {

using namespace recourse;

struct Cell {
  std::string world;
  PlanKind kind = PlanKind::id;
  std::size_t over = 0;  ///< Keeps the plans of more than this many people.
  std::string paper;     ///< What the paper reports.
  Augmentation augmentation;
  double noise = 0;  ///< The share of the training plans replaced at random.
  std::vector<LearnMethod> methods{LearnMethod::network, LearnMethod::automatic};
  std::optional<int> epochs;
  std::size_t people = 0;  ///< If above 0, it learns from only so many.

  [[nodiscard]] std::string name() const {
    std::string out = world + (kind == PlanKind::id      ? " id"
                               : kind == PlanKind::named ? " named"
                                                         : " discrete");
    out += over == 0 ? " all" : detail::text(" >", over);
    if (augmentation.copies > 0) out += augmentation.min_frequency > 0 ? " AG2" : " AG1";
    if (epochs) out += detail::text(' ', *epochs, " epochs");
    if (people > 0) out += detail::text(' ', people, " people");
    return noise > 0 ? out + " noisy" : out;
  }
};

inline std::map<std::string, std::vector<Cell>> all_tables() {
  using enum PlanKind;
  using enum LearnMethod;
  constexpr Augmentation ag1{.copies = 1};
  constexpr Augmentation ag2{.copies = 1, .min_frequency = 20};
  std::map<std::string, std::vector<Cell>> tables;
  const auto frequencies = [&](const char* table, const char* world, PlanKind kind,
                               std::vector<std::string> paper) {
    tables[table].insert(
        tables[table].end(),
        {{world, kind, 0, paper[0]}, {world, kind, 10, paper[1]}, {world, kind, 40, paper[2]}});
  };
  tables["1"] = {{"WHR", named, 40, "0.92"}, {"WHR", id, 40, "0.97"}, {"BRFSS", id, 40, "0.99"}};
  frequencies("1", "BRFSS", discrete, {"0.70", "0.86", "0.98"});
  tables["1"].push_back({"BMI", id, 40, "0.94"});
  frequencies("1", "BMI", named, {"0.90", "0.91", "0.92"});
  tables["2"] = {{"20", named, 0, "71125: 23687 44858 2576"},
                 {"50", named, 0, "98966: 1262 96770 934"},
                 {"100", named, 0, "99728: 0 45515 54213"},
                 {"manual", named, 0, "73484: 13480 56653 3351"},
                 {"probabilistic", named, 0, "70226: 44661 20258 5307"},
                 {"First10", named, 0, "74524: 61794 12046 39"},
                 {"First5", named, 0, "74594: 60656 6005 0"},
                 {"Last10", named, 0, "74401: 53822 19952 1"},
                 {"Last5", named, 0, "74565: 66068 644 0"},
                 {"Mid5", named, 0, "74594: 63530 3010 0"}};
  for (Cell& cell : tables["2"]) cell.methods.clear();
  tables["3"] = {{"manual", discrete, 0, "0.881 0.871 0.875 0.847 0.886"},
                 {"probabilistic", discrete, 0, "0.880 0.771 0.802 0.873 0.931"},
                 {"mixture", discrete, 0, "0.997 1 0.995 1 1"}};
  frequencies("4", "20", id, {"0.969", "0.984", "0.993"});
  frequencies("4", "50", id, {"0.744", "0.838", "0.915"});
  frequencies("4", "100", id, {"0.354", "0.630", "0.856"});
  frequencies("5", "20", named, {"0.854", "0.886", "0.940"});
  frequencies("5", "20", discrete, {"0.839", "0.892", "0.937"});
  const auto augmented = [&](const char* world, std::vector<std::string> paper) {
    for (std::size_t i = 0; const Augmentation& more : {Augmentation{}, ag1, ag2})
      tables["6"].push_back({world, id, 0, paper[i++], more, 0, {network}, 12});
  };
  augmented("20", {"0.969", "0.965", "0.982"});
  augmented("50", {"0.744", "0.760", "0.845"});
  augmented("100", {"0.354", "0.505", "0.790"});
  for (const std::size_t people : {1000U, 3000U, 10'000U, 30'000U})
    tables["curves"].push_back({.world = "50", .paper = "none", .people = people});
  tables["hamming"] = {{"20", id, 40, "0.993 by its network", {}, 0, {nearest, network, automatic}}};
  for (const char* world : {"20", "50", "100"}) tables["noise"].push_back({world, id, 0, "none", {}, 0.1});
  tables["tiny"] = {{"tiny", id, 0, "none", {}, 0, {nearest, network, automatic}}};
  return tables;
}

}  // namespace tables
