#include <algorithm>
#include <cstddef>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "crowd.hpp"
#include "support/catch.hpp"

namespace cli_audit {

using nlohmann::json;
using support::Crowd;
using support::Run;
using support::Sample;
using support::split;

TEST_CASE("an audit counts what the plans say, and finds who is worse off") {
  const Crowd crowd;
  const Run run = crowd.audit("--by region --format json --per-plan each.csv");
  REQUIRE(run.status == 0);
  const json north = json::parse(run.out).at("groups").at(0);
  std::vector<double> costs;
  costs.reserve(900);
  std::size_t infeasible = 0;
  for (const json& line : Run{.out = crowd.read("plans.jsonl")}.lines()) {
    if (line.at("row").get<int>() % 2 != 0) continue;
    if (line.at("status") == "optimal") costs.push_back(line.at("cost"));
    if (line.at("status") == "infeasible") ++infeasible;
  }
  CHECK(north.at("with_plan") == costs.size());
  CHECK(north.at("infeasible") == infeasible);
  CHECK(north.at("mean_cost").get<double>() * static_cast<double>(costs.size()) ==
        Approx(std::reduce(costs.begin(), costs.end())));
  CHECK(north.at("gaps").at("refused").at("stands_out") == true);
  CHECK(split(crowd.read("each.csv")).size() == 901);
  CHECK_THAT(crowd.audit("--by region").out,
             contains("north") && contains("pays more for a plan on average"));
  CHECK(crowd.audit("--by region --format json --threads 1").out == run.out);
}

TEST_CASE("groups are crossed, banded, set against a baseline and compared") {
  const Crowd crowd;
  const Run run =
      crowd.audit("--by Region age:30,50,90 --baseline region=SOUTH --versus other.jsonl --format json");
  REQUIRE(run.status == 0);
  const json found = json::parse(run.out);
  CHECK(found.at("groups").size() == 6);
  CHECK(found.at("each_column").at(0).at("baseline").dump().find("south") != std::string::npos);
  CHECK(found.at("each_column").at(1).at("groups").at(3).at("people") == 0);
  CHECK(found.at("comparison").at("only_first") > 0);
  CHECK(found.at("comparison").at("only_second") == 0);
  CHECK_THAT(crowd.audit("--by age:30,50,90").out, contains("group has nobody"));
}

TEST_CASE("plans for other people are refused, and the old report stays") {
  Crowd crowd;
  const std::string plans = crowd.read("plans.jsonl");
  const std::size_t second = plans.find('\n') + 1;
  const std::size_t last = plans.rfind('\n', plans.size() - 2) + 1;
  crowd.write("report.html", "old");
  for (const std::string& wrong : {plans.substr(0, last), plans.substr(second), plans + plans.substr(last)}) {
    crowd.write("plans.jsonl", wrong);
    const Run run = crowd.audit("--html report.html");
    CHECK(run.status == 1);
    CHECK_THAT(run.err, contains("plans.jsonl does not match people.csv"));
  }
  crowd.write("plans.jsonl", plans.substr(0, second + 20));
  CHECK_THAT(crowd.audit("--html report.html").err, contains("plans.jsonl") && contains("line 2"));
  CHECK(crowd.read("report.html") == "old");
}

/// People with a `g` and a `home`, and a line of plans for each.
Run audit_of(const std::vector<std::pair<std::string, std::string>>& rows, const std::string& more = "") {
  support::Scratch folder;
  std::string people = "g,home\n";
  std::string plans;
  for (const auto& [cells, status] : rows) {
    people += cells + "\n";
    plans += R"({"cost": 1, "changes": [{"feature": "home", "from": "rent", "to": "own"}], "status": ")" +
             status + "\"}\n";
  }
  folder.write("people.csv", people);
  folder.write("plans.jsonl", plans);
  return support::recourse(folder.folder(), "audit --people people.csv --plans plans.jsonl --by g " + more);
}

TEST_CASE("what would make the figures mislead is said") {
  CHECK_THAT(audit_of({{"a,own", "optimal"}}).err, contains("start from other values"));
  CHECK(audit_of({{"a,Rent", "optimal"}}).err.empty());
  CHECK_THAT(audit_of({{"a,rent", "unverified"}}).out, contains("No model has checked"));
  CHECK_THAT(audit_of({{"a,rent", "optimal"}, {"b,rent", "invalid_input"}}).out,
             contains("Unusable") && contains("\"b\" has the largest share"));
  CHECK_THAT(Crowd{}.audit("--by region --versus other.jsonl").out,
             contains("In other.jsonl: By region") && contains("By region, in other.jsonl"));
}

TEST_CASE("codes of groups keep their spelling") {
  std::vector<std::pair<std::string, std::string>> rows;
  for (const std::string code : {"1", "1.0", "1.1", "1.10", "20", "2E1", "01", "NA"})
    rows.emplace_back(code + ",rent", "optimal");
  const Run run = audit_of(rows, "--format json");
  CHECK(json::parse(run.out).at("groups").size() == 7);
  CHECK_THAT(run.err, contains("'NA' is read as unknown"));
}

TEST_CASE("an audit of nobody, or of nobody refused, says so") {
  Sample sample;
  const std::vector<std::string> lines = split(sample.read("people.csv"));
  for (const bool anyone : {true, false}) {
    sample.write("people.csv", lines[0] + "\n" + (anyone ? lines[2] + "\n" : ""));
    REQUIRE(sample.explain("--format jsonl --out plans.jsonl").status == 0);
    const std::string call = "audit --people people.csv --plans plans.jsonl --by housing ";
    const Run run = sample.run(call + "--html report.html");
    CHECK(run.status == 0);
    CHECK_THAT(run.out, contains(anyone ? "Nobody is refused" : "There is nobody to audit."));
    CHECK_THAT(run.out + sample.read("report.html"), !contains("nan"));
    CHECK(json::parse(sample.run(call + "--format json").out).at("everyone").at("mean_cost").is_null());
  }
}

TEST_CASE("an audit refuses a wrong call") {
  const Crowd crowd;
  for (const std::string flags : {"--confidence 95", "--budgets 1,x", "--budgets 1,000",
                                  "--baseline region=north", "--html plans.jsonl", "--html a --out a"}) {
    CAPTURE(flags);
    CHECK(crowd.audit(flags).status == 2);
  }
  CHECK_THAT(crowd.audit("--by regoin").err, contains("region"));
  CHECK_THAT(crowd.audit("--by age:50,30").err, contains("rise"));
}

TEST_CASE("reasons stand beside the plan in each format") {
  const Sample sample;
  CHECK_THAT(sample.explain("--reasons").out,
             contains("Main reasons for the refusal:") && contains("Overdue payments") && contains("R03"));
  const Run run = sample.explain("--reasons --format jsonl");
  const std::vector<json> lines = run.lines();
  CHECK(lines.at(1).value("reasons", json::array()).empty());
  // A-105 has 5 overdue payments, against a mean of 8 in 6.
  const json worst = lines.at(4).at("reasons").at(0);
  CHECK(worst.at("feature") == "overdue_payments");
  CHECK(worst.at("shortfall").get<double>() == Approx(0.7 * (5 - 8.0 / 6)));
  CHECK(lines.at(4).at("reasons").size() == 4);
  CHECK_THAT(run.err, contains("the protected feature 'age' is a main reason"));
  CHECK_THAT(split(sample.explain("--reasons --format csv").out).at(0),
             contains("reasons,protected_reasons"));
  const json near = sample.explain("--reasons --reasons-against cutoff --format jsonl").lines().at(4);
  CHECK(near.at("reasons").at(0).at("shortfall").get<double>() == Approx(0.7 * 5));
  CHECK(sample.explain("--reasons --format rows").status == 2);
}

}  // namespace cli_audit
