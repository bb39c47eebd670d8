#include <numeric>
#include <vector>

#include "recourse/core/batch.hpp"
#include "recourse/core/error.hpp"
#include "support/catch.hpp"

namespace batch_tests {

TEST_CASE("a batch keeps its order on any number of threads, and reports rising progress") {
  const std::size_t count = GENERATE(0U, 1U, 5000U);
  const std::size_t threads = GENERATE(1U, 2U, 7U);
  std::vector<int> people(count);
  std::iota(people.begin(), people.end(), 0);
  std::vector<std::size_t> seen{0};
  const auto note = [&](std::size_t done) { seen.push_back(done); };
  CHECK(recourse::batch(people, [](int person) { return person; }, {threads, note}) == people);
  CHECK(std::ranges::is_sorted(seen));
  CHECK(seen.back() == count);
}

TEST_CASE("an exception on any thread reaches the caller") {
  std::vector<int> people(1000);
  people[777] = 1;
  const auto answer = [](int person) { return person == 0 ? 0 : throw recourse::Error{"odd one"}; };
  CHECK_THROWS_WITH(recourse::batch(people, answer, {.threads = 3}), "odd one");
}

}  // namespace batch_tests
