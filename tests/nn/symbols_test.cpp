// Ops on symbols. tests/keras/ops/files.py tries every op; these are the forms that only C++ has.
#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

Tensor gated_by_its_half(const Tensor& x) {
  const Tensors halves = split(x, 2, -1);
  return halves[0] * sigmoid(halves[1]) + 0.5;
}

Model reloaded(const Model& model) {
  Model copy = model_from_json(model.to_json());
  copy.set_weights(model.get_weights());
  return copy;
}

TEST(Symbols, TakeOpsBetweenLayers) {
  const Dense first(6), second(6), last(4);
  const Array gains = random_array({6}, 1), x = random_array({5, 3}, 2);
  const auto network = [&](const Tensor& input) {
    const Tensor h = first(input), a = second(input);
    return last(concatenate({gated_by_its_half(relu(h + a) * gains), 1 - h}, -1));
  };
  const Input input({3});
  const Tensor y = network(input);
  EXPECT_EQ(y.shape(), (Shape{kAnySize, 4}));
  Model model(input, y);
  EXPECT_EQ(model.weights().size(), 6);
  EXPECT_LT(relative_error(model.predict(x), network(x).to_array()), kOutputTolerance);
  EXPECT_EQ(reloaded(model).predict(x), model.predict(x));
}

TEST(Symbols, ConvertToAndFromTensorsSinglyAndInLists) {
  reset_layer_names();
  const Input a({4}), b({4});
  Symbol h = Add()({a + b, a * b});
  h = h / 2;
  const Symbols parts = split(h, 2, 1);
  const Model model({a, b}, {stack(parts, 1), Concatenate()(split(a, 4, 1))});
  EXPECT_EQ(model.outputs()[0].shape(), (Shape{kAnySize, 2, 2}));
  EXPECT_EQ(parts[1].index(), 1);
  EXPECT_EQ(parts[1].source().layer.name(), "split");
  EXPECT_EQ(Model(a, unstack(a, {}, 1)).outputs().size(), 4);
}

TEST(Symbols, StandForSeveralResultsAndKeepOpenSizes) {
  const Input x({kAnySize, 5});
  const auto [values, indices] = top_k(x, 2);
  EXPECT_EQ(values.shape(), (Shape{kAnySize, kAnySize, 2}));
  EXPECT_EQ(indices.dtype(), DType::Int32);
  EXPECT_EQ(sum(x, 1).shape(), (Shape{kAnySize, 5}));
  const Input rows({3});
  EXPECT_EQ(matmul(transpose(rows), rows).shape(), (Shape{3, 3}));
}

TEST(Symbols, KeepANumberWeak) {
  const Input bytes({2}, {.dtype = DType::UInt8});
  Model model(bytes, {bytes - 6, bytes - 6.0});
  const Arrays y = reloaded(model).predict_all(Array({1, 2}, std::vector<std::uint8_t>{5, 200}));
  EXPECT_EQ(y[0], Array({1, 2}, std::vector<std::uint8_t>{255, 194}));
  EXPECT_EQ(y[1], Array({1, 2}, {-1, 194}));
}

TEST(Symbols, LoseTheirMaskInAnOpAsInKeras) {
  const Input steps({2, 1});
  const Symbol masked = Masking()(steps);
  Model model(steps, {GlobalAveragePooling1D()(masked), GlobalAveragePooling1D()(masked * 1)});
  const Arrays y = model.predict_all(Array({1, 2, 1}, {4, 0}));
  EXPECT_EQ(y[0].item(), 4);
  EXPECT_EQ(y[1].item(), 2);
}

TEST(Symbols, SeeOnlyTheRealRowsOfAShortBatch) {
  const Input x({1});
  Model model(x, flip(cumsum(x, 0), 0) - mean(x));
  EXPECT_EQ(model.predict(Array({5, 1}, {1, 2, 3, 10, 20}), {.batch_size = 3}), Array({5, 1}, {4, 1, -1, 15, -5}));
}

TEST(Symbols, TrainThroughOps) {
  const Input x({1});
  const Dense layer(1, {.use_bias = false, .kernel_initializer = "ones"});
  Model model(x, square(layer(x)) + x);
  model.compile({.optimizer = SGD({.learning_rate = 0.01}), .loss = "mse"});
  model.fit(Array({1, 1}, {2}), Array({1, 1}, {0}), {.verbose = 0});
  EXPECT_NEAR(layer.get_weights()[0].item(), 1 - 0.01 * 2 * 6 * 8, 1e-6);
}

TEST(Symbols, AreRefusedWhereValuesAreNeeded) {
  const Input x({3});
  EXPECT_TRUE(rejects([&] { (x + 1).to_array(); }, {"Symbol has no values"}));
  EXPECT_TRUE(rejects([&] { function([](const Tensor& y) { return y; })(x); }, {"Symbol has no values"}));
  EXPECT_TRUE(rejects([&] { Variable(Array::zeros({1, 3})).assign(sum(x, 0, true)); }, {"Symbol has no values"}));
  EXPECT_TRUE(rejects([&] { x.with_mask(ones({1}, DType::Bool)); }, {"Symbol holds no mask"}));
  EXPECT_TRUE(rejects([&] { Model(x, ones({1, 3})); }, {"expected a symbol"}));
  EXPECT_TRUE(rejects([&] { x + Input({4}); }, {"add", "(None, 3)", "(None, 4)"}));
}

TEST(Symbols, AreNotSavedInAFormThatKerasLacks) {
  const Input x({3}), limit({1});
  Model clipped({x, limit}, clip(x, 0, limit));
  EXPECT_EQ(clipped.predict({Array({1, 3}, {-1, 1, 3}), Array({1, 1}, {2})}), Array({1, 3}, {0, 1, 2}));
  EXPECT_TRUE(rejects([&] { clipped.to_json(); }, {"Clip", "only a constant as x_max"}));
  const Input image({2, 2, 1});
  const Model own(image, conv2d_transpose(image, ones({1, 1, 1, 1}), 2, 1, 0));
  EXPECT_TRUE(rejects([&] { own.to_json(); }, {"no form for conv2d_transpose"}));
}

TEST(SlowSymbols, AreLetGoOfInALongChain) {
  Symbol x = Input({1});
  const std::weak_ptr<const Tensor::Data> first = x.shared_data();
  for (int i = 0; i < 30'000; ++i) x = -x;
  x = Input({1});
  EXPECT_TRUE(first.expired());
}

}  // namespace
}  // namespace kerata::test
