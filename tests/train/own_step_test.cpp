#include "kerata/kerata.h"
#include "support/testing.h"

// A train_step and a test_step of the user's, and losses that layers add.
namespace kerata::test {
namespace {

const FitOptions kShortLastBatch{.batch_size = 5, .epochs = 2, .verbose = 0};

TEST(OwnStep, ThatDoesWhatTheUsualOneDoesGivesItsResults) {
  const Array x = random_array({13, 3}, 1), y = random_array({13, 2}, 2);
  const auto train = [&](bool own) {
    set_random_seed(1);
    Sequential model{Input({3}), Dense(4, {.kernel_regularizer = L2(0.1), .activity_regularizer = L1(0.1)}),
                     BatchNormalization(), Dropout(0.3), Dense(2)};
    CompileOptions options{.optimizer = SGD({.momentum = 0.5}), .loss = "mse", .metrics = {"mae"}};
    const auto loss = [&](StepContext& step) { return step.compute_loss({model(step.x()[0])}); };
    if (own) {
      options.train_step = [&](StepContext& step) {
        step.minimize(model.optimizer(), model.trainable_weights(), [&] { return loss(step); });
      };
      options.test_step = loss;
    }
    model.compile(options);
    FitOptions fit = kShortLastBatch;
    fit.validation_data = {x, y};
    return std::pair(model.fit(x, y, fit).epochs.back(), model.get_weights());
  };
  const auto [logs, weights] = train(true);
  const auto [usual_logs, usual_weights] = train(false);
  EXPECT_LT(relative_error(weights, usual_weights), 1e-5);
  for (const auto& [name, value] : usual_logs) EXPECT_NEAR(logs[name], value, 1e-5 * value) << name;
}

// The generator is no part of the model that `fit` is called on, and the loss looks across rows.
struct TinyGan {
  explicit TinyGan(const Placement& placement = {}) {
    set_random_seed(1);
    generator = Sequential{Input({2}), Dense(3), BatchNormalization()};
    critic = Sequential{Input({3}), Dropout(0.2), Dense(4, {.activation = "tanh"}), Dense(1, {.use_bias = false})};
    critic.to(Strategy(placement));
    critic.compile({.train_step = [this](StepContext& step) {
      const auto gap = [&] {
        const Tensor fakes = generator(step.normal({step.rows(), 2}));
        const Tensor on_fakes = mean(critic(fakes));
        return on_fakes - max(critic(step.x()[0]));
      };
      step.log("gap", step.minimize(critic_optimizer, critic.trainable_weights(), gap));
      step.minimize(generator_optimizer, generator.trainable_weights(), [&] { return -gap(); });
      step.log("mean_input", step.x()[0]);
    }});
  }

  History fit(const std::vector<CallbackRef>& callbacks = {}) {
    FitOptions options = kShortLastBatch;
    options.callbacks = callbacks;
    return critic.fit(x, {}, options);
  }

  Array x = random_array({13, 3}, 1);
  Model generator, critic;
  Optimizer generator_optimizer = SGD({.learning_rate = 0.1, .momentum = 0.5}),
            critic_optimizer = SGD({.learning_rate = 0.1, .momentum = 0.5});
};

TEST(OwnStep, GivesTheSameOnEightReplicas) {
  TinyGan alone, shared(Placement::of_type("xla-cpu", 8));
  const Logs expected = alone.fit().epochs.back(), found = shared.fit().epochs.back();
  EXPECT_EQ(found.names(), (std::vector<std::string>{"gap", "mean_input"}));
  EXPECT_NEAR(found["mean_input"], mean(alone.x).item(), 1e-6);
  EXPECT_NEAR(found["gap"], expected["gap"], 1e-5);
  EXPECT_LT(relative_error(shared.generator.get_weights(), alone.generator.get_weights()), 1e-5);
}

TEST(OwnStep, ResumesBitForBitFromEveryStep) {
  TinyGan unbroken;
  const History expected = unbroken.fit();
  for (int last = 2; last <= 6; ++last) {
    const TemporaryFolder folder;
    const auto backup = [&] { return BackupAndRestore(folder / "run", {.save_freq = 1}); };
    const auto crash = [&](Progress& progress) {
      if (progress.total_steps == last) throw std::runtime_error("killed");
    };
    EXPECT_THROW(TinyGan().fit({LambdaCallback({.on_train_batch_end = crash}), backup()}), std::runtime_error);
    TinyGan resumed;
    int steps = 0;
    EXPECT_EQ(resumed.fit({LambdaCallback({.on_train_batch_end = [&](Progress&) { ++steps; }}), backup()})["gap"],
              expected["gap"]);
    EXPECT_EQ(steps, 7 - last);
    EXPECT_EQ(resumed.generator.get_weights(), unbroken.generator.get_weights());
  }
}

TEST(OwnStep, ReportsABadIndexAndALogThatIsNotFinite) {
  Sequential model{Input({1}), Dense(1)};
  const Variable count(Array::scalar(0));
  model.compile({.train_step = [&](StepContext& step) {
    count.assign(count + 1);
    step.log("found", take(arange(3), cast(step.x()[0], DType::Int32)));
  }});
  EXPECT_THROW(model.fit(Array::full({2, 1}, 5), {}, {.verbose = 0}), InputError);
  EXPECT_EQ(count.to_array().item(), 0);
  model.compile({.train_step = [](StepContext& step) { step.log("root", sqrt(-step.x()[0])); }});
  EXPECT_THROW(model.fit(Array::full({2, 1}, 5), {}, {.verbose = 0}), Error);
}

TEST(OwnStep, RefusesOutputsThatWereComputedBeforeMinimize) {
  Sequential model{Input({1}), Dense(1, {.kernel_regularizer = L2(0.1)})};
  model.compile({.loss = "mse", .train_step = [&](StepContext& step) {
                   const Tensor early = model(step.x()[0]);
                   step.minimize(model.optimizer(), model.trainable_weights(),
                                 [&] { return step.compute_loss({early}); });
                 }});
  EXPECT_THROW(model.fit(random_array({2, 1}, 1), random_array({2, 1}, 2), {.verbose = 0}), InputError);
}

TEST(AddLoss, TrainsAModelWithNoTargetsAsALossDoes) {
  struct Pull : UnaryLayer {
    Tensor call(const Tensor& x, Call& call) const override {
      call.add_loss(mean(square(x)) / 2);
      call.add_mean_loss(square(x) / 2);
      return x;
    }
  };
  const Array x = random_array({13, 3}, 1);
  Sequential plain{Input({3}), Dense(2)}, pulled{Input({3}), Dense(2), make_layer<Pull>()};
  pulled.set_weights(plain.get_weights());
  pulled.to(Strategy(Placement::of_type("xla-cpu", 2)));
  plain.compile({.optimizer = "sgd"});
  EXPECT_THROW(plain.fit(x, {}), InputError);
  plain.compile({.optimizer = "sgd", .loss = "mse"});
  pulled.compile({.optimizer = "sgd"});
  const FitOptions options{.batch_size = 5, .verbose = 0, .shuffle = false};
  EXPECT_NEAR(pulled.fit(x, {}, options)["loss"][0], plain.fit(x, Array::zeros({13, 2}), options)["loss"][0], 1e-6);
  EXPECT_LT(relative_error(pulled.get_weights(), plain.get_weights()), 1e-6);
}

TEST(SwapEMAWeights, ValidatesWithTheAveragesAndLeavesTheTrainingAlone) {
  const Array x = random_array({13, 3}, 1), y = random_array({13, 1}, 2);
  const auto train = [&](const std::vector<CallbackRef>& callbacks) {
    set_random_seed(1);
    Sequential model{Input({3}), Dense(1)};
    model.compile({.optimizer = SGD({.learning_rate = 0.2, .use_ema = true, .ema_momentum = 0.8}), .loss = "mse"});
    const History history = model.fit(
        x, y, {.batch_size = 5, .epochs = 2, .verbose = 0, .callbacks = callbacks, .validation_data = {x, y}});
    return std::pair(history["val_loss"].back(), model.evaluate(x, y, {.batch_size = 5, .verbose = 0})["loss"]);
  };
  const auto [plain_validation, final_loss] = train({});
  EXPECT_NE(plain_validation, final_loss);
  EXPECT_EQ(train({SwapEMAWeights({.swap_on_epoch = true})}), std::pair(final_loss, final_loss));
}

}  // namespace
}  // namespace kerata::test
