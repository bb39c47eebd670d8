#include <cmath>

#include "cli/run.hpp"
#include "recourse/core/detail/random.hpp"
#include "support/catch.hpp"

namespace revise_test {

using support::Run;

/// Made-up people whose savings are about twice their income, with a manifold trained on every column.
class Savers : public support::Scratch {
 public:
  explicit Savers(const std::string& flags = "--epochs 100") {
    recourse::detail::Random random{1};
    std::string people = "name,income,savings,home,age,town,repaid\n";
    for (int i = 0; i < 600; ++i) {
      const long income = std::lround(3000 + 600 * random.normal());
      people += "p" + std::to_string(i) + ',' + std::to_string(income) + ',' +
                std::to_string(2 * income + random.integer(-200, 200)) +
                (income > 3300 ? ",own," : ",rent,") + (i % 9 == 0 ? "" : "40") +
                (i % 2 == 0 ? ",north,1\n" : ",south,0\n");
    }
    write("train.csv", people);
    write("people.csv", "name,income,savings,home\nA,2500,5000,rent\nB,4000,8000,own\n");
    write("model.csv", "feature,coefficient\nincome,0.0008\nsavings,0.001\nhome=own,0.3\nintercept,-9\n");
    write("rules.toml",
          "id = 'name'\n[features.income]\nstep = 10\nunit_cost = 0.001\n[features.savings]\nstep = "
          "10\nunit_cost = 0.001\n"
          "[features.home]\nvalues = ['rent', 'own', 'boat']\nunit_cost = 1\n");
    trained = run("manifold --people train.csv --rules rules.toml --out m " + flags);
  }

  [[nodiscard]] Run run(const std::string& arguments) const { return support::recourse(folder(), arguments); }
  [[nodiscard]] Run explain(const std::string& more) const {
    return run("explain --method revise" + (files + more));
  }

  static constexpr const char* files = " --model model.csv --people people.csv --rules rules.toml ";
  Run trained;
};

TEST_CASE("a trained manifold gives plans that check out and are likelier than the exact ones") {
  Savers savers{"--epochs 1000 " +
                GENERATE(as<std::string>{}, "", "--kind hivae", "--model model.csv --unconditioned")};
  REQUIRE(savers.trained.status == 0);
  CHECK_THAT(savers.trained.err, contains("modelling income, savings, home"));
  const auto plausibility = [&](const Run& rows) {
    savers.write("final.csv", rows.out);
    const Run scores =
        savers.run("plausibility --manifold m --model model.csv --people final.csv --rules rules.toml");
    return std::stod(support::split(scores.out).at(1).substr(2));
  };
  const double exact = plausibility(savers.run(std::string{"explain --format rows"} + Savers::files));
  for (const std::string flags :
       {"--manifold m ", "--manifold m --realism 1 --lambda 0.1 --no-floor ", "--manifold m --published "}) {
    const Run plans = savers.explain(flags + "--format jsonl");
    REQUIRE(plans.status == 0);
    CHECK((plans.lines().at(0)["status"] == "feasible" && plans.lines().at(1)["status"] == "approved"));
    CHECK(plans.out == savers.explain(flags + "--format jsonl --threads 1").out);
    savers.write("plans.jsonl", plans.out);
    CHECK(savers.run(std::string{"check --plans plans.jsonl --format jsonl"} + Savers::files)
              .lines()
              .at(0)["valid"] == true);
    CHECK(plausibility(savers.explain(flags + "--format rows")) > exact);
  }
}

TEST_CASE("what does not suit REVISE is refused with advice") {
  Savers savers;
  CHECK_THAT(savers.trained.err, contains("conditioned on age, town, repaid"));
  const auto refuses = [](const Run& run, int status, const std::string& words) {
    CHECK(run.status == status);
    CHECK_THAT(run.err, contains(words));
  };
  refuses(savers.explain("--manifold m"), 0, "also trained on age, town, repaid");
  refuses(savers.explain(""), 2, "`recourse manifold` trains one");
  refuses(savers.explain("--manifold m --solver glpk"), 2, "only for the exact method");
  refuses(savers.explain("--manifold m --published --realism 1"), 2, "no --realism");
  refuses(savers.run(std::string{"explain --no-floor"} + Savers::files), 2, "needs --method revise");
  refuses(savers.explain("--manifold m --out m"), 2, "m");
  refuses(savers.explain("--manifold absent"), 1, "absent: the manifold cannot be opened");
  refuses(savers.explain("--manifold model.csv"), 1, "model.csv: this is not a manifold file");
  savers.write("actions.csv", "name,cost,savings\nSave,1,100\n");
  refuses(savers.explain("--manifold m --actions actions.csv"), 1, "named actions such as 'Save'");

  savers.write("people.csv", "name,income,savings,home,debt\nA,2500,5000,boat,0\nB,2500,5000,rent,0\n");
  const Run unseen = savers.explain("--manifold m --format jsonl");
  refuses(unseen, 1, "never seen 'boat' as 'home': train it again");
  CHECK(unseen.lines().at(1)["status"] == "feasible");
  const std::string rules = savers.read("rules.toml");
  savers.write("rules.toml", rules + "[features.debt]\nstep = 1\nunit_cost = 1\n");
  refuses(savers.explain("--manifold m"), 1, "lacks 'debt'");
  savers.write("rules.toml", rules);
  savers.write("model.csv", "feature,threshold\nincome,3000\n");
  refuses(savers.explain("--manifold m"), 1, "gradient");

  const std::string before = savers.read("m");
  savers.write("train.csv", savers.read("train.csv") + "x,lots,1,rent,1,north,1\n");
  refuses(savers.run("manifold --people train.csv --rules rules.toml --out m"), 1, "row 600");
  CHECK(savers.read("m") == before);
}

TEST_CASE("a manifold takes a category's levels from the data, and leaves out a column named id") {
  support::Scratch files;
  std::string people = "id,income,region\n";
  for (int row = 0; row < 60; ++row) {
    people += std::to_string(row) + ',' + std::to_string(1000 + 37 * row) + ',' +
              std::to_string(1 + row % 3) + '\n';
  }
  files.write("people.csv", people);
  files.write("rules.toml",
              "[features.region]\ntype = 'category'\n[features.income]\nstep = 1\nunit_cost = 1\n");
  const Run run =
      support::recourse(files.folder(), "manifold --people people.csv --rules rules.toml --epochs 2 --out m");
  CHECK(run.status == 0);
  CHECK_THAT(run.err, contains("region") && !contains("id,"));
}

TEST_CASE("manifold and learn take a column for the same thing") {
  struct Column {
    std::string name;
    std::vector<std::string> cells;  // In turn; # stands for the row's number.
    std::string refusal;
    bool kept = true;
  };
  support::Scratch files;
  files.write("rules.toml", "[features.a]\nunit_cost = 1\n");
  for (const Column& column : std::vector<Column>{{"extra", {"yes", "no", "maybe"}},
                                                  {"extra", {"1", "2", "3+", "none"}},
                                                  {"extra", {"w#"}, "", false},
                                                  {"Unnamed: 0", {"#"}, "", false},
                                                  {"extra", {"1.5", "inf"}, "not a finite number"},
                                                  {"extra", {"#.5", "#", "?"}, "'?' is not a number"},
                                                  {"extra", {"\"1,500\"", "\"2,500\""}, "ambiguous"},
                                                  {"extra", {"\"1,500.25\"", "7"}, "thousands"}}) {
    std::string rows = column.name + ",a,plan\n";
    for (std::size_t row = 0; row < 60; ++row) {
      std::string cell = column.cells[row % column.cells.size()];
      if (const std::size_t at = cell.find('#'); at != std::string::npos)
        cell.replace(at, 1, std::to_string(row));
      rows += cell + ',' + std::to_string(row % 11) + (row % 2 == 0 ? ",p\n" : ",q\n");
    }
    files.write("rows.csv", rows);
    for (const auto& [command, listing] :
         {std::pair{"manifold --people rows.csv --rules rules.toml --epochs 1 --out m", "conditioned on "},
          {"learn --history rows.csv --kind id --method nearest --out g", "features: "}}) {
      const Run run = support::recourse(files.folder(), command);
      CAPTURE(command, column.cells, run.err);
      CHECK(run.status == (column.refusal.empty() ? 0 : 1));
      if (!column.refusal.empty()) CHECK_THAT(run.err, contains(column.refusal));
      if (column.refusal.empty())
        CHECK((run.err.find(listing + column.name) != std::string::npos) == column.kept);
    }
  }
}

}  // namespace revise_test
