#include "recourse/manifold/autoencoder.hpp"

#include <fstream>
#include <functional>
#include <sstream>

#include "recourse/manifold/descent.hpp"
#include "recourse/manifold/plausibility.hpp"
#include "revise_samples.hpp"
#include "support/catch.hpp"

namespace autoencoder_test {

using namespace recourse;
using revise_samples::Savers;
using revise_samples::savers_manifold;

constexpr float gap = std::numeric_limits<float>::quiet_NaN();

const std::vector<ManifoldColumn> every_kind{{"real"},
                                             {"amount", Likelihood::positive},
                                             {"count", Likelihood::count},
                                             {"colour", Likelihood::category, {"red", "green", "blue"}},
                                             {"grade", Likelihood::ordinal, {"a", "b", "c", "d"}},
                                             {"flag", Likelihood::binary},
                                             {"given", Likelihood::real, {}, true}};

/// Every column follows one hidden number.
nn::Matrix draw_rows(nn::Index count, double missing_share, std::uint64_t seed = 3) {
  detail::Random random{seed};
  nn::Matrix rows(count, 7);
  for (nn::Index i = 0; i < count; ++i) {
    const double u = random.uniform();
    const std::array values{10 * u + 0.3 * random.normal(),
                            std::exp(4 * u + 0.2 * random.normal()),
                            std::floor(8 * u),
                            std::floor(3 * u),
                            std::floor(4 * u),
                            std::floor(2 * u),
                            random.normal()};
    for (nn::Index c = 0; c < 7; ++c) {
      rows(i, c) =
          random.chance(missing_share) ? gap : static_cast<float>(values.at(static_cast<std::size_t>(c)));
    }
  }
  return rows;
}

nn::Matrix noise(nn::Index rows, nn::Index columns, std::uint64_t seed) {
  detail::Random random{seed};
  nn::Matrix values(rows, columns);
  std::generate_n(values.data(), values.size(), [&] { return static_cast<float>(random.uniform(-1, 1)); });
  return values;
}

void check_gradient(nn::Matrix x, const std::function<nn::Var(nn::Var)>& function) {
  nn::Tape tape;
  const nn::Var input = tape.variable(x);
  const nn::Var output = function(input);
  const nn::Matrix weights = noise(output.rows(), output.cols(), 9);
  tape.backward(output, weights);
  const nn::Matrix slopes = input.gradient();
  const auto value_at = [&](nn::Index k, float by) {
    nn::Matrix moved = x;
    moved.data()[k] += by;
    nn::Tape other;
    return function(other.constant(moved)).value().cwiseProduct(weights).sum();
  };
  for (nn::Index k = 0; k < x.size(); ++k) {
    CAPTURE(k);
    CHECK(slopes.data()[k] ==
          Approx((value_at(k, 0.01F) - value_at(k, -0.01F)) / 0.02F).epsilon(0.01).margin(0.004));
  }
}

TEST_CASE("the generative operations agree with finite differences") {
  const nn::Matrix rows = draw_rows(8, 0.1);
  const detail::Heads heads{every_kind, rows};
  const nn::Matrix copies = noise(8, 1, 2);
  const nn::Matrix parameters = noise(8, heads.parameter_count(), 1);
  check_gradient(parameters, [&](nn::Var p) { return heads.loss(p, p.tape().constant(rows)); });
  check_gradient(parameters, [&](nn::Var p) { return heads.expect(p, p.tape().constant(copies)); });
  check_gradient(noise(3, 4, 1), [](nn::Var x) { return join(slice(x, 1, 2), x); });
  check_gradient(noise(3, 4, 1), [](nn::Var x) { return detail::sample_normal(x, 5); });
  check_gradient(noise(3, 4, 1), detail::normal_divergence);
  check_gradient(noise(3, 4, 1),
                 [](nn::Var x) { return detail::Variational::uniform_divergence(softmax(x)); });
  check_gradient(noise(3, 3, 1),
                 [](nn::Var x) { return nn::class_log_odds(x, [](nn::Index row) { return row; }); });
  check_gradient(noise(2, 1, 1),
                 [](nn::Var x) { return nn::class_log_odds(x, [](nn::Index row) { return row; }); });
}

TEST_CASE("a class that the logits lack is refused") {
  const auto [width, wanted] = GENERATE(table<int, int>({{0, 0}, {0, 1}, {1, 2}, {3, 3}, {3, -1}}));
  const nn::Matrix logits = nn::Matrix::Zero(2, width);
  const auto target = [chosen = wanted](nn::Index) { return chosen; };
  nn::Tape tape;
  CHECK_THROWS_WITH(nn::class_log_odds(tape.constant(logits), target), contains("is not one of"));
}

TEST_CASE("each likelihood sums to one, and its mean is what is decoded") {
  const nn::Matrix p = noise(1, 4, GENERATE(1U, 2U, 3U));
  struct Case {
    detail::Head head;
    float first, last, step;
  };
  for (const auto& [head, first, last, step] :
       {Case{{Likelihood::real, 0, 0, 1, 0.01F}, -12, 12, 0.125F}, Case{{Likelihood::count}, 0, 40, 1},
        Case{{Likelihood::ordinal, 4}, 0, 3, 1}, Case{{Likelihood::binary}, 0, 1, 1},
        Case{{Likelihood::category, 4}, 0, 3, 1}}) {
    std::array<float, 4> slopes{};
    std::array<float, 4> decoded{};
    head.expect(p.data(), decoded.data());
    double total = 0;
    double mean = 0;
    for (int k = 0; first + static_cast<float>(k) * step <= last; ++k) {
      const float x = first + static_cast<float>(k) * step;
      const double share = step * std::exp(-head.loss(x, p.data(), slopes.data()));
      total += share;
      mean += share * x;
    }
    if (head.likelihood == Likelihood::category) decoded[0] = decoded[1] + 2 * decoded[2] + 3 * decoded[3];
    CAPTURE(head.likelihood);
    CHECK(total == Approx(1).epsilon(1e-4));
    CHECK(mean == Approx(decoded[0]).margin(1e-4));
  }
}

TEST_CASE("HI-VAE learns from rows with gaps, and fills them in") {
  AutoencoderOptions options{.latent = 2,
                             .hidden = GENERATE(std::vector<nn::Index>{}, std::vector<nn::Index>{24})};
  options.training.epochs = 80;
  options.training.learning_rate = 0.02;
  const Autoencoder manifold = Autoencoder::train_hivae(every_kind, draw_rows(1000, 0.2), options);
  const nn::Matrix truth = draw_rows(200, 0, 4);
  nn::Matrix rows = truth;
  rows.col(0).setConstant(gap);
  const nn::Matrix decoded = decode(manifold, manifold.encode(rows));
  CHECK((decoded.col(0) - truth.col(0)).cwiseAbs().mean() < 1);  // Guessing the mean misses by 2.5.
  CHECK(decoded.col(8) == truth.col(6));

  const LatentCode other = manifold.other_modes(rows).at(0);
  CHECK(other.context.middleCols(1, 2) == manifold.encode(rows).context.middleCols(1, 2).rowwise().reverse());
}

TEST_CASE("plausibility prefers people and plans that keep the data's relations") {
  const Plausibility plausibility{Savers{}.problem(), savers_manifold(GENERATE(false, true))};
  const std::vector<double> person{2500, 5000, 30, 0};
  const Plan lopsided{.changes = {{1, 5000, 7000}}};
  const Plan balanced{.changes = {{0, 2500, 3200}, {1, 5000, 6400}}};
  CHECK(plausibility(person, lopsided) < plausibility(person) - 10);
  CHECK(plausibility(person, balanced) == Approx(plausibility(person)).margin(2));
  CHECK(plausibility(person, balanced) == plausibility(std::vector<double>{3200, 6400, 30, 0}));
  CHECK_THROWS_WITH(plausibility(std::vector<double>{2500, 5000, 30, 2}), contains("never seen 'boat'"));
}

TEST_CASE("a table takes its types and conditions from the rules") {
  Rules rules;
  rules.defaults.unit_cost = 1;
  rules.defaults.type = Type::integer;
  rules.features["age"].direction = Direction::none;
  rules.features["total"].sum = {{"debts", 1}, {"wealth", 1}};
  rules.features["grade"] = {.type = Type::ordinal, .values = {"low", "mid", "high"}};
  rules.one_hot.push_back({"job", {"clerk", "cook"}});
  const std::vector<std::string> features{"age", "debts", "wealth", "grade", "clerk", "cook", "total"};
  revise_samples::People people;
  for (int i = 0; i < 20; ++i)
    people.push_back(
        {30.0 + i, 1.0 * (i % 5), std::pow(2, i), 2.0 * (i % 2), 1.0 * (i % 2), 1.0 - i % 2, missing});
  const auto [columns, rows] = manifold_table(features, rules, people);
  std::string found;
  for (const ManifoldColumn& column : columns) {
    found += detail::text(column.name, static_cast<int>(column.likelihood), column.conditioned ? "! " : " ");
  }
  CHECK(found == "age0! debts2 wealth1 grade4 job3 ");
  CHECK((rows(1, 3) == 2 && rows(1, 4) == 0 && rows(2, 4) == 1));
  CHECK_FALSE(manifold_table(features, rules, people, {.condition = false}).columns[0].conditioned);
  rules.defaults.unit_cost.reset();
  CHECK_THROWS_WITH(manifold_table(features, rules, people), contains("give some a cost"));
}

TEST_CASE("training refuses what it cannot use, and a seed fixes it") {
  nn::Matrix rows = draw_rows(50, 0);
  const AutoencoderOptions quick{.hidden = {4}, .training = {.epochs = 2}};
  const auto densities = [&](const AutoencoderOptions& options) {
    return Autoencoder::train_hivae(every_kind, rows, options).log_density(rows);
  };
  CHECK(densities(quick) == densities(quick));
  CHECK(densities(quick) != densities({.hidden = {4}, .training = {.epochs = 2, .seed = 1}}));
  CHECK_THROWS_WITH(densities({.components = 1}), contains("components is 1"));
  CHECK_THROWS_WITH(densities({.latent = -1}), contains("latent is -1"));
  CHECK_THROWS_WITH(Autoencoder::train_vae(every_kind, rows.topRows(1)), contains("at least 2 rows"));
  CHECK_THROWS_WITH(Autoencoder::train_vae({{"a"}}, rows), contains("has 1 columns"));
  rows(4, 1) = -1;
  CHECK_THROWS_WITH(densities(quick), contains("row 4: 'amount' is -1"));
  rows(5, 3) = 3;
  CHECK_THROWS_WITH(densities(quick), contains("row 5: 'colour' cannot be 3"));
}

TEST_CASE("a saved manifold reads back exactly, and a damaged one is refused") {
  const Autoencoder& manifold = savers_manifold(GENERATE(false, true));
  const nn::Matrix rows = manifold_table(Savers{}.problem(), Savers{}.people).rows;
  std::ostringstream out;
  manifold.save(out);
  const auto load = [](const std::string& bytes) {
    std::istringstream in{bytes};
    return Autoencoder::load(in);
  };
  const std::string bytes = out.str();
  CHECK(load(bytes).log_density(rows) == manifold.log_density(rows));
  for (std::size_t at = 0; at < bytes.size(); at += 37) {
    std::string flipped = bytes;
    flipped[at] = static_cast<char>(flipped[at] ^ 0x40);
    CHECK_THROWS_AS(load(flipped), Error);
    CHECK_THROWS_AS(load(bytes.substr(0, at)), Error);
  }
  CHECK_THROWS_WITH(load(std::string{bytes}.replace(8, 1, "\x02")), contains("format version 2"));
}

TEST_CASE("files of format version 1 still give the answers of release 0.1.0") {
  const auto [name, components, density] = GENERATE(
      table<std::string, int, double>({{"version-1.vae", 1, -8.6954}, {"version-1.hivae", 2, -8.3758}}));
  std::ifstream in{RECOURSE_SOURCE_DIR "/tests/manifold/" + name, std::ios::binary};
  const Autoencoder manifold = Autoencoder::load(in);
  CHECK(manifold.components() == components);
  CHECK(manifold.columns().at(3).levels == every_kind[3].levels);
  const nn::Matrix row{{5, 7, 4, 1, 2, 1, 0.5F}};
  CHECK(manifold.log_density(row).at(0) == Approx(density).margin(1e-3));
  const nn::Matrix decoded{{5.5557F, 8.7194F, 1.8165F, 0.2917F, 0.3191F, 0.3893F, 1.3298F, 0.5438F, 0.5F},
                           {6.8237F, 18.1543F, 1.8807F, 0.3169F, 0.3722F, 0.3109F, 1.3947F, 0.7095F, 0.5F}};
  CHECK((decode(manifold, manifold.encode(row)) - decoded.row(components - 1)).cwiseAbs().maxCoeff() < 1e-3);
}

TEST_CASE("the descent stops each row as it crosses, whatever the others do") {
  const Autoencoder& manifold = savers_manifold();
  const nn::Matrix rows{{2000, 4000, 30, 0}, {2900, 5800, 50, 0}, {4000, 8000, 40, 1}};
  const auto rich = [](const DescentBatch& batch) {
    return nn::row_function(batch.decoded, [](nn::Index, std::span<const float> x, std::span<float> slopes) {
      return (slopes[0] = 0.002F) * (x[0] - 3500);
    });
  };
  std::vector<double> scores;
  DescentOptions options{.lambda = 0.01,
                         .distance = AbsoluteDistance{scale_weights(manifold.columns())},
                         .stepper = GENERATE(Stepper::gradient, Stepper::adam)};
  const Descent all = descend(manifold, rows, rich, options);
  CHECK(all.crossed == std::vector<bool>{true, true, true});
  CHECK((all.steps[0] > all.steps[1] && all.steps[2] == 0));
  CHECK(all.decoded(0, 1) == Approx(2 * all.decoded(0, 0)).epsilon(0.05));

  options.observer = [&](const PathPoint& point) {
    scores.push_back(point.score);
    return true;
  };
  CHECK(descend(manifold, nn::Matrix{rows.row(1)}, rich, options).decoded == all.decoded.row(1));
  REQUIRE(std::ssize(scores) == all.steps[1] + 1);
  CHECK((scores.back() > 0 && scores[scores.size() - 2] <= 0));
  options.lambda = 100;
  CHECK_FALSE(descend(manifold, rows, rich, options).crossed[0]);
}

}  // namespace autoencoder_test
