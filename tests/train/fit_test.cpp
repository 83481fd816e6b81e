#include <cmath>

#include "kerata/kerata.h"
#include "support/testing.h"
#include "train/progress_bar.h"

namespace kerata {
namespace {

Model small_classifier(std::uint64_t seed = 1) {
  set_random_seed(seed);
  Sequential model{Input({6}), Dense(16, {.activation = "relu"}), Dropout(0.25), Dense(3)};
  model.compile(
      {.optimizer = "adam", .loss = SparseCategoricalCrossentropy({.from_logits = true}), .metrics = {"accuracy"}});
  return model;
}

const Array kRows = test::random_array({50, 6}, 1);
const Array kLabels = test::random_labels({50}, 2, 3);

Arrays weights_after(const std::function<void(Model&)>& train, std::uint64_t seed = 1) {
  Model model = small_classifier(seed);
  train(model);
  return model.get_weights();
}

struct StepRecorder : Callback {
  explicit StepRecorder(std::int64_t interval) { set_batch_interval(interval); }
  void on_train_batch_end(Progress& progress) override {
    steps.push_back(progress.model.optimizer().iterations().to_array().to_vector<std::int32_t>()[0]);
  }
  std::vector<int> steps;
};

TEST(Fit, TheSameSeedGivesTheSameWeightsBitForBit) {
  const auto train = [](Model& model) { model.fit(kRows, kLabels, {.batch_size = 8, .epochs = 3, .verbose = 0}); };
  EXPECT_EQ(weights_after(train), weights_after(train));
  EXPECT_NE(weights_after(train), weights_after(train, 2));
}

TEST(Fit, DoesNotDependOnHowTheDataArrivesOrHowStepsAreGrouped) {
  const Arrays expected =
      weights_after([](Model& model) { model.fit(kRows, kLabels, {.batch_size = 8, .epochs = 2, .verbose = 0}); });
  const Dataset batches = Dataset::from_arrays(kRows, kLabels).shuffle().batch(8);
  const Dataset streamed = batches.map([](Batch batch) { return batch; });
  EXPECT_EQ(weights_after([&](Model& model) { model.fit(streamed, {.epochs = 2, .verbose = 0}); }), expected);
  EXPECT_EQ(weights_after(
                [&](Model& model) { model.fit(batches, {.epochs = 2, .verbose = 0, .callbacks = {StepRecorder(1)}}); }),
            expected);
  EXPECT_EQ(weights_after([&](Model& model) { model.fit(batches, {.epochs = 7, .verbose = 0, .steps_per_epoch = 2}); }),
            expected);
  EXPECT_EQ(weights_after([&](Model& model) {
              model.fit(batches, {.verbose = 0});
              model.fit(batches, {.verbose = 0});
            }),
            expected);
}

TEST(Fit, EightBitInputsTrainAsTheirFloatsDo) {
  const Array pixels = test::random_labels({50, 6}, 3, 256).astype(DType::UInt8);
  const auto train_on = [](const Array& x) {
    return weights_after([&](Model& model) { model.fit(x, kLabels, {.verbose = 0}); });
  };
  EXPECT_EQ(train_on(pixels / 255), train_on(pixels.astype(DType::Float32) / 255));
}

TEST(Fit, AShortLastBatchIsKeptAndCompilesNothingMore) {
  Model model = small_classifier();
  const History history =
      model.fit(kRows, kLabels, {.batch_size = 16, .epochs = 2, .verbose = 0, .validation_data = {kRows, kLabels}});
  EXPECT_EQ(model.optimizer().iterations().to_array().item(), 8);
  EXPECT_EQ(history.names(), (std::vector<std::string>{"loss", "accuracy", "val_loss", "val_accuracy"}));
  EXPECT_EQ(history["val_loss"].back(), model.evaluate(kRows, kLabels, {.batch_size = 16, .verbose = 0})["loss"]);
  EXPECT_EQ(model.compilations().count, 2);
}

TEST(Fit, CallsACallbackAtExactlyItsSteps) {
  StepRecorder recorder(16);
  small_classifier().fit(kRows, kLabels, {.batch_size = 2, .epochs = 2, .verbose = 0, .callbacks = {recorder}});
  EXPECT_EQ(recorder.steps, (std::vector<int>{16, 32, 48}));
}

TEST(Fit, TakesLambdasAsActivationLossAndMetric) {
  Sequential model{Dense(
      1, {.activation = [](const Tensor& x) { return x * 3; }, .kernel_initializer = "ones", .input_shape = {1}})};
  model.compile(
      {.loss = [](const Tensor& y_true, const Tensor& y_pred) { return abs(y_pred - y_true); },
       .metrics = {Metric("overshoot", [](const Tensor& y_true, const Tensor& y_pred) { return y_pred > y_true; })}});
  const History history = model.fit(Array({2, 1}, {1, 2}), Array({2}, {4, 1}), {.verbose = 0});
  EXPECT_EQ(history["loss"][0], 3);
  EXPECT_EQ(history["overshoot"][0], 0.5);
}

TEST(Fit, LeavesFrozenLayersAlone) {
  Model model = small_classifier();
  model.fit(kRows, kLabels, {.verbose = 0});
  model.layers()[0].set_trainable(false);
  const Arrays before = model.get_weights();
  model.fit(kRows, kLabels, {.verbose = 0});
  EXPECT_EQ(model.get_weights()[0], before[0]);
  EXPECT_NE(model.get_weights()[2], before[2]);
}

TEST(Fit, TakesBatchesOfChangingLength) {
  Sequential model{Input({kAnySize, 1}), Dense(1, {.kernel_initializer = "zeros"})};
  model.compile({.optimizer = SGD({.learning_rate = 0}), .loss = "mse"});
  const Dataset lengths = Dataset::from_arrays(Array({3}, {1, 2, 1})).batch(1).map([](const Batch& batch) {
    const Array sequence = Array::full({1, static_cast<std::int64_t>(batch.x[0].item()), 1}, batch.x[0].item());
    return Batch{sequence, sequence, {}};
  });
  EXPECT_EQ(model.fit(lengths, {.verbose = 0})["loss"][0], 2);
}

TEST(Fit, RefusesBadOptions) {
  Model model = small_classifier();
  const Dataset endless = Dataset::from_arrays(kRows, kLabels).repeat().batch(8);
  EXPECT_TRUE(test::rejects([&] { model.fit(endless); }, {"steps_per_epoch"}));
  EXPECT_TRUE(test::rejects([&] { model.fit(kRows, kLabels, {.batch_size = 0}); }, {"batch_size", "0"}));
  EXPECT_TRUE(test::rejects([&] { model.fit(kRows, kLabels, {.validation_split = 1}); }, {"validation_split"}));
  EXPECT_TRUE(test::rejects([&] { model.fit(kRows, kLabels.slice(0, 49)); }, {"50", "49"}));
  EXPECT_TRUE(test::rejects([&] { model.fit(kRows, Arrays()); }, {"targets"}));
  EXPECT_TRUE(test::rejects([] { Sequential{Dense(1)}.fit(kRows, kLabels); }, {"compile()"}));
}

std::string shown_on(int columns) {
  std::string shown;
  const train::ProgressBar::Screen screen{[&](const std::string& text) { shown += text; }, columns};
  small_classifier().fit(kRows, kLabels,
                         {.batch_size = 5, .epochs = 2, .verbose = 0, .callbacks = {train::ProgressBar(screen, true)}});
  return shown;
}

TEST(ProgressBar, IsOnePlainLineAnEpochWithoutATerminal) {
  const std::string shown = shown_on(0);
  EXPECT_EQ(std::ranges::count(shown, '\n'), 2);
  EXPECT_TRUE(shown.starts_with("Epoch 1/2 - 10/10 - ")) << shown;
  EXPECT_EQ(shown.find_first_of("\r\033"), std::string::npos);
}

TEST(ProgressBar, ShowsTimeLeftPaceAndRunningMetricsInATerminal) {
  const std::string shown = shown_on(120);
  for (const char* part : {"Epoch 2/2\n", " 1/10 ", "━", "s left", "s/sample - loss: ", " - accuracy: "}) {
    EXPECT_NE(shown.find(part), std::string::npos) << part << " is not in " << shown;
  }
}

TEST(ProgressBar, KeepsTheMetricsInANarrowTerminal) {
  const std::string shown = shown_on(76);
  const std::size_t first_frame = shown.find(" 1/10 ");
  const std::string frame = shown.substr(first_frame, shown.find('\r', first_frame) - first_frame);
  EXPECT_EQ(frame.size() - frame.find("accuracy: "), std::string("accuracy: 0.1234").size()) << frame;
}

}  // namespace
}  // namespace kerata
