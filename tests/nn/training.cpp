#include <cfloat>
#include <cmath>
#include <vector>

#include "samples.hpp"

namespace nn_training {

using namespace nn_samples;

Architecture classifier() { return {.inputs = 3, .hidden = {24}, .outputs = 4, .output = Output::softmax}; }

TEST_CASE("a softmax network learns classes, with dropout and batch normalisation") {
  Architecture shape = classifier();
  shape.dropout = 0.1F;
  shape.batch_norm = true;
  Network network{shape};
  train(network, quadrants(1000, 1), {.epochs = 30, .learning_rate = 0.02, .schedule = warm_cosine});
  const Examples test = quadrants(500, 2);
  const std::vector<int> found = network.classify(test.inputs);
  int right = 0;
  for (std::size_t i = 0; i < found.size(); ++i) right += found[i] == test.labels[i] ? 1 : 0;
  CHECK(right > 470);
}

TEST_CASE("each loss on targets learns an exclusive or") {
  const Output output = GENERATE(Output::linear, Output::sigmoid);
  Network network{{.inputs = 3, .hidden = {24, 24}, .outputs = 2, .output = output}};
  train(network, quadrants(1000, 1), {.epochs = 40, .learning_rate = 0.01});
  const Examples test = quadrants(500, 2);
  const Matrix found = network.predict(test.inputs);
  int right = 0;
  for (Index i = 0; i < found.size(); ++i) right += std::abs(found(i) - test.targets(i)) < 0.5F ? 1 : 0;
  CHECK(right > 940);
}

TEST_CASE("Adam takes the published steps, with penalties on weights alone") {
  Matrix weight = Matrix::Ones(1, 1);
  Matrix offset = Matrix::Ones(1, 1);
  detail::Adam adam{{{&weight, Parameter::Role::weight}, {&offset, Parameter::Role::offset}},
                    {.l1 = 0.3, .l2 = 2}};
  double expected = 1;
  double first = 0;
  double second = 0;
  Tape tape;
  for (int step = 1; step <= 40; ++step) {
    tape.clear();
    tape.backward(-0.5F * tape.variable(weight));
    adam.step(tape, 0.1);
    const double gradient = -0.5 + std::copysign(0.3, expected) + 4 * expected;
    first = 0.9 * first + 0.1 * gradient;
    second = 0.999 * second + 0.001 * gradient * gradient;
    expected -=
        0.1 * first / (1 - std::pow(0.9, step)) / (std::sqrt(second / (1 - std::pow(0.999, step))) + 1e-8);
    REQUIRE(weight(0) == Approx(expected).margin(1e-4));
  }
  CHECK(offset(0) == 1);
}

TEST_CASE("the seed fixes the result, and the thread count does not change it") {
  const auto trained = [](std::uint64_t seed, int threads) {
    Network network{{.inputs = 3,
                     .hidden = {270, 21},
                     .outputs = 261,
                     .output = Output::softmax,
                     .activation = Activation::elu,
                     .dropout = 0.3F,
                     .batch_norm = true}};
    train(network, quadrants(700, 1), {.epochs = 2, .batch_size = 700, .seed = seed, .threads = threads});
    return recourse::detail::fnv1a(bytes_of(network));
  };
  const std::uint64_t alone = trained(1, 1);
  CHECK(trained(1, 2) == alone);
  CHECK(trained(1, 5) == alone);
  CHECK(trained(2, 1) != alone);
}

TEST_CASE("a row's prediction does not depend on its batch") {
  const Network network{{.inputs = 3,
                         .hidden = {301, 21},
                         .outputs = 5,
                         .output = Output::softmax,
                         .activation = Activation::gelu,
                         .batch_norm = true}};
  const Matrix inputs = quadrants(251, 1).inputs;
  const Matrix together = network.predict(inputs);
  for (Index i = 0; i < inputs.rows(); ++i) {
    const Matrix alone = network.predict(inputs.row(i));
    REQUIRE(std::equal(alone.data(), alone.data() + 5, &together(i, 0)));
  }
}

TEST_CASE("early stopping restores the best epoch, running averages included") {
  Architecture shape = classifier();
  shape.batch_norm = true;
  Network network{shape};
  const std::vector<double> script{5, 4, 2, 3, 2, 6, 0};
  std::vector<std::string> seen;
  const auto metric = [&](const Network& now) {
    seen.push_back(bytes_of(now));
    return script.at(seen.size() - 1);
  };
  const TrainingResult result = train(network, quadrants(100, 1), {.patience = 3}, {.metric = metric});
  CHECK(result.ending == Ending::no_improvement);
  CHECK(result.epochs == 6);
  CHECK(result.best.epoch == 3);
  CHECK((bytes_of(network) == seen[2] && seen[2] != seen[5]));
}

TEST_CASE("the validation loss is that of the held-out examples, and stops overfitting") {
  Examples examples = quadrants(60, 1);
  Random{1}.shuffle(examples.labels);
  const Examples held = quadrants(201, 2);
  const bool given = GENERATE(false, true);
  Network network{classifier()};
  const TrainingResult result = train(network, examples, {.epochs = 500, .learning_rate = 0.01},
                                      {.validation_share = 0.3, .validation = given ? &held : nullptr});
  CHECK(result.ending == Ending::no_improvement);
  const Matrix found = network.predict(held.inputs);
  double loss = 0;
  for (Index i = 0; i < 201; ++i) loss -= std::log(found(i, held.labels.data()[i])) / 201;
  CHECK((result.best.validation == Approx(loss).epsilon(1e-4)) == given);
}

TEST_CASE("training can be watched, cancelled and capped") {
  Network network{classifier()};
  std::stop_source source;
  const auto observer = [&](const Progress& progress) {
    if (progress.epoch == 2) source.request_stop();
  };
  const TrainingResult result =
      train(network, quadrants(100, 1), {.observer = observer, .stop = source.get_token()});
  CHECK(result.ending == Ending::cancelled);
  CHECK(result.epochs == 2);
  const TrainingOptions endless{
      .epochs = 1 << 30, .patience = 0, .time_limit = std::chrono::milliseconds{20}};
  CHECK(train(network, quadrants(100, 1), endless).ending == Ending::time_limit);
  CHECK(train(network, quadrants(1, 1), {.epochs = 2}).ending == Ending::all_epochs);
}

TEST_CASE("diverging training says so, and leaves usable weights") {
  const double rate = GENERATE(1e3, 1e30);
  Network network{{.inputs = 3, .hidden = {16, 16}, .outputs = 2}};
  const Examples examples = quadrants(300, 1);
  CHECK_THROWS_WITH(train(network, examples, {.learning_rate = rate}), contains("training diverged"));
  CHECK(detail::all_finite(network.predict(examples.inputs)));
}

TEST_CASE("bad examples and options are named") {
  Network network{classifier()};
  Examples examples = quadrants(10, 1);
  CHECK_THROWS_WITH(train(network, {}), contains("no training examples"));
  CHECK_THROWS_WITH(train(network, examples, {.batch_size = 0}), contains("batch_size is 0"));
  CHECK_THROWS_WITH(train(network, examples, {.penalty = {.l2 = -1}}), contains("l2 is -1"));
  CHECK_THROWS_WITH(train(network, examples, {.threads = -1}), contains("threads is -1"));
  CHECK_THROWS_WITH(train(network, examples, {}, {.validation_share = 1}), contains("validation_share is 1"));
  examples.labels[4] = 4;
  CHECK_THROWS_WITH(train(network, examples), contains("row 4 has label 4"));
  examples.inputs(7, 2) = NAN;
  CHECK_THROWS_WITH(train(network, examples), contains("row 7, column 2"));
  CHECK_THROWS_WITH(Network({.inputs = 100000, .outputs = 100000}), contains("the limit is"));
}

#if defined(__SSE__) || defined(__aarch64__)
TEST_CASE("operations flush denormals, and leave the caller's arithmetic alone") {
  const Matrix tiny = Matrix::Constant(400, 400, FLT_MIN);
  Tape tape{2};
  const Var quarter = 0.25F * tape.constant(tiny);
  CHECK(std::count(quarter.value().data(), quarter.value().data() + tiny.size(), 0.0F) == tiny.size());
  const volatile float smallest = FLT_MIN;
  CHECK(smallest / 4 > 0);
}
#endif

}  // namespace nn_training
