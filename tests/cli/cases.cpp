#include <algorithm>

#include "cli/run.hpp"
#include "support/catch.hpp"
#include "support/data.hpp"

namespace cases_test {

using support::split;

/// Runs a case on its listed rows, or on the `most` of them that have the cheapest plans and so are quick.
void run_case(const std::string& name, const std::string& solver, std::size_t most = 0) {
  const auto folder = support::data_path("cases/" + name);
  if (!folder) return;
  std::vector<std::vector<std::string>> expected;
  for (std::string line : split(support::contents(*folder / "expected.csv"))) {
    std::erase(line, '\r');
    const auto cells = split(line, ',');
    if (cells.at(1) == "optimal" || (cells[1] == "infeasible" && most == 0)) expected.push_back(cells);
  }
  if (most != 0) {
    std::ranges::sort(expected, {}, [](const auto& cells) { return std::stod(cells.at(2)); });
    expected.resize(most);
  }

  std::vector<std::string> words = split(split(support::contents(*folder / "args")).at(0), ' ');
  std::string& path = *std::next(std::ranges::find(words, "--people"));
  const std::vector<std::string> everyone = split(support::contents(*folder / path));
  std::string listed = everyone.at(0) + '\n';
  for (const auto& cells : expected) listed += everyone.at(std::stoul(cells[0]) + 1) + '\n';
  support::Scratch scratch;
  path = '"' + scratch.write("people.csv", listed) + '"';
  std::string arguments = "explain --format jsonl --no-diagnosis --solver " + solver;
  for (const std::string& word : words) arguments += ' ' + word;

  const support::Run run = support::recourse(*folder, arguments);
  CAPTURE(name, solver, run.err);
  REQUIRE(run.status == 0);
  const auto lines = run.lines();
  REQUIRE((!lines.empty() && lines.size() == expected.size()));
  for (std::size_t i = 0; i < lines.size(); ++i) {
    CAPTURE(expected[i][0]);
    CHECK(lines[i].at("status").get<std::string>() == expected[i][1]);
    if (lines[i]["status"] != "optimal" || expected[i][1] != "optimal") continue;
    CHECK(lines[i]["cost"].get<double>() == Approx(std::stod(expected[i][2])).epsilon(1e-6));
  }
}

TEST_CASE("every proved row of the real cases matches") {
  const std::string name =
      GENERATE(as<std::string>{}, "foods-price", "foods-calories", "foods-bounded", "foods-diet", "brfss",
               "synthetic-20", "synthetic-50", "synthetic-100", "credit-logistic", "credit-logistic-linked");
  run_case(name, "native");
  const std::size_t sample = name.starts_with("foods") ? 1 : 3;
  run_case(name, "glpk", sample);
#ifdef RECOURSE_HAS_HIGHS
  run_case(name, "highs", sample);
#endif
}

}  // namespace cases_test
