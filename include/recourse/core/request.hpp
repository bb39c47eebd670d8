#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

namespace recourse {

struct Price {
  std::string action;
  double cost = 0;
};

/// Each side that is given replaces the one in the rules.
struct Bounds {
  std::string feature;
  std::optional<double> min;
  std::optional<double> max;
};

/// What holds for one call only: how long to search, and how this person differs from the rest.
struct Request {
  std::optional<std::chrono::duration<double>> time_limit;
  std::optional<std::uint64_t> node_limit;
  std::stop_token stop;
  std::size_t top = 1;  ///< How many different plans to look for.

  std::vector<std::string> withheld;  ///< Actions that they cannot take.
  std::vector<Price> prices;
  std::vector<std::string> frozen;  ///< Features that they will not change.
  std::vector<Bounds> bounds;
};

}  // namespace recourse
