#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <stop_token>
#include <string_view>
#include <utility>

namespace recourse::detail {

using Seconds = std::chrono::duration<double>;

/// What one search may spend. Every loop of every solver draws on it, and stops with its best so far once
/// `spend` says no. A refusal is final.
class Budget {
 public:
  enum class Stop { none, time, nodes, cancelled, memory };

  Budget() = default;
  Budget(std::optional<Seconds> time, std::optional<std::uint64_t> nodes, std::stop_token token = {})
      : limit_{nodes.value_or(unlimited)}, token_{std::move(token)} {
    if (!time) return;
    deadline_ = now() + *time;
    grace_ = std::max(*time / 20, Seconds{1e-3});
  }

  /// Pays for search nodes. Reads the clock only under a time limit.
  bool spend(std::uint64_t nodes = 1) {
    if (stop_ != Stop::none) return false;
    spent_ += nodes;
    if (spent_ > limit_) {
      stop_ = Stop::nodes;
    } else if (token_.stop_requested()) {
      stop_ = Stop::cancelled;
    } else if (deadline_ && now() >= *deadline_) {
      stop_ = Stop::time;
    }
    return stop_ == Stop::none;
  }

  /// Tests the clock and cancellation during work that is not a node.
  bool alive() { return spend(0); }

  /// Whether even the last touches to a plan must end, having run a twentieth or 1 ms past the time limit.
  [[nodiscard]] bool overdue() const { return deadline_ && now() >= *deadline_ + grace_; }

  /// Ends the search for a reason that the solver found out itself.
  void halt(Stop reason) {
    if (stop_ == Stop::none) stop_ = reason;
  }

  /// A budget for a first attempt, with at most these nodes. Pay for it afterwards with `spend`.
  [[nodiscard]] Budget part(std::uint64_t nodes) const {
    return {time_left(), std::min(nodes, nodes_left().value_or(nodes)), token_};
  }

  /// A copy with only this share of the time that is left.
  [[nodiscard]] Budget sooner(double share) const {
    Budget copy = *this;
    if (const std::optional<Seconds> left = time_left()) copy.deadline_ = now() + share * *left;
    return copy;
  }

  [[nodiscard]] const std::stop_token& token() const { return token_; }
  [[nodiscard]] bool stopped() const { return stop_ != Stop::none; }
  [[nodiscard]] Stop stop() const { return stop_; }
  [[nodiscard]] std::uint64_t spent() const { return spent_; }

  [[nodiscard]] std::optional<std::uint64_t> nodes_left() const {
    if (limit_ == unlimited) return std::nullopt;
    return limit_ - std::min(limit_, spent_);
  }

  [[nodiscard]] std::optional<Seconds> time_left() const {
    if (!deadline_) return std::nullopt;
    return std::max(Seconds{0}, *deadline_ - now());
  }

  [[nodiscard]] std::string_view reason() const {
    switch (stop_) {
      case Stop::time:
        return "the time limit ended the search";
      case Stop::nodes:
        return "the node limit ended the search";
      case Stop::cancelled:
        return "the search was cancelled";
      case Stop::memory:
        return "the memory limit ended the search";
      case Stop::none:
        break;
    }
    return {};
  }

 private:
  static constexpr std::uint64_t unlimited = std::numeric_limits<std::uint64_t>::max();
  static Seconds now() { return std::chrono::steady_clock::now().time_since_epoch(); }

  std::uint64_t spent_ = 0;
  std::uint64_t limit_ = unlimited;
  std::optional<Seconds> deadline_;
  Seconds grace_{0};
  std::stop_token token_;
  Stop stop_ = Stop::none;
};

}  // namespace recourse::detail
