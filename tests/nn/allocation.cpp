// Eigen calls malloc directly, so counting operator new would not be enough. glibc lets a program put its own
// malloc in front; the sanitizers need that place for themselves.

#include <atomic>
#include <cstdlib>

#include "samples.hpp"

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define RECOURSE_SANITIZED
#elif defined(__has_feature)
#if __has_feature(address_sanitizer) || __has_feature(thread_sanitizer)
#define RECOURSE_SANITIZED
#endif
#endif

#if defined(__GLIBC__) && !defined(RECOURSE_SANITIZED)

namespace nn_allocation {

std::atomic<long> allocations{0};

extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
  ++allocations;
  return __libc_malloc(size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  ++allocations;
  return __libc_memalign(alignment, size);
}
}

using namespace nn_samples;

TEST_CASE("after the first epoch, training and validation allocate nothing") {
  const int threads = GENERATE(1, 2);
  const Output output = GENERATE(Output::softmax, Output::sigmoid);
  Network network{{.inputs = 3,
                   .hidden = {300, 120},
                   .outputs = output == Output::softmax ? 4 : 2,
                   .output = output,
                   .dropout = 0.2F,
                   .batch_norm = true}};
  std::vector<long> counts(5, allocations);
  const auto observer = [&](const Progress& progress) { counts.data()[progress.epoch] = allocations; };
  train(network, quadrants(501, 1),
        {.epochs = 4, .schedule = warm_cosine, .threads = threads, .observer = observer});
  CHECK(counts[1] > counts[0]);
  CHECK(counts[4] == counts[1]);
}

}  // namespace nn_allocation

#endif
