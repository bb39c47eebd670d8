#include <fstream>
#include <functional>
#include <sstream>
#include <string>

#include "cevae_samples.hpp"
#include "support/catch.hpp"

namespace cevae_tests {

using namespace cevae_samples;
using Networks = detail::CevaeNetworks;

/// Compares the gradient of the sum of `record`'s entries by `matrix` with central differences.
void check_slopes(nn::Matrix& matrix, const std::function<nn::Var(nn::Tape&)>& record) {
  nn::Tape tape;
  tape.backward(record(tape));
  const nn::Matrix slopes = tape.variable(matrix).gradient();
  REQUIRE(slopes.cwiseAbs().maxCoeff() > 1e-3);
  for (nn::Index k = 0; k < matrix.size(); k += 1 + matrix.size() / 23) {
    const auto at = [&](float step) {
      const float kept = std::exchange(matrix(k), matrix(k) + step);
      tape.clear();
      const double total = record(tape).value().cast<double>().sum();
      matrix(k) = kept;
      return total;
    };
    REQUIRE(slopes(k) == Approx((at(0.01F) - at(-0.01F)) / 0.02).epsilon(0.02).margin(1e-3));
  }
}

TEST_CASE("the CEVAE's objective and predictions have the right gradients") {
  const Likelihood outcome = GENERATE(Likelihood::binary, Likelihood::real);
  Observations data = patients(8, outcome, 2).data;
  data.rows(1, 0) = data.rows(2, 7) = NAN;
  Networks model = detail::untrained_cevae(patient_columns(), data, small(outcome, 1));
  const detail::CevaeData read{model, data};
  const std::vector<nn::Index> all{0, 1, 2, 3, 4, 5, 6, 7};
  for (nn::Network& network : model.networks) {
    for (const nn::Parameter& parameter : network.parameters()) {
      check_slopes(*parameter.value, [&](nn::Tape& tape) {
        const Networks::Batch batch = read.gather(tape, all);
        return model.bound_loss(batch, 5, 0.7F) + model.treatment_guess_loss(batch) +
               model.outcome_guess_loss(batch);
      });
    }
  }
  nn::Matrix inputs = model.inputs(data.rows.topRows(1));
  nn::Matrix hidden = nn::Matrix::Constant(2, 6, 0.3F);
  for (const bool treated : {false, true}) {
    check_slopes(inputs, [&](nn::Tape& tape) { return model.score(tape.variable(inputs), treated); });
    check_slopes(hidden,
                 [&](nn::Tape& tape) { return model.score_of_latent(tape.variable(hidden), treated); });
  }
}

TEST_CASE("the CEVAE takes most of the confounding out of a known effect") {
  const Likelihood outcome = GENERATE(Likelihood::binary, Likelihood::real);
  const Patients made = patients(3000, outcome, 1);
  const double estimate = trained(outcome).average_effect(made.data.rows);
  CAPTURE(made.effect, made.naive, estimate);
  REQUIRE(made.naive > 2 * made.effect);
  CHECK(std::abs(estimate - made.effect) < (made.naive - made.effect) / 5);
  CHECK(std::abs(estimate - made.effect) < made.effect / 2);
}

TEST_CASE("a CEVAE's answer for a row does not depend on the other rows") {
  const Cevae& cevae = trained(Likelihood::binary);
  nn::Matrix rows = patients(600, Likelihood::binary, 3).data.rows;
  rows(599, 2) = NAN;
  const std::vector<double> effects = cevae.effects(rows);
  const nn::Matrix codes = cevae.encode(rows).latent;
  for (const nn::Index i : {0, 511, 512, 599}) {
    CHECK(cevae.effects(rows.row(i))[0] == effects.data()[i]);
    CHECK((cevae.encode(nn::Matrix{rows.row(i)}).latent == codes.row(i)));
  }
  CHECK(cevae.effects(rows.topRows(0)).empty());
}

TEST_CASE("a CEVAE decodes people, copies what it is conditioned on, and finds odd people unlikely") {
  static_assert(DensityManifold<Cevae>);
  const Cevae& cevae = trained(Likelihood::binary);
  const Observations data = patients(200, Likelihood::binary, 4).data;
  const nn::Matrix given = as_decoded(cevae.columns(), data.rows);
  for (const LatentCode& code : {cevae.encode(data.rows), cevae.encode(data)}) {
    const nn::Matrix decoded = decode(cevae, code);
    CHECK((decoded.col(0) - given.col(0)).cwiseAbs().mean() < 0.35);
    CHECK((decoded.col(1) == given.col(1)));
    CHECK((decoded.middleCols(5, 2) == given.middleCols(5, 2)));
  }
  const nn::Matrix rows{{1.5, 50, 42, 0, 0, 0, 2, 0}, {1.5, 50, 9, 4, 1, 0, 0, 1}};
  const std::vector<double> densities = cevae.log_density(rows);
  CHECK(densities[0] > densities[1] + 5);
}

Cevae load(const std::string& bytes) {
  std::istringstream in{bytes};
  return Cevae::load(in);
}

TEST_CASE("a CEVAE reads back exactly, and a spoilt file is refused") {
  const Cevae& cevae = trained(GENERATE(Likelihood::binary, Likelihood::real));
  std::ostringstream out;
  cevae.save(out);
  const std::string good = out.str();
  const nn::Matrix rows = patients(20, Likelihood::binary, 5).data.rows;
  const Cevae copy = load(good);
  CHECK(copy.effects(rows) == cevae.effects(rows));
  CHECK(copy.log_density(rows) == cevae.log_density(rows));
  CHECK(copy.validation_loss() == cevae.validation_loss());
  for (std::size_t i = 0; i < good.size(); i += 97) {
    REQUIRE_THROWS_WITH(load(good.substr(0, i)), contains("cut off"));
    std::string bad = good;
    bad[i] ^= 0x40;
    REQUIRE_THROWS_AS(load(bad), Error);
  }
  CHECK_THROWS_WITH(load(good.substr(0, 8) + '\3' + good.substr(9)), contains("format version 3"));
  std::ostringstream other;
  nn::Network{{.inputs = 2, .outputs = 1}}.save(other);
  CHECK_THROWS_WITH(load(other.str()), contains("not a CEVAE file"));
  CHECK_THROWS_WITH(load(good.substr(0, good.find("RCRS-NET")) + other.str()), contains("do not fit"));
}

TEST_CASE("a CEVAE of format version 1 still gives the answers of release 0.1.0") {
  std::ifstream in{RECOURSE_SOURCE_DIR "/tests/manifold/version-1.cevae", std::ios::binary};
  const Cevae cevae = Cevae::load(in);
  const nn::Matrix rows{{0.5F, 50, 20, 2, 0, 1, 1, 0}, {-1, 35, NAN, 4, 1, 0, 0, 2}};
  const auto near = [](const std::vector<double>& values) {
    return Catch::Matchers::Approx(values).margin(1e-4);
  };
  CHECK_THAT(cevae.expected_outcomes(rows, 0), near({0.534026, 0.475846}));
  CHECK_THAT(cevae.expected_outcomes(rows, 1), near({0.542304, 0.623968}));
  CHECK_THAT(cevae.log_density(rows), near({-7.62077, -8.72829}));
  CHECK(cevae.average_effect(rows.topRows(1)) == Approx(0.008279).margin(1e-5));
  const nn::Matrix decoded{
      {0.04217F, 50, 17.457F, 1.14461F, 0.68979F, 0, 1, 1.09785F, 0.36787F, 0.29445F, 0.33769F}};
  CHECK((decode(cevae, cevae.encode(rows)).topRows(1) - decoded).cwiseAbs().maxCoeff() < 1e-3);
  CHECK((cevae.treatment_column().value_of("1") == 1 && !cevae.training_effect()));
}

TEST_CASE("a CEVAE refuses data and options that it cannot use") {
  Observations data = patients(20, Likelihood::binary, 6).data;
  CevaeOptions options = small(Likelihood::binary, 1);
  const auto refused = [&](const char* words) {
    CHECK_THROWS_WITH(Cevae::train(patient_columns(), data, options), contains(words));
    data = patients(20, Likelihood::binary, 6).data;
    options = small(Likelihood::binary, 1);
  };
  data.outcomes.pop_back();
  refused("19 outcomes");
  data.treatments[3] = 2;
  refused("row 3: the treatment is 2");
  data.outcomes[4] = 0.5;
  refused("row 4: the outcome is 0.5");
  data.outcomes[4] = NAN;
  refused("must be known");
  data.treatments.assign(20, 1);
  refused("no one had treatment 0");
  data.rows(2, 7) = 3;
  refused("'work' cannot be 3");
  options.draws = 3;
  refused("draws is 3");
  options.latent = 0;
  refused("latent is 0");
  options.outcome = Likelihood::count;
  refused("binary or real");
  options.training.time_limit = {};
  refused("stopped before");
  const Cevae& cevae = trained(Likelihood::binary);
  CHECK_THROWS_WITH(cevae.expected_outcomes(data.rows, -1), contains("treatment is -1"));
  CHECK_THROWS_WITH(cevae.effects(data.rows.leftCols(3)), contains("8 columns"));
  CHECK_THROWS_WITH(cevae.average_effect(data.rows.topRows(0)), contains("at least one row"));
}

TEST_CASE("a CEVAE needs no conditioned column") {
  std::vector<ManifoldColumn> columns = patient_columns();
  for (ManifoldColumn& column : columns) column.conditioned = false;
  const Observations data = patients(40, Likelihood::binary, 7).data;
  const Cevae cevae = Cevae::train(columns, data, small(Likelihood::binary, 1));
  CHECK(std::abs(cevae.average_effect(data.rows)) < 1);
  CHECK(decode(cevae, cevae.encode(data)).allFinite());
}

}  // namespace cevae_tests
