#include <fstream>
#include <map>

#include "io/scratch.hpp"
#include "learned/histories.hpp"
#include "recourse/io/history.hpp"
#include "support/catch.hpp"

namespace file_tests {

using namespace histories;
using detail::learned::Estimator;

struct Fixture {
  const char* name;
  Estimator estimator;
  History history;
  int version = 1;  ///< Of the format, when its file was written.
};

/// One small history for each thing that a generator file can hold.
std::vector<Fixture> fixtures() {
  const History covers = synthesise({.features = 6, .actions = 8, .draws = 300, .seed = 2}).history;
  return {{"network-id", Estimator::dense_network, slabs(40, 2, 1)},
          {"network-named", Estimator::dense_network, covers},
          {"network-discrete", Estimator::dense_network, as(PlanKind::discrete, covers)},
          {"nearest", Estimator::nearest, mixed(30, 1)},
          {"covers", Estimator::covers, as(PlanKind::id, covers)},
          {"actions", Estimator::named_actions, covers},
          {"intervals", Estimator::intervals, slabs(60, 3, 1)},
          {"cover-network", Estimator::cover_network, as(PlanKind::id, covers), 2},
          {"network-of-parts", Estimator::network_of_parts, covers, 2}};
}

Generator fit(const Fixture& fixture) {
  const LearnOptions options{.network = {.hidden = {16}, .epochs = 150, .dropout = 0}, .neighbours = 1};
  detail::learned::Fitter fitter{fixture.history, options};
  detail::learned::Predictor predictor = fitter.fit(fixture.estimator, {}).value();
  return detail::learned::make_generator(
      {fixture.history.features, fitter.sample().book, {{method_of(predictor), {3, 4}}}, 1, predictor});
}

std::string path_of(const Fixture& fixture) {
  return detail::text(RECOURSE_SOURCE_DIR "/tests/learned/fixtures/", fixture.name, "-v", fixture.version,
                      ".generator");
}

TEST_CASE("a saved generator suggests the same, to the last bit") {
  for (const Fixture& fixture : fixtures()) {
    const Generator generator = fit(fixture);
    const Generator loaded = from_bytes(bytes_of(generator));
    CHECK(loaded.suggest_all(fixture.history.people, 3) == generator.suggest_all(fixture.history.people, 3));
    CHECK(bytes_of(loaded) == bytes_of(generator));
  }
}

TEST_CASE("files of each format version still open, and give their histories' plans") {
  for (const Fixture& fixture : fixtures()) {
    CAPTURE(fixture.name);
    const Generator generator = from_bytes(support::contents(path_of(fixture)));
    CHECK(generator.validation() == Accuracy{3, 4});
    CHECK(evaluate(generator, fixture.history).overall.share() > 0.9);
  }
}

TEST_CASE("files of version 1 answer as they did in the release that wrote them") {
  const std::map<std::string, Suggestion> answers{{"network-id", {"plan 0", 1}},
                                                  {"network-named", {"a0|a5", 0.660595}},
                                                  {"network-discrete", {"a0|a5", 0.998149}},
                                                  {"nearest", {"épargner", 0.67}},
                                                  {"covers", {"a0|a5", 0.970987}},
                                                  {"actions", {"a0|a5", 0.970797}},
                                                  {"intervals", {"plan 0", 0.98}}};
  for (const Fixture& fixture : fixtures()) {
    if (fixture.version != 1) continue;
    std::vector<double> person(fixture.history.features.size());
    for (std::size_t i = 1; i < person.size(); i += 2) person[i] = 1;
    const Suggestion found = from_bytes(support::contents(path_of(fixture))).suggest(person)[0];
    CHECK(found.plan == answers.at(fixture.name).plan);
    CHECK(found.confidence == Approx(answers.at(fixture.name).confidence).margin(1e-4));
  }
}

// Hidden. Run it once for each new format version, with new fixtures, and keep the old files.
TEST_CASE("write the generator fixtures", "[.]") {
  for (const Fixture& fixture : fixtures()) {
    if (!std::filesystem::exists(path_of(fixture)))
      std::ofstream{path_of(fixture), std::ios::binary} << bytes_of(fit(fixture));
  }
}

TEST_CASE("a cut-off, foreign, newer or damaged generator file is refused") {
  const std::string bytes = bytes_of(fit(fixtures().back()));
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    REQUIRE_THROWS_WITH(from_bytes(bytes.substr(0, length)), contains("cut off"));
  }
  CHECK_THROWS_WITH(from_bytes("name,cost\nrun,1\n"), contains("not a generator file"));
  CHECK_THROWS_WITH(from_bytes(std::string{bytes}.replace(8, 1, "\x03")), contains("format version 3"));
  CHECK_THROWS_WITH(from_bytes(std::string{bytes}.replace(40, 1, "?")), contains("damaged"));
}

TEST_CASE("contents that pass the checksum but make no sense are refused, or else still answer") {
  detail::Random random{1};
  for (const Fixture& fixture : fixtures()) {
    const std::string bytes = support::contents(path_of(fixture));
    int refused = 0;
    for (int trial = 0; trial < 300; ++trial) {
      std::string contents = bytes.substr(24, bytes.size() - 32);
      contents[random.index(contents.size())] =
          static_cast<char>(trial % 2 == 0 ? random.index(4) : random.bits());
      std::string changed = bytes.substr(0, 24) + contents;
      detail::append_little_endian(changed, detail::fnv1a(contents));
      std::vector<Suggestion> found;
      try {
        found = from_bytes(changed).suggest(fixture.history.people[0], 3);
      } catch (const Error&) {
        ++refused;
        continue;
      }
      REQUIRE(!found.empty());
    }
    CHECK(refused > 0);
  }
}

TEST_CASE("a history file's columns are typed by their cells") {
  support::Scratch folder;
  const auto [history, notes] = io::read_history(folder.write("h.csv",
                                                              "id,income,insured,housing,plan\n"
                                                              "7,1200.5,1,rent,\"save, then | ask\"\n"
                                                              "8,,0,own,'=wait\n"
                                                              "9,5,1,own,\n"),
                                                 PlanKind::id);
  REQUIRE(history.features.size() == 3);
  CHECK(history.features[0].type == Type::real);
  CHECK(history.features[1].type == Type::binary);
  CHECK(history.features[2].levels == std::vector<std::string>{"rent", "own"});
  CHECK(history.plans == std::vector<std::string>{"save, then | ask", "=wait"});
  CHECK(history.people[0] == std::vector{1200.5, 1.0, 0.0});
  CHECK(is_missing(history.people[1][0]));
  CHECK_THAT(notes.at(0), contains("income, insured, housing"));
  CHECK_THAT(notes.at(1), contains("no plan: 1"));
}

TEST_CASE("the rules choose a history's features and declare their types") {
  support::Scratch folder;
  const std::string path = folder.write("h.csv", "who,a,b,zone,plan\nx,0,1,30,p\ny,1,1,10,q\n");
  io::RulesFile rules{.id = "who"};
  rules.rules.features = {{"a", {.type = Type::integer}}, {"zone", {.values = {10, 20, 30}}}};
  const History history = io::read_history(path, PlanKind::id, rules).history;
  REQUIRE(history.features.size() == 3);
  CHECK(history.features[0].type == Type::integer);
  CHECK(history.people[0] == std::vector{0.0, 1.0, 30.0});
  CHECK(io::schema_of(history.features)[2].numbers == history.features[2].numbers);
  rules.features = {"zone", "b"};
  CHECK(io::read_history(path, PlanKind::id, rules).history.people[1] == std::vector{10.0, 1.0});
}

TEST_CASE("names are left out of a history, and a slip among numbers is refused with its place") {
  support::Scratch folder;
  std::string rows = "name,x,plan\n";
  for (int row = 0; row < 30; ++row) rows += detail::text("person ", row, ',', row, ",p", row % 2, '\n');
  const auto read = [&](const std::string& bytes, PlanKind kind = PlanKind::id,
                        const std::string& actions = {}) {
    return io::read_history(folder.write("h.csv", bytes), kind, {}, actions);
  };
  CHECK(read(rows).history.features.size() == 1);
  CHECK_THAT(read(rows).notes.at(0), contains("leaving out 'name'"));
  CHECK_THROWS_WITH(read(rows + "late,1O,p0\n"), contains("row 30 (line 32), column 'x'"));
  CHECK_THROWS_WITH(read(rows + "late,1,p0*z\n", PlanKind::named),
                    contains("row 30 (line 32), column 'plan'"));
  CHECK_THROWS_WITH(read(rows, PlanKind::discrete, folder.write("a.csv", "name,x\np0,1\n")),
                    contains("no action 'p1'"));
  CHECK_THAT(read(rows + "late,1,P0\n", PlanKind::named).notes.back(),
             contains("differ only in letter case"));
  for (const char* space : {"\xC2\xA0", "\xE2\x80\xAF"})
    CHECK_THROWS_WITH(read(detail::text("x,plan\n5,a\n18", space, "000,b\n")),
                      contains("row 1 (line 3), column 'x'"));
  std::string answers = "x,plan\nmaybe,p\n";
  for (int row = 0; row < 30; ++row) answers += "yes,q\n";
  CHECK(read(answers).history.features[0].type == Type::category);
  CHECK_THROWS_WITH(read("x,plan\n"), contains("the history is empty"));
  CHECK_THROWS_WITH(read("x,plans\n1,a\n"), contains("did you mean 'plans'"));
}

}  // namespace file_tests
