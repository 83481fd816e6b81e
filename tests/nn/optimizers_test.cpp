#include "kerata/optimizers.h"

#include <cmath>

#include "kerata/constraints.h"
#include "kerata/function.h"
#include "kerata/schedules.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

Weight weight_of(const Array& value, const std::string& name = "w", const Constraint& constraint = {}) {
  return {Variable(value, name), {}, constraint, true};
}

// Where a weight that starts at 1 is after steps with these gradients.
double after_steps(const Optimizer& optimizer, std::initializer_list<float> gradients) {
  const Weight weight = weight_of(Array::scalar(1));
  const auto step = function([&](const Tensor& gradient) { optimizer.apply({gradient}, {weight}); });
  for (const float gradient : gradients) step(Array::scalar(gradient));
  return weight.to_array().item();
}

std::vector<std::string> state_names(const Variables& variables) {
  std::vector<std::string> names;
  for (const Variable& variable : variables) names.push_back(variable.name());
  return names;
}

Optimizer optimizer_from(const char* json) {
  Optimizer optimizer;
  from_config(Config::parse(json), optimizer);
  return optimizer;
}

TEST(Optimizers, TakeKnownSteps) {
  EXPECT_FLOAT_EQ(after_steps(SGD({.learning_rate = 0.1}), {1, 2}), 0.7);
  EXPECT_FLOAT_EQ(after_steps(SGD({.learning_rate = 0.1, .momentum = 0.5}), {1, 2}), 0.65);
  EXPECT_FLOAT_EQ(after_steps(SGD({.learning_rate = 0.1, .momentum = 0.5, .nesterov = true}), {1, 2}), 0.525);
  EXPECT_FLOAT_EQ(after_steps(SGD({.learning_rate = 0.1, .weight_decay = 0.5}), {1}), 0.85);
  // With a steady gradient, Adam moves by the learning rate whatever the gradient's size.
  EXPECT_NEAR(after_steps(Adam({.learning_rate = 0.1}), {50, 50, 50}), 0.7, 1e-5);
  EXPECT_FLOAT_EQ(after_steps(AdamW({.learning_rate = 0.5}), {0}), 0.998);
  EXPECT_FLOAT_EQ(after_steps(RMSprop({.learning_rate = 0.1, .rho = 0.75}), {8}), 0.8);
  EXPECT_FLOAT_EQ(after_steps(Adagrad({.learning_rate = 0.5, .initial_accumulator_value = 9}), {4}), 0.6);
}

TEST(Optimizers, ClipInThreeWays) {
  const auto moves = [](const SGDOptions& options) {
    const Weights weights{weight_of(Array::zeros({2})), weight_of(Array::zeros({1})), weight_of(Array::zeros({1}))};
    SGD(options).apply({Array({2}, {-3, 4}), Array({1}, {-12}), Array({1}, {0})}, weights);
    return concatenate(Arrays{weights[0].to_array(), weights[1].to_array(), weights[2].to_array()});
  };
  EXPECT_EQ(moves({.learning_rate = 1, .clipvalue = 3.5}), Array({4}, {3, -3.5, 3.5, 0}));
  EXPECT_EQ(moves({.learning_rate = 1, .clipnorm = 6}), Array({4}, {3, -4, 6, 0}));
  EXPECT_EQ(moves({.learning_rate = 1, .global_clipnorm = 6.5}), Array({4}, {1.5, -2, 6, 0}));
}

TEST(Optimizers, ApplyTheConstraintAfterTheUpdate) {
  const Weight weight = weight_of(Array({2}, {1, 1}), "w", NonNeg());
  SGD({.learning_rate = 1}).apply({Array({2}, {3, -3})}, {weight});
  EXPECT_EQ(weight.to_array(), Array({2}, {0, 4}));
}

TEST(Optimizers, ACompiledStepFollowsTheLearningRateAndCountsItself) {
  const SGD optimizer({.learning_rate = 1});
  const Weight weight = weight_of(Array::scalar(0));
  const auto step = function([&](const Tensor& gradient) { optimizer.apply({gradient}, {weight}); });
  step(Array::scalar(1));
  optimizer.set_learning_rate(0.25);
  step(Array::scalar(1));
  EXPECT_EQ(weight.to_array().item(), -1.25);
  EXPECT_EQ(optimizer.iterations().to_array(), Array::scalar(2, DType::Int32));
  EXPECT_EQ(to_config(optimizer).at("config").at("learning_rate"), Config(0.25));
}

TEST(Optimizers, ListTheirStateAsKerasDoes) {
  const Weight a = weight_of(Array::zeros({1}), "a"), b = weight_of(Array::zeros({2}), "b");
  const Adam adam({.amsgrad = true});
  adam.build({b});
  adam.apply({Array({1}, {1}), Array({2}, {1, 1})}, {a, b});  // As when a layer is thawed.
  using Names = std::vector<std::string>;
  EXPECT_EQ(state_names(adam.variables({a, b})),
            (Names{"iteration", "learning_rate", "a/momentum", "a/velocity", "b/momentum", "b/velocity",
                   "a/velocity_hat", "b/velocity_hat"}));
  EXPECT_EQ(adam.variables().size(), 8);
  EXPECT_EQ(state_names(Nadam({.learning_rate = CosineDecay(0.1, 5)}).variables({a})),
            (Names{"iteration", "a/momentum", "a/velocity", "momentum_product"}));
}

TEST(Optimizers, ReadKeras2Configs) {
  const Optimizer adam = optimizer_from(R"({"class_name": "Adam", "config": {"lr": 0.5, "beta_1": 0.8, "decay": 0.0,
                                                                             "epsilon": null, "amsgrad": false}})");
  EXPECT_EQ(to_config(adam), to_config(Adam({.learning_rate = 0.5, .beta_1 = 0.8})));
  const Optimizer decaying = optimizer_from(R"({"class_name": "SGD", "config": {"lr": 0.3, "decay": 0.5}})");
  EXPECT_FLOAT_EQ(after_steps(decaying, {1, 1}), 1 - 0.3 - 0.2);
  const Optimizer nadam = optimizer_from(R"({"class_name": "Nadam", "config": {"decay": 0.004000000189989805}})");
  EXPECT_EQ(to_config(nadam), to_config(Nadam()));
}

TEST(Optimizers, RefuseWhatMakesNoSense) {
  EXPECT_TRUE(rejects([] { Adam({.learning_rate = -1}); }, {"Adam", "learning_rate", "-1"}));
  EXPECT_TRUE(rejects([] { Adam({.beta_1 = 1}); }, {"beta_1"}));
  EXPECT_TRUE(rejects([] { SGD({.clipnorm = 1, .clipvalue = 1}); }, {"only one"}));
  EXPECT_TRUE(rejects([] { SGD().set_learning_rate(std::nan("")); }, {"learning_rate", "nan"}));
  EXPECT_TRUE(rejects([] { SGD({.learning_rate = CosineDecay(1, 5)}).set_learning_rate(1); }, {"schedule"}));
  EXPECT_TRUE(rejects([] { SGD().apply({Array::zeros({3})}, {weight_of(Array::zeros({3, 1}))}); }, {"'w'", "(3, 1)"}));
  EXPECT_TRUE(rejects([] { SGD().apply({}, {weight_of(Array::zeros({3}))}); }, {"1 weights", "found 0"}));
  EXPECT_TRUE(rejects(
      [] { optimizer_from(R"({"class_name": "SGD", "config": {"use_ema": true, "gradient_accumulation_steps": 1}})"); },
      {"gradient_accumulation_steps", "at least 2"}));
}

TEST(Schedules, GiveKnownRates) {
  const std::vector<std::pair<Schedule, std::vector<float>>> cases = {
      {ExponentialDecay(8, 2, 0.25), {8, 4, 2, 1, 0.5, 0.25, 0.125}},
      {ExponentialDecay(8, 3, 0.5, {.staircase = true}), {8, 8, 8, 4, 4, 4, 2}},
      {InverseTimeDecay(6, 2, 1, {.staircase = true}), {6, 6, 3, 3, 2, 2, 1.5}},
      {PiecewiseConstantDecay({1, 4}, {3, 2, 1}), {3, 3, 2, 2, 2, 1, 1}},
      {PolynomialDecay(17, 4, {.end_learning_rate = 1, .power = 2}), {17, 10, 5, 2, 1, 1, 1}},
      {PolynomialDecay(6, 3, {.end_learning_rate = 0, .cycle = true}), {6, 4, 2, 0, 2, 1, 0}},
      {CosineDecay(0, 3, {.warmup_target = 4, .warmup_steps = 2}), {0, 2, 4, 3, 1, 0, 0}},
      {CosineDecayRestarts(4, 3, {.t_mul = 1, .m_mul = 0.5}), {4, 3, 1, 2, 1.5, 0.5, 1}},
      {CosineDecayRestarts(4, 1, {.t_mul = 3}), {4, 4, 3, 1, 4, 3.879385, 3.532089}},
  };
  for (const auto& [schedule, expected] : cases) {
    const auto rate_at = function([&](const Tensor& step) { return schedule.impl().call(step); });
    for (int step = 0; step < std::ssize(expected); ++step) {
      EXPECT_NEAR(rate_at(Array::scalar(step)).item(), expected[step], 1e-5) << schedule.class_name() << " " << step;
    }
  }
}

TEST(Schedules, ChangeAtTheExactStep) {
  for (const int period : {41, 47, 469, 1000, 1875}) {
    const Tensor starts = arange(12, DType::Float32) * period;
    const Array halved = ExponentialDecay(2048, period, 0.5, {.staircase = true}).impl().call(starts).to_array();
    for (int i = 0; i < 12; ++i) EXPECT_NEAR(halved.at(i), 2048 >> i, 0.01) << period;
    const Tensor restarts = (power(2, arange(10, DType::Float32)) - 1) * period;
    EXPECT_GT(min(CosineDecayRestarts(1, period).impl().call(floor(restarts + 0.5))).item(), 0.99) << period;
  }
}

TEST(Schedules, RefuseWhatMakesNoSense) {
  EXPECT_TRUE(rejects([] { ExponentialDecay(0.1, 0, 0.5); }, {"ExponentialDecay", "decay_steps"}));
  EXPECT_TRUE(rejects([] { PiecewiseConstantDecay({5}, {1}); }, {"2 values", "found 1"}));
  EXPECT_TRUE(rejects([] { PiecewiseConstantDecay({5, 2}, {3, 2, 1}); }, {"ascending"}));
}

}  // namespace
}  // namespace kerata::test
