// A classifier of your own that says only yes or no. The admission rule and the prices are made up.

#include <array>
#include <chrono>
#include <iostream>

#include "recourse/io/advice.hpp"
#include "recourse/method/exact.hpp"

namespace {

struct Admissions {
  static auto features() { return std::array{"grade", "interview", "portfolio"}; }

  static bool approves(recourse::Values x) { return x[0] * x[1] >= 20 || (x[0] >= 3 && x[2] >= 2); }
};
static_assert(recourse::Classifier<Admissions>);

}  // namespace

int main() {
  using namespace recourse;
  using namespace std::chrono_literals;

  const Catalog catalog{
      {.name = "Retake an exam", .cost = 120, .effects = {Effect::add("grade", 0.5)}, .max_times = 3},
      {.name = "Practise interviews", .cost = 80, .effects = {Effect::add("interview", 1)}, .max_times = 4},
      {.name = "Finish a project", .cost = 150, .effects = {Effect::add("portfolio", 1)}, .max_times = 2}};

  const Problem problem{Admissions{}, catalog};
  const Result result = Exact{problem}(std::array{2.5, 5.0, 1.0}, {.time_limit = 10s, .top = 2});
  std::cout << io::advice(problem.schema(), catalog, result, {.graded = false});

  return result.status == Status::optimal ? 0 : 1;
}
