// The code of docs/networks.md and causal.md, on made-up people.

#include <array>
#include <vector>

#include "cevae_samples.hpp"
#include "recourse/training.hpp"
#include "support/catch.hpp"

namespace manual_tests {

using namespace recourse;

TEST_CASE("the manual's code for networks runs") {
  const Observations data = cevae_samples::patients(200, Likelihood::binary, 1).data;
  const nn::Matrix inputs = data.rows.leftCols(3);
  const std::vector<int> labels(data.outcomes.begin(), data.outcomes.end());

  const nn::Examples examples{.inputs = inputs, .labels = labels};
  nn::Network network{{.inputs = 3, .hidden = {64, 64}, .outputs = 2, .output = nn::Output::softmax}};
  network.standardize_inputs(examples.inputs);
  nn::train(network, examples, {.epochs = 50, .schedule = nn::warm_cosine});
  const NetworkModel model{{"fitness", "age", "income"}, network};

  nn::Tape tape;
  const nn::Var x = tape.variable(inputs);
  tape.backward(mean(softmax_cross_entropy(network.logits(x), labels)));
  const nn::View slopes = x.gradient();

  const Problem problem{model, Rules{}};
  CHECK(problem.probability(std::array{1.5, 50.0, 40.0}) > problem.probability(std::array{-1.5, 50.0, 10.0}));
  CHECK((slopes.rows() == 200 && slopes.norm() > 0));
}

TEST_CASE("the manual's code for causal recourse runs") {
  const Observations data = cevae_samples::patients(100, Likelihood::binary, 1).data;
  nn::Matrix rows(100, 3);
  rows << data.rows.col(1), data.rows.col(3), data.rows.col(4);
  const auto& treatments = data.treatments;
  const auto& outcomes = data.outcomes;
  const std::array person{50.0, 5.0, 1.0};

  const std::vector<ManifoldColumn> columns{
      {.name = "age", .conditioned = true}, {"visits", Likelihood::count}, {"smokes", Likelihood::binary}};
  const Observations seen{rows, treatments, outcomes};
  const Cevae cevae = Cevae::train(CausalTable{columns, seen});
  const EffectEstimate estimate = cevae.estimate_effect(seen);
  const auto [low, high] = estimate.interval(0.95);

  const Rules rules{.defaults = {.unit_cost = 1}};
  const Revise search = causal_recourse(cevae, 1, rules);  // under do(t = 1)
  const Result result = search(person);

  CHECK((low < estimate.effect && estimate.effect < high && cevae.average_effect(rows) > 0));
  CHECK((result.status == Status::approved || result.status == Status::feasible));
}

}  // namespace manual_tests
