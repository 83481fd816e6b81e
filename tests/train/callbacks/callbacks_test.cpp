#include "kerata/callbacks.h"

#include <cmath>

#include "kerata/layers.h"
#include "kerata/model.h"
#include "kerata/optimizers.h"
#include "kerata/schedules.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// Logs a given series, one value an epoch.
class ScriptedLog : public Callback {
 public:
  ScriptedLog(std::string name, std::vector<double> values) : name_(std::move(name)), values_(std::move(values)) {}
  void on_epoch_end(Progress& progress, Logs& logs) override { logs.set(name_, values_.at(progress.epoch)); }

 private:
  std::string name_;
  std::vector<double> values_;
};

// A model of one weight, which grows by the learning rate in each epoch.
class Callbacks : public ::testing::Test {
 protected:
  Callbacks() { compile(SGD({.learning_rate = 1})); }

  void compile(const Optimizer& optimizer) {
    const Metric custom("custom", [](const Tensor& /*y*/, const Tensor& p) { return p; });
    model.compile({.optimizer = optimizer, .loss = "mae", .metrics = {"accuracy", "mse", custom}});
  }
  History fit(const CallbackRef& callback, const std::vector<double>& values, const std::string& name = "val_loss") {
    return model.fit(Array({1, 1}, {1}), Array({1}, {1000}),
                     {.epochs = std::ssize(values), .verbose = 0, .callbacks = {ScriptedLog(name, values), callback}});
  }
  double weight() const { return model.get_weights()[0].item(); }

  Sequential model{Input({1}), Dense(1, {.use_bias = false, .kernel_initializer = "zeros"})};
};

TEST_F(Callbacks, EarlyStoppingStopsWhenItsPatienceRunsOut) {
  EarlyStopping stopping({.patience = 2});
  EXPECT_EQ(fit(stopping, {5, 6, 3, 4, 3, 1}).epochs.size(), 5);
  EXPECT_EQ(stopping.stopped_epoch(), 4);
  EXPECT_EQ(stopping.best_epoch(), 2);
  EXPECT_EQ(weight(), 5);
  EXPECT_EQ(fit(stopping, {9, 8, 7, 6}).epochs.size(), 4) << "a second run starts afresh";
  EXPECT_FALSE(stopping.stopped_epoch());
}

TEST_F(Callbacks, EarlyStoppingRestoresTheBestWeights) {
  fit(EarlyStopping({.patience = 1, .restore_best_weights = true}), {5, 3, 4, 1});
  EXPECT_EQ(weight(), 2);
}

TEST_F(Callbacks, EarlyStoppingRestoresTheBestWeightsWhenTheEpochsRunOut) {
  EXPECT_EQ(fit(EarlyStopping({.patience = 10, .restore_best_weights = true}), {NAN, 3, 4, 5}).epochs.size(), 4);
  EXPECT_EQ(weight(), 2);
}

TEST_F(Callbacks, EarlyStoppingHasKerasOptions) {
  EXPECT_EQ(fit(EarlyStopping({.min_delta = 0.5}), {5, 4, 3.75, 1}).epochs.size(), 3);
  EXPECT_EQ(fit(EarlyStopping({.start_from_epoch = 2}), {1, 2, 9, 8, 9, 1}).epochs.size(), 5);
  EXPECT_EQ(fit(EarlyStopping({.patience = 3, .baseline = 1}), {9, 8, 9, 9, 9, 9}).epochs.size(), 3);
}

TEST_F(Callbacks, AMonitorAsksTheMetricWhichWayIsBetter) {
  const auto epochs_while_rising = [&](const std::string& name, const std::string& mode = "auto") {
    return fit(EarlyStopping({.monitor = name, .mode = mode}), {1, 2, 3}, name).epochs.size();
  };
  EXPECT_EQ(epochs_while_rising("val_accuracy"), 3);
  EXPECT_EQ(epochs_while_rising("val_head_accuracy_1"), 3);
  EXPECT_EQ(epochs_while_rising("val_mse"), 2);
  EXPECT_EQ(epochs_while_rising("head_loss"), 2);
  EXPECT_EQ(epochs_while_rising("custom", "max"), 3);
  EXPECT_TRUE(rejects([&] { epochs_while_rising("custom"); }, {"custom", "mode"}));
}

TEST_F(Callbacks, AnUnknownMonitorIsRefusedBeforeTheFirstStep) {
  const TemporaryFolder folder;
  const Array x({1, 1}, {1}), y({1}, {1000});
  const auto refused = [&](const CallbackRef& callback, const ValidationData& validation, const std::string& why) {
    const FitOptions options{.verbose = 0, .callbacks = {TerminateOnNaN(), callback}, .validation_data = validation};
    return rejects([&] { model.fit(x, y, options); }, {why});
  };
  const auto best = folder / "best.keras";
  EXPECT_TRUE(refused(EarlyStopping(), {}, "give validation data"));
  EXPECT_TRUE(refused(ReduceLROnPlateau({.monitor = "val_acuracy"}), {x, y}, "val_accuracy"));
  EXPECT_TRUE(refused(EarlyStopping({.monitor = "val_custom"}), {x, y}, "rise or fall"));
  EXPECT_TRUE(refused(ModelCheckpoint(best, {.monitor = "mae", .save_best_only = true}), {x, y}, "\"mae\""));
  EXPECT_TRUE(refused(ModelCheckpoint(best, {.save_best_only = true, .save_freq = 9}), {x, y}, "end of an epoch"));
  EXPECT_TRUE(refused(ModelCheckpoint(folder / "{val_mae}.keras"), {x, y}, "cannot fill in"));
  EXPECT_EQ(weight(), 0);
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST_F(Callbacks, BehindACallbackThatMayLogItAMonitorIsRefusedAfterOneEpoch) {
  EXPECT_TRUE(rejects([&] { fit(EarlyStopping(), {1, 2, 3}, "other"); }, {"\"val_loss\"", "other"}));
  EXPECT_EQ(weight(), 1);
}

TEST_F(Callbacks, ReduceLROnPlateauWaitsCoolsDownAndStopsAtTheLeastRate) {
  const History history =
      fit(ReduceLROnPlateau({.factor = 0.25, .patience = 2, .cooldown = 2, .min_lr = 0.125}), {2, 1, 1, 1, 1, 1, 1, 1});
  EXPECT_EQ(history["learning_rate"], (std::vector<double>{1, 1, 1, 1, 0.25, 0.25, 0.25, 0.125}));
  EXPECT_EQ(weight(), 4.875);
}

TEST_F(Callbacks, LearningRateSchedulerSetsEachEpochsRate) {
  const auto halve = [](std::int64_t /*epoch*/, double rate) { return rate / 2; };
  EXPECT_EQ(fit(LearningRateScheduler(halve), {0, 0})["learning_rate"], (std::vector{0.5, 0.25}));
  fit(LearningRateScheduler([](std::int64_t epoch) { return 10.0 * epoch; }), {0, 0, 0});
  EXPECT_EQ(weight(), 30.75);
}

TEST_F(Callbacks, ChangingTheLearningRateCompilesNothing) {
  fit(Callback(), {0});
  const Compilations before = model.compilations();
  ASSERT_GT(before.seconds, 0);
  model.optimizer().set_learning_rate(4);
  fit(ReduceLROnPlateau({.factor = 0.5, .patience = 1}), {1, 1, 1});
  EXPECT_EQ(weight(), 1 + 4 + 4 + 2);
  EXPECT_EQ(model.compilations().count, before.count);
  EXPECT_EQ(model.compilations().seconds, before.seconds);
}

TEST_F(Callbacks, TerminateOnNaNEndsTheRunQuietlyAndTheBestWeightsComeBack) {
  const CapturedLog log;
  model.compile({.optimizer = SGD({.learning_rate = 1e15}), .loss = "mse"});
  const History history =
      model.fit(Array({1, 1}, {1}), Array({1}, {1}),
                {.epochs = 9,
                 .verbose = 0,
                 .callbacks = {TerminateOnNaN(),
                               EarlyStopping({.monitor = "loss", .patience = 9, .restore_best_weights = true})}});
  EXPECT_EQ(history.epochs.size(), 3);
  EXPECT_TRUE(log.has("step 1 of epoch 3")) << log.text();
  EXPECT_FLOAT_EQ(weight(), 2e15);
}

TEST_F(Callbacks, RefuseWhatMakesNoSense) {
  EXPECT_TRUE(rejects([] { EarlyStopping({.mode = "minimum"}); }, {"mode", "minimum"}));
  EXPECT_TRUE(rejects([] { EarlyStopping({.patience = -1}); }, {"patience"}));
  EXPECT_TRUE(rejects([] { ReduceLROnPlateau({.factor = 1}); }, {"factor"}));
  EXPECT_TRUE(rejects([&] { fit(LearningRateScheduler([](std::int64_t) { return -1.0; }), {0}); },
                      {"LearningRateScheduler", "-1"}));
  compile(SGD({.learning_rate = CosineDecay(1, 10)}));
  EXPECT_TRUE(rejects([&] { fit(ReduceLROnPlateau(), {0}); }, {"ReduceLROnPlateau", "schedule"}));
  EXPECT_EQ(weight(), 0);
}

}  // namespace
}  // namespace kerata::test
