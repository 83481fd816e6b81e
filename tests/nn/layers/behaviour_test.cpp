// What the comparisons with Keras and the checks of every layer cannot see.
#include <cmath>

#include "kerata/kerata.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

::testing::AssertionResult has_values(const Tensor& actual, const std::vector<float>& expected) {
  const Array found = actual.to_array();
  if (std::ssize(expected) == found.size() &&
      relative_error(found, Array(found.shape(), expected)) < kOutputTolerance) {
    return ::testing::AssertionSuccess();
  }
  return ::testing::AssertionFailure() << "found " << ::testing::PrintToString(found);
}

TEST(BatchNormalizationLayer, SurvivesABatchOfOneRow) {
  const BatchNormalization layer;
  EXPECT_EQ(layer(Array({1, 1}, {3}), {.training = true}).item(), 0);
  EXPECT_TRUE(has_values(layer.weights()[2], {0.03}));
  EXPECT_TRUE(has_values(layer.weights()[3], {0.99}));
}

TEST(BatchNormalizationLayer, LeavesPaddingAndMaskedStepsOutOfItsStatistics) {
  const BatchNormalization layer({.momentum = 0});
  const Tensor x = Array({2, 3, 1}, {1, 5, NAN, 70, 80, 90});
  ForwardPass pass{.valid = Array({2}, std::vector{true, false})};
  layer.compute({x.with_mask(Array({2, 3}, std::vector{true, true, false, true, true, true}))}, {.training = true},
                pass);
  EXPECT_TRUE(has_values(layer.weights()[2], {3}));
  EXPECT_TRUE(has_values(layer.weights()[3], {4}));
}

TEST(BatchNormalizationLayer, UsesItsMovingStatisticsWhenFrozen) {
  const BatchNormalization layer({.epsilon = 0, .moving_mean_initializer = "ones", .trainable = false});
  EXPECT_TRUE(has_values(layer(Array({2, 1}, {3, 7}), {.training = true}), {2, 6}));
  EXPECT_TRUE(has_values(layer.weights()[2], {1}));
}

TEST(NormalizationLayer, AdaptsToEachFeature) {
  const Array data({2, 2, 2}, {1, 10, 3, 10, 5, 30, 7, 30});
  const Normalization last, middle({.axis = {1}}), all({.axis = {}});
  last.adapt(data);
  middle.adapt(Dataset::from_arrays(data).batch(1));
  all.adapt(data.astype(DType::UInt8) / 2);
  EXPECT_TRUE(has_values(last.weights()[0], {4, 20}));
  EXPECT_TRUE(has_values(last.weights()[1], {5, 100}));
  EXPECT_TRUE(has_values(middle.weights()[0], {11.5, 12.5}));
  EXPECT_TRUE(has_values(all.weights()[0], {6}));
  EXPECT_TRUE(has_values(last(Array({1, 1, 2}, {4, 0})), {0, -2}));
}

TEST(NormalizationLayer, RefusesDataThatItCannotAdaptTo) {
  const Array data({2, 2}, {1, 2, 3, NAN});
  EXPECT_TRUE(rejects([&] { Normalization().adapt(data); }, {"normalization", "NaN", "feature 1"}));
  EXPECT_TRUE(rejects([&] { Normalization().adapt(Dataset::from_arrays(data).repeat()); }, {"repeats for ever"}));
  EXPECT_TRUE(rejects([&] { Normalization({.mean = {0}, .variance = {1}}).adapt(data); }, {"were given"}));
  const Normalization layer;
  layer.adapt(Array::zeros({2, 3}));
  EXPECT_TRUE(rejects([&] { layer.adapt(Array::zeros({2, 4})); }, {"(3", "(4"}));
}

TEST(SequenceLayers, IgnorePaddingThroughAWholeStack) {
  set_random_seed(1);
  const Input tokens({kAnySize}, {.dtype = DType::Int32});
  const Symbol embedded = Embedding(9, 4, {.mask_zero = true})(tokens);
  const Symbol both_ways = Bidirectional(GRU(2, {.return_sequences = true}))(Dropout(0.1)(embedded));
  const Symbol mixed = LayerNormalization()(Add()({embedded, MultiHeadAttention(2, 3)({both_ways, both_ways})}));
  const Symbol steps = SimpleRNN(3, {.return_sequences = true})(Concatenate()({mixed, Dense(2)(embedded)}));
  Model model(tokens, Concatenate()({LSTM(2)(steps), GlobalAveragePooling1D()(steps)}));

  const Array padded({1, 6}, std::vector{0, 3, 1, 0, 8, 0}), plain({1, 3}, std::vector{3, 1, 8});
  EXPECT_LT(relative_error(model.predict(padded), model.predict(plain)), kOutputTolerance);
  EXPECT_TRUE(all(isfinite(model.predict(Array::zeros({1, 3}, DType::Int32)))).item());
}

TEST(SequenceLayers, LSTMStartsWithItsForgetGateOpen) {
  const LSTM open(1), closed(1, {.unit_forget_bias = false});
  for (const Layer& layer : {open, closed}) layer.build({{kAnySize, 2, 1}});
  EXPECT_EQ(open.get_weights()[2], Array({4}, {0, 1, 0, 0}));
  EXPECT_EQ(closed.get_weights()[2], Array::zeros({4}));
}

TEST(SequenceLayers, AttentionDrawsEachKernelAsAMatrix) {
  set_random_seed(1);
  const MultiHeadAttention layer(4, 8);
  layer.build({{kAnySize, 3, 64}, {kAnySize, 3, 64}});
  EXPECT_NEAR(max(abs(layer.weights()[0])).item(), std::sqrt(6.0 / (64 + 32)), 0.005);
}

// x * sigmoid(beta * x), with a learned beta for each feature.
class LearnedSwish : public UnaryLayer {
 public:
  explicit LearnedSwish(double gain = 1) : gain_(gain) {}

  void describe_options(Fields& fields) override { fields("gain", gain_); }
  void build(const Shape& input) override { beta_ = add_weight("beta", {input[-1]}, {.initializer = "ones"}); }
  Tensor call(const Tensor& x, Call& /*call*/) const override { return gain_ * x * sigmoid(beta_ * x); }

 private:
  double gain_;
  Weight beta_;
};

class UnregisteredSwish : public LearnedSwish {};

const Registration<LearnedSwish> learned_swish_registration{"TestSwish"};

TEST(OwnLayer, LearnsInAModel) {
  const Tensor x = random_array({64, 2}, 1, -2, 2);
  const Array y = (x * sigmoid(x * Tensor(Array({2}, {2, -0.5})))).to_array();
  Sequential model{Input({2}), make_layer<UnregisteredSwish>()};
  model.compile({.optimizer = SGD({.learning_rate = 10}), .loss = "mean_squared_error"});
  model.fit(x.to_array(), y, {.batch_size = 64, .epochs = 400, .verbose = 0});
  EXPECT_LT(relative_error(model.get_weights(), Array({2}, {2, -0.5})), 1e-3);
}

TEST(OwnLayer, IsSavedOnlyUnderARegisteredName) {
  EXPECT_TRUE(rejects([] { to_config(make_layer<UnregisteredSwish>()); }, {"UnregisteredSwish", "Registration"}));
  const Config config = to_config(make_layer<LearnedSwish>(3.0));
  EXPECT_EQ(config.at("class_name").as_string(), "TestSwish");
  Layer loaded;
  from_config(config, loaded);
  EXPECT_TRUE(has_values(loaded(Array({1, 1}, {20})), {60}));
}

}  // namespace
}  // namespace kerata::test
