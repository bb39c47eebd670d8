#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <concepts>
#include <condition_variable>
#include <cstddef>
#include <map>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

#include "recourse/core/batch.hpp"
#include "recourse/io/people.hpp"

namespace recourse {
namespace detail {

/// Threads take runs of rows in turn and hand in a block for each; blocks leave in the order of their runs.
template <class Block>
class OrderedStream {
 public:
  explicit OrderedStream(io::People& people) : people_{people} {}

  /// A run grows while it takes under a millisecond, so cheap rows share the locks and slow ones appear at
  /// once.
  template <class Work, class Deliver>
  void run(const Work& work, const Deliver& deliver) {
    std::vector<io::Record> records(1);
    io::Cells cells;
    io::Person person;
    try {
      while (!stopped_) {
        const std::size_t turn = take(records);
        if (records.empty()) return;
        const auto start = std::chrono::steady_clock::now();
        Block block;
        for (io::Record& record : records) {
          std::swap(person.record, record);
          people_.read(person, cells);
          work(std::as_const(person), block);
        }
        const bool quick = std::chrono::steady_clock::now() - start < std::chrono::milliseconds{1};
        records.resize(std::clamp<std::size_t>(quick ? 2 * records.size() : records.size() / 2, 1, max_run));
        hand_in(turn, std::move(block), deliver);
      }
    } catch (...) {
      const std::scoped_lock lock{writing_};
      stopped_ = true;
      room_.notify_all();
      throw;
    }
  }

 private:
  static constexpr std::size_t max_run = 64;
  static constexpr std::size_t max_waiting = 256;  ///< Blocks held back behind one slow person.

  std::size_t take(std::vector<io::Record>& records) {
    const std::scoped_lock lock{reading_};
    std::size_t count = 0;
    while (count < records.size() && people_.file().next(records[count])) ++count;
    records.resize(count);
    return taken_++;
  }

  template <class Deliver>
  void hand_in(std::size_t turn, Block block, const Deliver& deliver) {
    std::unique_lock lock{writing_};
    waiting_.emplace(turn, std::move(block));
    while (!stopped_ && waiting_.contains(delivered_)) {
      deliver(std::as_const(waiting_.extract(delivered_).mapped()));
      ++delivered_;
    }
    room_.notify_all();
    room_.wait(lock, [&] { return stopped_ || waiting_.size() < max_waiting; });
  }

  io::People& people_;
  std::mutex reading_;
  std::mutex writing_;
  std::condition_variable room_;
  std::map<std::size_t, Block> waiting_;
  std::size_t taken_ = 0;
  std::size_t delivered_ = 0;
  std::atomic<bool> stopped_{false};
};

}  // namespace detail

namespace io {

/// Streams everyone through `work(person, block)` on `threads` threads (0 for one per processor), in bounded
/// memory. A block gathers the output of consecutive people, and `deliver(block)` gets the blocks in input
/// order, never on two threads at once. The first exception stops the work and is rethrown.
template <std::default_initializable Block, std::invocable<const Person&, Block&> Work,
          std::invocable<const Block&> Deliver>
void stream(People& people, std::size_t threads, const Work& work, const Deliver& deliver) {
  if (threads == 0) threads = std::max(1U, std::thread::hardware_concurrency());
  detail::OrderedStream<Block> ordered{people};
  detail::for_each_index(threads, {.threads = threads}, [&](std::size_t) { ordered.run(work, deliver); });
}

}  // namespace io
}  // namespace recourse
