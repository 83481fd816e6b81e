#include "kerata/kerata.h"
#include "support/testing.h"

// The layers that change how a kernel is used or trained.
namespace kerata::test {
namespace {

TEST(Lora, TrainsOnlyItsMatricesAndIsSavedFoldedIn) {
  const Array x = random_array({8, 3}, 1), y = random_array({8, 2}, 2);
  Sequential model{Input({3}), Dense(2, {.use_bias = false})};
  const Array kernel = model.get_weights()[0], before = model.predict(x);
  model.layers()[0].enable_lora(1, {.lora_alpha = 4});
  EXPECT_EQ(model.predict(x), before);
  model.compile({.optimizer = SGD({.learning_rate = 0.1}), .loss = "mse"});
  model.fit(x, y, {.epochs = 3, .verbose = 0});

  const Arrays weights = model.get_weights();
  ASSERT_EQ(weights.size(), 3);
  EXPECT_EQ(weights[0], kernel);
  EXPECT_NE(model.predict(x), before);
  const Array expected = matmul(x, kernel + 4 * matmul(weights[1], weights[2])).to_array();
  EXPECT_LT(relative_error({model.predict(x)}, {expected}), 1e-6);

  const TemporaryFolder folder;
  model.save(folder / "lora.keras");
  Model loaded = load_model(folder / "lora.keras");
  model.load_weights(folder / "lora.keras");
  for (Model each : {Model(model), loaded}) EXPECT_LT(relative_error({each.predict(x)}, {expected}), 1e-6);
  loaded.fit(x, y, {.verbose = 0});
  EXPECT_GT(relative_error({loaded.predict(x)}, {expected}), 1e-4) << "it must still learn";
}

TEST(STFTSpectrogram, StartsAsTheFourierTransform) {
  const Array x = random_array({2, 16}, 1);
  const Layer layer = STFTSpectrogram({.mode = "stft", .frame_length = 8, .periodic = true, .scaling = std::nullopt});
  const auto [real, imag] = stft(x, 8, 4, 8, NamedWindow::Hann, false);
  EXPECT_LT(relative_error({layer(expand_dims(x, -1)).to_array()}, {concatenate({real, imag}, -1).to_array()}), 1e-5);
}

TEST(SpectralNormalization, LeavesALargestSingularValueOfOne) {
  Sequential model{Input({2}), SpectralNormalization(Dense(2, {.use_bias = false}), {.power_iterations = 30})};
  model.set_weights({Array({1, 2}, std::vector<float>{1, 1}), Array({2, 2}, std::vector<float>{4, 0, 0, 1})});
  model.compile({.optimizer = SGD({.learning_rate = 0.0}), .loss = "mse"});
  model.fit(random_array({4, 2}, 1), random_array({4, 2}, 2), {.verbose = 0});
  EXPECT_LT(relative_error({model.get_weights()[1]}, {Array({2, 2}, std::vector<float>{1, 0, 0, 0.25})}), 1e-5);
}

}  // namespace
}  // namespace kerata::test
