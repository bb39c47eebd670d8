#include <cmath>

#include "cli/run.hpp"
#include "recourse/core/detail/random.hpp"
#include "support/catch.hpp"

namespace causal_test {

using support::Run;

/// Made-up patients. The less fit get the drug more often, and it adds 2 to the score. They recover if that
/// is above 1.
class Clinic : public support::Scratch {
 public:
  Clinic() {
    write("train.csv", patients(1, 600));
    write("people.csv",
          "name,fitness,smokes,diet,age,ward\nA,-2.5,yes,poor,50,east\nB,2.5,no,good,50,west\n");
    write("rules.toml", rules);
  }

  static std::string patients(std::uint64_t seed, int count) {
    recourse::detail::Random random{seed};
    std::string people = "name,fitness,smokes,diet,age,ward,arm,score,recovered\n";
    for (int i = 0; i < count; ++i) {
      const double fitness = std::round(10 * random.normal()) / 10;
      const bool drug = random.chance(1 / (1 + std::exp(fitness)));
      const double score = 2 * fitness + (drug ? 2 : 0) + random.normal() / 2;
      const char* const smokes = random.chance(0.3) ? ",yes," : ",no,";
      const char* const diet = std::array{"poor,", "fair,", "good,"}.at(random.index(3));
      const std::string age = std::to_string(random.integer(30, 70));
      people += "p" + std::to_string(i) + ',' + std::to_string(fitness) + smokes + diet;
      people +=
          age + (i % 2 == 0 ? ",east," : ",west,") + (drug ? "drug," : "usual care,") + std::to_string(score);
      people += score <= 1 ? ",No\n" : i % 2 == 0 ? ",Yes\n" : ",yes\n";
    }
    return people;
  }

  [[nodiscard]] Run run(const std::string& arguments) const { return support::recourse(folder(), arguments); }
  [[nodiscard]] Run train(const std::string& more) const {
    return run("cevae --people train.csv --rules rules.toml --latent 2 --out m " + more);
  }

  static constexpr const char* rules =
      "id = 'name'\n[model]\nfeatures = ['fitness', 'smokes', 'diet', 'age', 'ward']\n"
      "[features.fitness]\nmin = -3\nmax = 3\nstep = 0.1\nunit_cost = 1\n"
      "[features.smokes]\nunit_cost = 1\n[features.age]\ndirection = 'up'\n"
      "[features.diet]\ntype = 'ordinal'\nvalues = ['poor', 'fair', 'good']\nunit_cost = 1\n"
      "[features.ward]\nvalues = ['east', 'north', 'west']\nunit_cost = 5\n";
  static constexpr const char* files = " --model m --people people.csv --rules rules.toml ";
};

TEST_CASE("a CEVAE from a table gives effects, and plans that hold under their treatment") {
  Clinic clinic;
  const Run trained =
      clinic.train("--treatment arm --treated drug --outcome recovered --epochs 25 --folds 0");
  REQUIRE(trained.status == 0);
  CHECK_THAT(trained.err,
             contains("modelling fitness, smokes, diet, ward\n") && contains("conditioned on age\n"));
  CHECK_THAT(trained.out, contains("arm = drug, against usual care, on the chance of recovered = ") &&
                              contains("may be too narrow"));
  CHECK(clinic.run("effects --model m").out == trained.out);
  CHECK(clinic.run("effects --model m --people train.csv").out == trained.out);

  const Run each = clinic.run(std::string{"effects --each --format jsonl"} + Clinic::files);
  const auto first = each.lines().at(0);
  CHECK((first["id"] == "A" && first["effect"] > 0));
  const auto alone = clinic.run(std::string{"effects --format jsonl"} + Clinic::files).lines().at(0);
  CHECK((alone["basis"] == "model_only" && alone["low"].is_null() && alone["people"] == 2));

  const std::string goal = std::string{Clinic::files} + "--good yes --format jsonl --under ";
  const Run plans = clinic.run("explain" + goal + "drug");
  REQUIRE(plans.status == 0);
  CHECK_THAT(plans.err, contains("method: revise"));
  CHECK((plans.lines().at(0)["status"] == "feasible" && plans.lines().at(1)["status"] == "approved"));
  CHECK(plans.lines().at(0)["probability_before"].get<double>() == Approx(first["treated"].get<double>()));
  clinic.write("plans.jsonl", plans.out);
  CHECK(clinic.run("check --plans plans.jsonl" + goal + "drug").lines().at(0)["valid"] == true);
  CHECK(clinic.run("check --plans plans.jsonl" + goal + "'usual care'").lines().at(0)["valid"] == false);

  const auto refused = [&](const std::string& flags, const char* words) {
    const Run run = clinic.run(std::string{"explain"} + Clinic::files + flags);
    CHECK(run.status != 0);
    CHECK_THAT(run.err, contains(words));
  };
  refused("", "--under TREATMENT");
  refused("--under drug", "--good");
  refused("--under pill --good yes", "'usual care' or 'drug'");
  clinic.write("rules.toml", std::string{Clinic::rules} + "[target]\nclass = 'no'\n");
  CHECK(clinic.run(std::string{"explain --under drug --format jsonl"} + Clinic::files)
            .lines()
            .at(0)["status"] == "approved");

  clinic.write("people.csv",
               "fitness,smokes,diet,age,ward\n0,2,poor,50,east\n0,no,poor,50,south\n0,no,poor,,east\n");
  const Run bad = clinic.run("effects --each --model m --people people.csv");
  CHECK(bad.status == 1);
  CHECK_THAT(bad.out, contains("row,untreated,treated,effect\n0,,,\n1,,,\n2,0."));
  CHECK_THAT(bad.err, contains("row 0 (line 2), column 'smokes'") && contains("column 'ward'"));
}

TEST_CASE("the command's interval holds a known effect on an amount, for its own people and for others") {
  Clinic clinic;
  REQUIRE(clinic.train("--treatment arm --treated drug --outcome score --epochs 25 --folds 2").status == 0);
  clinic.write("new.csv", Clinic::patients(2, 300));
  for (const auto& [people, basis] :
       {std::pair{"train.csv", "cross_fitted"}, std::pair{"new.csv", "held_out"}}) {
    const auto found =
        clinic.run(std::string{"effects --model m --format jsonl --confidence 0.99 --people "} + people)
            .lines()
            .at(0);
    CAPTURE(found.dump());
    CHECK(found["basis"] == basis);
    CHECK((found["naive"] < found["low"] && found["low"] < 2 && found["high"] > 2));
  }
  const std::string explain = std::string{"explain --under drug --good high --format jsonl"} + Clinic::files;
  CHECK_THAT(clinic.run(explain).err, contains("[target] score"));
  clinic.write("rules.toml", std::string{Clinic::rules} + "[target]\nscore = 1.5\n");
  CHECK(clinic.run(explain).lines().at(0)["score_after"] > 1.5);
}

TEST_CASE("a table that a CEVAE cannot learn from is refused, and the old file stays") {
  Clinic clinic;
  clinic.write("m", "old");
  const auto refused = [&](const std::string& flags, const char* words) {
    const Run run = clinic.train(flags);
    CHECK(run.status != 0);
    CHECK_THAT(run.err, contains(words));
    CHECK(clinic.read("m") == "old");
  };
  refused("--treatment arm --outcome score", "--treated");
  refused("--treatment arm --treated pill --outcome score", "never 'pill'");
  refused("--treatment arms --outcome score", "did you mean 'arm'");
  refused("--treatment arm --outcome arm", "both treatment and outcome");
  refused("--treatment score --outcome recovered", "column 'score'");
  refused("--treatment smokes --outcome score", "'smokes' a feature, but it is the treatment");
  refused("--treatment recovered --outcome score --folds 1", "--folds");
  clinic.write("rules.toml", "[features.gain]\nformula = 'score - fitness'\n");
  refused("--treatment recovered --outcome score", "'score' a feature, but it is the outcome");

  clinic.write("rules.toml", "");
  const std::string flags = "--treatment t --outcome y";
  clinic.write("train.csv", "x,t,y\n1,Y,0\n2,N,\n");
  refused(flags, "row 1 (line 3), column 'y': it is missing");
  clinic.write("train.csv", "x,t,y\n1,1,0\n2,1.0,1\n");
  refused(flags, "everyone has '1' as 't'");
  clinic.write("train.csv", "x,t,y\n1,yse,1\n2,yes,0\n3,no,1\n4,yes,1\n5,no,0\n");
  refused(flags, "row 0 (line 2), column 't': 'yse' is the rarest of 3 values");
  std::string coded = "x,t,y\n0,0,99\n";
  for (int row = 1; row < 30; ++row)
    coded += std::to_string(row) + (row % 2 == 0 ? ",0," : ",1,") + (row % 3 == 0 ? "0\n" : "1\n");
  clinic.write("train.csv", coded);
  refused(flags, "row 0 (line 2), column 'y': '99' looks like a code");
  clinic.write("train.csv", "x,t,y\n1,1,1.5\n2,0,2.5\n3,0,3.5\n4,1,?\n");
  refused(flags, "row 3 (line 5), column 'y': '?' is not a number");
  std::string copied = "x,t,y,fate\n";
  for (int i = 0; i < 24; ++i)
    copied += std::to_string(i) + (i % 2 == 0 ? ",0" : ",1") + (i % 3 == 0 ? ",0,dead\n" : ",1,alive\n");
  clinic.write("train.csv", copied);
  refused(flags, "'fate' only repeats 'y'");
}

}  // namespace causal_test
