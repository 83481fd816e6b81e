#include "kerata/losses.h"

#include <cmath>

#include "support/testing.h"

namespace kerata::test {
namespace {

Tensor flags(const Shape& shape, std::initializer_list<float> values) {
  return Array(shape, values).astype(DType::Bool);
}

TEST(Losses, GiveKnownValues) {
  const Array y({2, 2}, {0, 1, 1, 0}), p({2, 2}, {0.25, 0.75, 0.5, 0.5});
  const double crossentropy = -(std::log(0.75) + std::log(0.5)) / 2;
  EXPECT_FLOAT_EQ(Loss("mse")(y, p).item(), (0.0625 + 0.25) / 2);
  EXPECT_FLOAT_EQ(Loss("mae")(y, p).item(), 0.375);
  EXPECT_FLOAT_EQ(Huber({.delta = 0.25})(y, p).item(), (0.03125 + 0.09375) / 2);
  EXPECT_FLOAT_EQ(Loss("categorical_crossentropy")(y, p).item(), crossentropy);
  EXPECT_FLOAT_EQ(Loss("binary_crossentropy")(y, p).item(), crossentropy);
  EXPECT_FLOAT_EQ(Loss("sparse_categorical_crossentropy")(Array({2}, {1, 0}), p).item(), crossentropy);
  EXPECT_FLOAT_EQ(CategoricalCrossentropy({.label_smoothing = 0.2})(y, p).item(),
                  -(0.1 * std::log(0.25) + 0.9 * std::log(0.75) + std::log(0.5)) / 2);
}

TEST(Losses, StayFiniteOnCertainPredictions) {
  const Array y({1, 2}, {0, 1});
  EXPECT_FLOAT_EQ(CategoricalCrossentropy()(y, Array({1, 2}, {1, 0})).item(), -std::log(1e-7));
  const Array logits({1, 2}, {1000, -1000});
  EXPECT_FLOAT_EQ(CategoricalCrossentropy({.from_logits = true})(y, logits).item(), 2000);
  EXPECT_FLOAT_EQ(BinaryCrossentropy({.from_logits = true})(y, logits).item(), 1000);
}

TEST(Losses, PairAColumnWithAVectorAndNeverBroadcast) {
  const Array vector({3}, {1, 2, 3}), column = vector.reshape({3, 1});
  const Loss lambda = [](const Tensor& y, const Tensor& p) { return mean(square(y - p), -1); };
  for (const Loss& loss : {Loss("mse"), lambda}) {
    for (const Array& y : {vector, column}) {
      for (const Array& p : {vector, column}) EXPECT_EQ(loss(y, p).item(), 0);
    }
  }
  EXPECT_TRUE(rejects([&] { Loss("mse")(column, Array::zeros({3, 2})); }, {"(3, 2)", "(3, 1)"}));
}

TEST(Losses, SayWhichFormOfCrossentropyTheTargetsNeed) {
  const Array p = Array::full({3, 2}, 0.5);
  EXPECT_TRUE(rejects([&] { CategoricalCrossentropy()(Array::zeros({3}), p); }, {"sparse", "to_categorical"}));
  EXPECT_TRUE(rejects([&] { SparseCategoricalCrossentropy()(p, p); }, {"one-hot", "without 'sparse'"}));
}

TEST(Losses, DoNotApplySoftmaxOrSigmoidTwice) {
  const Array logits = random_array({3, 4}, 1), labels({3}, {0, 3, 1});
  const SparseCategoricalCrossentropy sparse({.from_logits = true});
  EXPECT_EQ(sparse(labels, softmax(logits)).item(), sparse(labels, logits).item());
  const Array scores({3}, {-2, 0, 3}), answers({3, 1}, {0, 1, 1});
  const BinaryCrossentropy binary({.from_logits = true});
  EXPECT_EQ(binary(answers, sigmoid(scores)).item(), binary(answers, scores).item());
}

TEST(Losses, DivideByTheValidRowsAndNotByTheirWeights) {
  const Array y = Array::zeros({3}), p({3}, {1, 2, NAN}), weight({3}, {3, 1, 5});
  const Tensor valid = flags({3}, {1, 1, 0});
  EXPECT_FLOAT_EQ(MeanAbsoluteError()(y, p, {}, valid).item(), 1.5);
  EXPECT_FLOAT_EQ(MeanAbsoluteError()(y, p, weight, valid).item(), 2.5);
  EXPECT_FLOAT_EQ(MeanAbsoluteError({.reduction = "sum"})(y, p, weight, valid).item(), 5);
  EXPECT_FLOAT_EQ(MeanAbsoluteError({.reduction = "mean_with_sample_weight"})(y, p, weight, valid).item(), 1.25);
  EXPECT_EQ(MeanAbsoluteError()(y, p, weight, flags({3}, {0, 0, 0})).item(), 0);
}

TEST(Losses, CountOnlyTheUnmaskedTimeSteps) {
  const Array y = Array::zeros({3, 2});
  const Tensor p = Tensor(Array({3, 2, 1}, {1, 2, 3, 100, 100, 100})).with_mask(flags({3, 2}, {1, 1, 1, 0, 1, 1}));
  const Tensor valid = flags({3}, {1, 1, 0});
  EXPECT_FLOAT_EQ(MeanAbsoluteError()(y, p, {}, valid).item(), 2);
  EXPECT_FLOAT_EQ(MeanAbsoluteError()(y, p, Array({3}, {1, 3, 1}), valid).item(), 4);
}

TEST(Losses, RefuseWhatMakesNoSense) {
  const Array x = Array::zeros({3, 2});
  const Loss scalar = [](const Tensor& y, const Tensor& p) { return mean(y - p); };
  EXPECT_TRUE(rejects([&] { scalar(x, x); }, {"each row", "mean(x, -1)"}));
  EXPECT_TRUE(rejects([&] { Loss("mse")(x, x, Array::zeros({2})); }, {"sample_weight", "(2"}));
  EXPECT_TRUE(rejects([] { Loss("msee"); }, {"msee", "mean_squared_error"}));
  EXPECT_TRUE(rejects([] { Huber({.delta = 0}); }, {"delta"}));
  EXPECT_TRUE(rejects([] { BinaryCrossentropy({.label_smoothing = 2}); }, {"label_smoothing"}));
  EXPECT_TRUE(rejects([] { MeanSquaredError({.reduction = "none"}); }, {"reduction", "none"}));
}

TEST(Losses, AreReadInEveryFormThatKerasWrites) {
  const auto read = [](const char* json) {
    Loss loss;
    from_config(Config::parse(json), loss);
    return to_config(loss);
  };
  EXPECT_EQ(read(R"({"class_name": "function", "config": "mean_squared_error"})"), to_config(MeanSquaredError()));
  EXPECT_EQ(read(R"({"class_name": "LossFunctionWrapper",
                     "config": {"fn": {"class_name": "function", "config": "huber"}, "delta": 2.0, "name": "h"}})"),
            to_config(Huber({.delta = 2})));
  EXPECT_EQ(read(R"({"class_name": "BinaryCrossentropy", "config": {"reduction": "auto", "name": "b", "axis": -1,
                     "from_logits": true, "label_smoothing": 0, "fn": "binary_crossentropy"}})"),
            to_config(BinaryCrossentropy({.from_logits = true})));
  EXPECT_TRUE(
      rejects([&] { read(R"({"class_name": "SparseCategoricalCrossentropy", "config": {"axis": 1, "colour": 0}})"); },
              {"axis", "colour"}));
}

TEST(Losses, AreComputedInFloat32FromNarrowPredictions) {
  const Tensor logits = cast(Array({1, 2}, {300, 0}), DType::Float16);
  EXPECT_EQ(MeanSquaredLogarithmicError()(zeros({1, 2}), logits).dtype(), DType::Float32);
  EXPECT_NEAR(MeanSquaredLogarithmicError()(zeros({1, 2}), logits).item(), 16.285554, 1e-4);
  EXPECT_EQ(CategoricalCrossentropy()(Array({1, 2}, {0, 1}), softmax(logits)).item(), 300);
}

}  // namespace
}  // namespace kerata::test
