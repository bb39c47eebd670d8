#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <thread>

namespace recourse::detail {

/// Lends scratch objects to threads, so that a shared const object reuses memory with no lock and no global
/// state.
template <class Item>
class Pool {
 public:
  /// An item that goes back to the pool at the end of the scope.
  class Loan {
   public:
    Loan(Pool& pool, std::size_t home, std::unique_ptr<Item> item)
        : pool_{pool}, home_{home}, item_{std::move(item)} {}
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    ~Loan() {
      for (std::size_t k = 0; k < probes && item_; ++k) {
        item_.reset(pool_.slot(home_ + k).exchange(item_.release(), std::memory_order_acq_rel));
      }
    }

    Item* operator->() const { return item_.get(); }
    Item& operator*() const { return *item_; }

   private:
    Pool& pool_;
    std::size_t home_;
    std::unique_ptr<Item> item_;
  };

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  ~Pool() {
    for (Slot& each : slots_) delete each.item.load();
  }

  /// Makes a new item from `arguments` if none is free.
  template <class... Arguments>
    requires std::constructible_from<Item, const Arguments&...>
  Loan borrow(const Arguments&... arguments) {
    thread_local const std::size_t home = std::hash<std::thread::id>{}(std::this_thread::get_id());
    std::unique_ptr<Item> item;
    for (std::size_t k = 0; k < slots_.size() && !item; ++k) {
      if (slot(home + k).load(std::memory_order_relaxed) == nullptr) continue;
      item.reset(slot(home + k).exchange(nullptr, std::memory_order_acq_rel));
    }
    return {*this, home, item ? std::move(item) : std::make_unique<Item>(arguments...)};
  }

 private:
  static constexpr std::size_t probes = 16;

  struct alignas(64) Slot {  // A cache line each, so that threads do not slow one another.
    std::atomic<Item*> item{nullptr};
  };

  std::atomic<Item*>& slot(std::size_t index) { return slots_[index % slots_.size()].item; }

  std::array<Slot, 128> slots_;
};

}  // namespace recourse::detail
