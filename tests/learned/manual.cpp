// The code of docs/learning.md, on a made-up history.

#include <array>
#include <string>
#include <vector>

#include "io/scratch.hpp"
#include "recourse/io/history.hpp"
#include "recourse/training.hpp"
#include "support/catch.hpp"

namespace manual_tests {

using namespace recourse;

TEST_CASE("the manual's code for learning runs") {
  support::Scratch folder;
  std::string rows = "fit,rested,plan\n";
  for (int i = 0; i < 20; ++i) rows += "0,1,run\n1,0,sleep\n0,0,run|sleep\n";
  folder.write("history.csv", rows);
  const std::string path = folder.folder() / "history.csv";
  const Problem problem{ThresholdModel{{"fit", "rested"}, {1, 1}},
                        {{"run", 2, {Effect::grant("fit")}}, {"sleep", 1, {Effect::grant("rested")}}},
                        {.defaults = {.type = Type::binary}}};
  const std::array person{0.0, 1.0};

  const History history = io::read_history(path, PlanKind::named).history;
  const auto [training, test] = split_history(history, 0.2);
  const Generator generator = learn(training);
  const double accuracy = evaluate(generator, test).overall.share();

  const std::vector<Suggestion> suggestions = generator.suggest(person, 3);
  const CheckedSuggestion checked = Verifier{problem}(person, suggestions);

  CHECK(accuracy == 1);
  CHECK(checked.result.plan.value_or(Plan{}).cost == 2);
}

}  // namespace manual_tests
