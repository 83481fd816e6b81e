#include "kerata/input_scale.h"

#include "kerata/callbacks.h"
#include "kerata/layers.h"
#include "kerata/optimizers.h"
#include "kerata/predictor.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// The model adds up its inputs, and never learns.
class InputScales : public ::testing::Test {
 protected:
  InputScales() { compile(model); }

  static void compile(Model& model) { model.compile({.optimizer = SGD({.learning_rate = 0}), .loss = "mae"}); }
  double fit(const Arrays& x) { return model.fit(x, y, {.verbose = 0})["loss"].back(); }

  Sequential model{Input({2}), Dense(1, {.kernel_initializer = "ones"})};
  const Array bytes{{2, 2}, std::vector<std::uint8_t>{0, 50, 200, 100}};
  const Array floats = bytes.astype(DType::Float32);
  const Array y = Array::zeros({2, 1});
  const Array sums{{2, 1}, {0.25, 1.5}};  // Of bytes / 200.
};

TEST_F(InputScales, TheScaleOfTrainingAppliesOnceToEveryForm) {
  EXPECT_EQ(model.predict(bytes), Array({2, 1}, {50, 300}));
  fit(bytes / 200);
  EXPECT_EQ(input_scale(model), (InputScale{200, 1}));
  const Predictor predictor(model);
  for (const Array& x : {bytes, bytes / 200, bytes.astype(DType::Int32), floats / 200}) {
    EXPECT_LT(relative_error(model.predict(x), sums), 1e-6);
    EXPECT_LT(relative_error(predictor.predict(x), sums), 1e-6);
    EXPECT_NEAR(model.evaluate(x, y, {.verbose = 0})["loss"], 0.875, 1e-6);
    EXPECT_NEAR(fit(x), 0.875, 1e-6);
  }
  std::array<float, 1> sum{};
  predictor.predict(std::array<std::uint8_t, 2>{100, 200}, sum);
  EXPECT_FLOAT_EQ(sum[0], 1.5);
}

TEST_F(InputScales, AStreamSetsItForItsOwnValidation) {
  const Dataset stream = Dataset::from_arrays(bytes, y).batch(1).map(
      [](const Batch& batch) { return Batch{batch.x[0] / 200, batch.y, {}}; });
  EXPECT_NEAR(model.fit(stream, {.verbose = 0, .validation_data = {bytes, y}})["val_loss"].back(), 0.875, 1e-6);
}

TEST_F(InputScales, FloatsThatPlainlyLackItAreRefused) {
  fit(bytes / 200);
  const std::vector<std::string> why{"row 0", "float 50", "divided by 200"};
  EXPECT_TRUE(rejects([&] { model.predict(floats); }, why));
  EXPECT_TRUE(rejects([&] { model.evaluate(floats, y, {.verbose = 0}); }, why));
  EXPECT_TRUE(rejects([&] { fit(floats); }, why));
  EXPECT_TRUE(rejects([&] { Predictor(model).predict(floats); }, why));
  EXPECT_TRUE(rejects([&] { model.predict(Array({1, 2}, {0, 4})); }, {"float 4"})) << "a dark picture";
  EXPECT_EQ(model.predict(Array({1, 2}, {-0.5, 4})).item(), 3.5) << "a noisy one";
  set_input_scale(model, std::nullopt);
  EXPECT_EQ(model.predict(floats), Array({2, 1}, {50, 300}));
}

TEST_F(InputScales, TheLatestTrainingCountsButNotOneThatWasRefused) {
  fit(bytes);
  EXPECT_EQ(input_scale(model).value().divisor, 1);
  fit(floats / 200);
  EXPECT_FALSE(input_scale(model)) << "nothing shows how those floats were made";
  fit(bytes / 200);
  fit(bytes / 50);
  EXPECT_THROW(model.fit(bytes / 10, y, {.verbose = 0, .callbacks = {EarlyStopping()}}), InputError);
  EXPECT_EQ(input_scale(model), (InputScale{50, 4}));
}

TEST_F(InputScales, IntegersFarBeyondTheTrainingsAreRefused) {
  fit(bytes / 200);
  const Array deep({2, 2}, std::vector<std::int32_t>{0, 900, 4095, 7});
  const std::vector<std::string> why{"row 1", "integer 4095", "reached 200"};
  EXPECT_TRUE(rejects([&] { model.predict(deep); }, why));
  EXPECT_TRUE(rejects([&] { fit(deep); }, why));
  EXPECT_TRUE(rejects([&] { Predictor(model).predict(deep); }, why));
  EXPECT_EQ(Predictor(model).predict(bytes / 2), model.predict(bytes / 2)) << "its own divisor settles it";
}

TEST_F(InputScales, TrainingOnFloatsOfAnotherRangeDropsIt) {
  for (const Array& x : {Array({2, 2}, {-1, 0.5, 1, 0}), Array({2, 2}, {0, 0.5, 3.5, 0}), floats / 20000}) {
    fit(bytes / 200);
    fit(Array({2, 2}, {-0.1, 0.5, 1.2, 0}));
    EXPECT_TRUE(input_scale(model)) << "noise is no other range";
    fit(x);
    EXPECT_FALSE(input_scale(model));
  }
  set_input_scale(model, InputScale::of(Array({2}, std::vector<std::int32_t>{-900, 1000}), 1000));
  fit(Array({2, 2}, {-1, 0.5, 1, 0}));
  EXPECT_TRUE(input_scale(model));
}

TEST_F(InputScales, AModelThatIsBuiltOnTheTrainedLayersTakesItOver) {
  fit(bytes / 200);
  const Input own({2});
  for (Model built : std::vector<Model>{Sequential{Input({2}), model}, Sequential{model, Flatten()},
                                        Model(own, model(Flatten()(own))), Model(model.inputs(), model.outputs())}) {
    EXPECT_LT(relative_error(built.predict(bytes), sums), 1e-6);
  }
  Sequential rescaled{Input({2}), Rescaling(1.0 / 200), model};
  EXPECT_LT(relative_error(rescaled.predict(bytes), sums), 1e-6);
  EXPECT_FALSE(input_scale(Model(model.inputs(), Dense(1)(model.inputs()[0])))) << "it shares only the Input";
}

TEST_F(InputScales, EachInputHasItsOwnAndAFileKeepsThem) {
  const Input counts({2}), pixels({2});
  Model two({counts, pixels}, Dense(1, {.kernel_initializer = "ones"})(Add()({counts, pixels})));
  compile(two);
  two.fit({bytes, bytes / 200}, y, {.verbose = 0});
  const TemporaryFolder folder;
  two.save(folder / "m.keras");
  Model rebuilt = model_from_json(two.to_json());
  rebuilt.load_weights(folder / "m.keras");
  const Array expected({2, 1}, {50.25, 301.5});
  two.save_weights(folder / "m.weights.h5");
  Model from_weights = model_from_json(two.to_json());
  from_weights.load_weights(folder / "m.weights.h5");
  EXPECT_LT(relative_error(from_weights.predict({bytes, bytes}), expected), 1e-6);
  EXPECT_LT(relative_error(load_model(folder / "m.keras").predict({bytes, bytes}), expected), 1e-6);
  EXPECT_LT(relative_error(rebuilt.predict({bytes, bytes}), expected), 1e-6);
  EXPECT_LT(relative_error(Predictor(folder / "m.keras").predict({bytes, bytes}), expected), 1e-6);
}

TEST_F(InputScales, ACheckpointOfAnotherScaleIsRefused) {
  const TemporaryFolder folder;
  const FitOptions options{.verbose = 0, .callbacks = {BackupAndRestore(folder.path(), {.delete_checkpoint = false})}};
  set_input_scale(model, InputScale{200});
  model.fit(bytes, y, options);
  set_input_scale(model, InputScale{100});
  EXPECT_TRUE(rejects([&] { model.fit(bytes, y, options); }, {"input_scale", "200"}));
}

}  // namespace
}  // namespace kerata::test
