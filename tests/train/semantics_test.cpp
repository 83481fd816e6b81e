// Faults that Keras users have reported, each with its right result.
#include <cmath>
#include <limits>

#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata {
namespace {

class AnyDevice : public ::testing::TestWithParam<const char*> {
 protected:
  // Gives its input back.
  static Model identity(const Shape& sample, const CompileOptions& options) {
    Sequential model{Input(sample), Dropout(0)};
    model.compile(options);
    return model;
  }

  static Model three_classes(const char* activation = "linear") {
    set_random_seed(1);
    Sequential model{Input({2}), Dense(3, {.activation = activation, .name = "scores"})};
    model.compile({.optimizer = "sgd", .loss = SparseCategoricalCrossentropy({.from_logits = true})});
    return model;
  }

  static Array with_value(Array array, std::int64_t index, float value) {
    array = array.astype(DType::Float32);
    array.mutable_values()[index] = value;
    return array;
  }

  const DeviceScope scope_ = device(GetParam());
  const Array x_ = test::random_array({40, 2}, 1);
  const Array y_ = test::random_labels({40}, 2, 3);
};

TEST_P(AnyDevice, EveryRowCountsOnceInTheEpochsLoss) {
  Sequential model{Input({1}), Dense(1, {.kernel_initializer = "ones"})};
  model.compile(
      {.optimizer = SGD({.learning_rate = 0}), .loss = [](const Tensor&, const Tensor& y_pred) { return y_pred; }});
  const Array losses({3, 1}, {8, 12, 9});
  EXPECT_DOUBLE_EQ(model.fit(losses, losses, {.batch_size = 2, .verbose = 0, .shuffle = false})["loss"][0], 29.0 / 3);
  EXPECT_DOUBLE_EQ(model.evaluate(losses, losses, {.batch_size = 2, .verbose = 0})["loss"], 29.0 / 3);
}

TEST_P(AnyDevice, TargetsAreNeverBroadcast) {
  const Array values({3}, {1, 2, 3});
  for (const Shape& output : {Shape{}, Shape{1}}) {
    Model model = identity(output, {.loss = "mse"});
    for (const Shape& target : {Shape{3}, Shape{3, 1}}) {
      EXPECT_EQ(model.evaluate(values.reshape(Shape{3} + output), values.reshape(target), {.verbose = 0})["loss"], 0);
    }
  }
  EXPECT_TRUE(test::rejects([&] { identity({3}, {.loss = "mse"}).evaluate(Array::zeros({3, 3}), values); }, {"3)"}));
}

TEST_P(AnyDevice, ALabelOutOfRangeIsRefusedBeforeAnyUpdate) {
  Model model = three_classes();
  const Arrays before = model.get_weights();
  for (const float label : {-1.0F, 3.0F, 0.5F}) {
    const Array y = with_value(y_, 37, label);
    EXPECT_TRUE(test::rejects([&] { model.fit(x_, y, {.batch_size = 4}); }, {"row 37", "0 to 2"}));
    EXPECT_TRUE(test::rejects([&] { model.fit(x_, y_, {.validation_data = {x_, y}}); }, {"validation", "row 37"}));
    EXPECT_TRUE(test::rejects([&] { model.fit(x_, y, {.validation_split = 0.25}); }, {"row 37"}));
  }
  EXPECT_EQ(model.get_weights(), before);
}

TEST_P(AnyDevice, AStreamsBadRowIsRefusedBeforeItsBatch) {
  Model model = three_classes();
  const Dataset stream =
      Dataset::from_arrays(x_, with_value(y_, 37, 3)).batch(4).map([](Batch batch) { return batch; });
  EXPECT_TRUE(test::rejects([&] { model.fit(stream, {.verbose = 0}); }, {"row 37", "0 to 2"}));
  EXPECT_LE(model.optimizer().iterations().to_array().item(), 9);
}

TEST_P(AnyDevice, NaNOrInfinityInTheInputsIsRefusedBeforeAnyUpdate) {
  Model model = three_classes();
  const Arrays before = model.get_weights();
  const Array infinite = with_value(x_, 2 * 30, std::numeric_limits<float>::infinity());
  EXPECT_TRUE(test::rejects([&] { model.fit(infinite, y_); }, {"row 30", "infinity"}));
  EXPECT_TRUE(test::rejects([&] { model.fit(with_value(infinite, 2 * 21 + 1, NAN), y_); }, {"row 21", "NaN"}));
  EXPECT_EQ(model.get_weights(), before);
}

TEST_P(AnyDevice, SoftmaxIsNotAppliedTwice) {
  const test::CapturedLog log;
  const double from_logits = three_classes().evaluate(x_, y_, {.verbose = 0})["loss"];
  EXPECT_EQ(log.text(), "");
  EXPECT_NEAR(three_classes("softmax").evaluate(x_, y_, {.verbose = 0})["loss"], from_logits, 1e-6);
  EXPECT_TRUE(log.has("\"scores\"") && log.has("from_logits")) << log.text();
}

TEST_P(AnyDevice, AccuracyTakesTheFormThatSuitsTheLabels) {
  const auto accuracy = [](const Array& scores, const Array& y, const char* loss) {
    return identity(scores.shape().slice(1), {.loss = loss, .metrics = {"accuracy"}})
        .evaluate(scores, y, {.verbose = 0})["accuracy"];
  };
  const Array scores({4, 2}, {0.9, 0.1, 0.2, 0.8, 0.3, 0.7, 0.6, 0.4});
  const Array labels({4}, {0, 1, 1, 1});
  EXPECT_EQ(accuracy(scores, labels, "sparse_categorical_crossentropy"), 0.75);
  EXPECT_EQ(accuracy(scores, to_categorical(labels), "categorical_crossentropy"), 0.75);
  EXPECT_EQ(accuracy(Array({4, 1}, {0.1, 0.8, 0.7, 0.4}), labels, "mse"), 0.75);
}

TEST_P(AnyDevice, ValidationSplitIsTheTailAndWarnsOfAMissingClass) {
  std::vector<std::int32_t> sorted(40);
  for (int row = 0; row < 40; ++row) sorted[row] = row / 15;
  const Array y({40}, sorted);
  Model model = three_classes();
  const test::CapturedLog log;
  const History history = model.fit(x_, y, {.verbose = 0, .validation_split = 0.25});
  EXPECT_TRUE(log.has("class 2")) << log.text();
  EXPECT_NEAR(history["val_loss"][0], model.evaluate(x_.slice(30, 40), y.slice(30, 40), {.verbose = 0})["loss"], 1e-6);
}

TEST_P(AnyDevice, FitSaysAtWhichStepTheLossTurnedNaN) {
  Sequential model{Input({1}), Dense(1, {.kernel_initializer = "ones"})};
  model.compile({.optimizer = SGD({.learning_rate = 0}),
                 .loss = [](const Tensor&, const Tensor& y_pred) { return sqrt(y_pred); }});
  const Array x = with_value(Array::full({40, 1}, 1), 22, -1);
  try {
    model.fit(x, x, {.batch_size = 2, .verbose = 0, .shuffle = false});
    FAIL() << "fit did not notice";
  } catch (const Error& error) {
    EXPECT_NE(std::string(error.what()).find("step 12 of epoch 1"), std::string::npos) << error.what();
  }
}

INSTANTIATE_TEST_SUITE_P(Backends, AnyDevice, ::testing::Values("/CPU:0", "/XLA_CPU:0"));

}  // namespace
}  // namespace kerata
