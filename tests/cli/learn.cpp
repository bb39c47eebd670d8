#include <string>

#include "cli/run.hpp"
#include "support/catch.hpp"

namespace learn_command_tests {

using support::Run;

/// A checklist of six items, the 63 people who fail it, and a history of the plans that `explain` gives them.
class Advised : public support::Scratch {
 public:
  static constexpr const char* problem = " --model model.csv --actions actions.csv --rules rules.toml ";

  Advised() {
    write("model.csv", "feature,threshold\na,1\nb,1\nc,1\nd,1\ne,1\nf,1\n");
    write("rules.toml", "id = \"who\"\n[defaults]\ntype = \"binary\"\n");
    write("actions.csv",
          "name,cost,a,b,c,d,e,f\n\"Read, write\",3,1,1,,,,\nA|B course,4.1,,,1,1,,\n=sums,5.3,,,,,1,1\n"
          "Long course,7.7,1,,1,,1,\n");
    std::string people = "who,a,b,c,d,e,f\n";
    for (unsigned row = 0; row < 63; ++row) {
      people += "p" + std::to_string(row);
      for (unsigned bit = 0; bit < 6; ++bit) people += (row >> bit & 1U) != 0 ? ",1" : ",0";
      people += '\n';
    }
    write("people.csv", people);
    support::shell(folder(), std::string{"\"$RECOURSE\" explain --people people.csv --format csv"} + problem +
                                 "| cut -d, -f6- | paste -d, people.csv - >once.csv; "
                                 "{ cat once.csv; tail -n +2 once.csv; tail -n +2 once.csv; } >history.csv");
  }

  [[nodiscard]] Run run(const std::string& arguments) const { return support::recourse(folder(), arguments); }
  [[nodiscard]] Run learn(const std::string& more) const {
    return run("learn --history history.csv --rules rules.toml --out g " + more);
  }
  [[nodiscard]] Run suggest(const std::string& more) const {
    return run("suggest --generator g --people people.csv " + more);
  }
};

TEST_CASE("learn and suggest give back the plans of explain, for each kind") {
  const Advised files;
  const auto best =
      files.run(std::string{"explain --people people.csv --format jsonl"} + Advised::problem).lines();
  for (const std::string kind :
       {"id --method inferred", "named", "discrete --actions actions.csv --method network"}) {
    CAPTURE(kind);
    const Run learned = files.learn("--test once.csv --kind " + kind);
    REQUIRE(learned.status == 0);
    CHECK_THAT(learned.out, contains("validation accuracy: ") && contains("test accuracy: 1 "));
    CHECK_THAT(learned.err, contains("features: a, b, c, d, e, f"));
    const auto unchecked = files.suggest("--format jsonl").lines();
    const auto checked = files.suggest(std::string{"--format jsonl"} + Advised::problem).lines();
    REQUIRE(unchecked.size() == 63);
    REQUIRE(checked.size() == 63);
    for (std::size_t row = 0; row < 63; ++row) {
      REQUIRE(unchecked[row]["status"] == "unverified");
      REQUIRE(unchecked[row]["confidence"] > 0.2);
      REQUIRE(unchecked[row]["actions"].size() == (kind.starts_with("id") ? 0 : best[row]["actions"].size()));
      REQUIRE(checked[row]["status"] == "feasible");
      REQUIRE(checked[row]["source"] == "suggested");
      REQUIRE(checked[row]["plan"] == unchecked[row]["plan"]);
      REQUIRE(checked[row]["actions"] == best[row]["actions"]);
    }
  }
  CHECK_THAT(files.suggest("").out,
             contains("no model has checked") && contains("Confidence: ") && contains("Runner-up"));
  CHECK(
      files.suggest("--format csv").out.starts_with("row,id,status,cost,lower_bound,plan\n0,,unverified,,,"));
}

TEST_CASE("when the actions have changed since the history, every plan printed still passes check") {
  Advised files;
  REQUIRE(files.learn("--kind named").status == 0);
  files.write("actions.csv",
              "name,cost,a,b,c,d,e,f\n\"Read, write\",3,1,,,,,\nNew,4,,1,1,1,,\n=sums,5,,,,,1,1\n");
  const Run run = files.suggest(std::string{"--format jsonl --out plans.jsonl"} + Advised::problem);
  REQUIRE(run.status == 0);
  CHECK_THAT(files.read("plans.jsonl"), contains("\"repaired\"") && contains("fails: "));
  const Run checked = files.run(std::string{"check --people people.csv --plans plans.jsonl --format jsonl"} +
                                Advised::problem);
  REQUIRE(checked.lines().size() == 63);
  for (const auto& line : checked.lines()) REQUIRE(line["valid"] == true);
}

TEST_CASE("suggest answers the other rows past a bad one") {
  Advised files;
  REQUIRE(files.learn("--kind id").status == 0);
  files.write("people.csv", "f,e,d,c,b,a,extra\n1,1,1,1,1,0,x\n1,1,1,1,1,7,x\n1,,1,1,1,0,x\n");
  const Run run = files.suggest("--format jsonl --top 1");
  CHECK(run.status == 1);
  REQUIRE(run.lines().size() == 3);
  CHECK(run.lines()[0]["plan"] == "Read, write");
  CHECK(run.lines()[0]["runners_up"].empty());
  CHECK(run.lines()[1]["status"] == "invalid_input");
  CHECK(run.lines()[2]["status"] == "unverified");
}

TEST_CASE("learn and suggest say what is wrong, and leave the old generator alone") {
  Advised files;
  REQUIRE(files.learn("--kind id --seed 3").status == 0);
  const std::string saved = files.read("g");
  const auto fails = [](const Run& run, int status, const std::string& cause) {
    CHECK(run.status == status);
    CHECK_THAT(run.err, contains(cause));
  };
  fails(files.learn("--kind discrete"), 2, "give --actions");
  fails(files.learn("--kind ids"), 2, "--kind");
  fails(files.learn("--kind id --over 1000"), 1, "more than 1000 people");
  fails(files.learn("--kind id --method network --learning-rate 1e20"), 1, "diverged");
  fails(files.suggest("--format rows"), 2, "needs --model");
  files.write("history.csv", "who,a,plan\n");
  fails(files.learn("--kind id"), 1, "the history is empty");
  files.write("history.csv", "who,a,plan\nx,0,wait\ny,1,wait\n");
  fails(files.learn("--kind id"), 1, "the same plan");
  fails(files.learn("--kind named --actions actions.csv"), 1,
        "row 0 (line 2), column 'plan': there is no action 'wait'");
  CHECK(files.read("g") == saved);
  files.write("g", saved.substr(0, saved.size() / 2));
  fails(files.suggest(""), 1, "g: the generator file is cut off");
  fails(files.run("suggest --generator model.csv --people people.csv"), 1, "not a generator file");
  fails(files.run("suggest --generator absent --people people.csv"), 1, "cannot be opened");
}

TEST_CASE("with a model, a value that the history never held is left to the solver") {
  support::Sample sample;
  sample.write("history.csv",
               "income,housing,plan\n20000,rent,Move in with family\n30000,rent,Take on a weekend shift\n"
               "21000,rent,Move in with family\n31000,family,Take on a weekend shift\n");
  REQUIRE(sample.run("learn --history history.csv --kind named --method nearest --out g").status == 0);
  const Run run = sample.run(std::string{"suggest --generator g --format jsonl"} + support::Sample::files);
  CHECK(run.status == 0);
  CHECK(run.lines().at(1)["status"] == "approved");
  CHECK_THAT(run.out, !contains("invalid_input"));
}

}  // namespace learn_command_tests
