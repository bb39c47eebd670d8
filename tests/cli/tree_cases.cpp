#include <string>
#include <vector>

#include "cli/run.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace tree_cases_test {

using support::split;
using Table = std::vector<std::vector<std::string>>;

Table read_table(const std::filesystem::path& path) {
  Table table;
  for (std::string line : split(support::contents(path))) {
    std::erase(line, '\r');
    table.push_back(split(line, ','));
  }
  table.erase(table.begin());
  return table;
}

/// Explains the people of the credit data whose rows stand first in a table.
std::vector<nlohmann::json> explain(const std::filesystem::path& data, const Table& table,
                                    const std::string& model, const std::string& rules,
                                    const std::string& more = "") {
  const std::vector<std::string> everyone =
      split(support::contents(data / "data/credit/credit_processed.csv"));
  std::string listed = everyone.at(0) + '\n';
  for (const auto& cells : table) listed += everyone.at(std::stoul(cells.at(0)) + 1) + '\n';
  support::Scratch scratch;
  const support::Run run =
      support::recourse(data, "explain --format jsonl --no-diagnosis --solver native --model models/credit/" +
                                  model + " --people \"" + scratch.write("people.csv", listed) +
                                  "\" --rules \"" + scratch.write("rules.toml", rules) + "\" " + more);
  CAPTURE(model, run.err);
  REQUIRE(run.status == 0);
  REQUIRE((!table.empty() && run.lines().size() == table.size()));
  return run.lines();
}

TEST_CASE("every row of the tree cases matches") {
  const std::string variant = GENERATE(as<std::string>{}, "", "-linked", "-actions", "-large");
  const auto folder = support::data_path("cases/credit-xgboost" + variant);
  if (!folder) return;
  const Table expected = read_table(*folder / "expected.csv");
  const auto lines =
      explain(*folder / "../..", expected, variant == "-large" ? "xgb_300_d6.json" : "xgb_100_d4.json",
              support::contents(*folder / "rules.toml"),
              variant == "-actions" ? "--actions cases/credit-xgboost-actions/actions.csv" : "");
  for (std::size_t i = 0; i < lines.size(); ++i) {
    CAPTURE(variant, expected[i][0]);
    REQUIRE(lines[i].at("status").get<std::string>() == expected[i].at(1));
    if (expected[i][1] != "optimal") continue;
    CHECK(lines[i].at("cost").get<double>() == Approx(std::stod(expected[i].at(2))).epsilon(1e-6));
  }
}

TEST_CASE("the forest's optima are those of an independent integer program") {
  const auto peers = support::data_path("peers");
  if (!peers) return;
  const std::filesystem::path data = peers->parent_path();
  std::string rules = support::contents(data / "cases/credit-xgboost/rules.toml") +
                      "\n[target]\nmargin = 1e-6\n[model]\nfeatures = [";
  for (const auto& cells : read_table(*peers / "features.csv")) rules += '"' + cells.at(0) + "\", ";
  const Table expected = read_table(*peers / "results/milp_reference.forest_50_d6.csv");
  const auto lines = explain(data, expected, "forest_50_d6.onnx", rules + "]\n");
  for (std::size_t i = 0; i < lines.size(); ++i) {
    CAPTURE(expected[i][0]);
    REQUIRE(lines[i].at("status").get<std::string>() == "optimal");
    CHECK(lines[i].at("cost").get<double>() <= std::stod(expected[i].at(4)) * (1 + 1e-6));
  }
}

TEST_CASE("two scorecards with a tolerance get one plan, and the range in which it holds") {
  support::Scratch scratch;
  scratch.write("a.csv",
                "feature,low,high,category,points\nx,,10,,0\nx,10,13,,5\nx,13,20,,0\nx,20,60,,5\nx,60,,,0\n");
  scratch.write("b.csv", "feature,low,high,category,points\nx,,25,,0\nx,25,,,5\n");
  scratch.write("people.csv", "x\n0\n");
  scratch.write("rules.toml",
                "[target]\nscore = 3\n[features.x]\ntype = \"integer\"\nunit_cost = 1\ntolerance = 2\n");
  const std::string call = "explain --people people.csv --rules rules.toml --model a.csv";
  CHECK(support::recourse(scratch.folder(), call + " --format jsonl").lines().at(0).at("cost") == 22);
  const nlohmann::json both =
      support::recourse(scratch.folder(), call + " --model b.csv --format jsonl").lines().at(0);
  CHECK(both.at("status") == "optimal");
  CHECK(both.at("cost") == 27);
  CHECK(both.at("leeway") == nlohmann::json::parse(R"([{"feature": "x", "min": 25, "max": 59}])"));
  CHECK_THAT(support::recourse(scratch.folder(), call).out, contains("x anywhere from 20 to 59"));
}

}  // namespace tree_cases_test
