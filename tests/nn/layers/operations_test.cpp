// The functions of keras.ops that a file may hold, and the layers that share their rules.
#include <cmath>

#include "kerata/kerata.h"
#include "nn/layers/operation.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// In `args`, "x" stands for the next tensor.
Layer keras_function(const char* class_name, const char* options = "{}", const char* args = R"(["x"])",
                     const char* module = "keras.src.ops.numpy") {
  Config::List list = Config::parse(args).as_list();
  for (Config& arg : list) {
    if (arg.is_string()) arg = Config::Object{{"class_name", "__keras_tensor__"}};
  }
  return make_operation({module, class_name, Config::parse(options), list}, "node");
}

Tensor apply_to_all(const Layer& layer, const Tensors& inputs, const Arguments& arguments = {}) {
  ForwardPass pass;
  return layer.compute(inputs, arguments, pass).at(0);
}

template <Element T>
Tensor one_row(const std::vector<T>& values) {
  return Array({1, std::ssize(values)}, values);
}

template <Element T>
::testing::AssertionResult is_exactly(const Tensor& actual, const std::vector<T>& expected) {
  const Array found = actual.to_array();
  bool equal = found.dtype() == dtype_of<T> && found.size() == std::ssize(expected);
  for (std::int64_t i = 0; equal && i < found.size(); ++i) equal = found.at(i) == static_cast<double>(expected[i]);
  if (equal) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "found " << to_string(found.dtype()) << ::testing::PrintToString(found);
}

double error_from(const Tensor& actual, const std::vector<float>& expected) {
  return relative_error(actual.to_array(), Array(actual.shape(), expected));
}

TEST(Operations, AreRefusedWhenUnknownOrGivenBadArguments) {
  const auto connect = [](const char* class_name, const char* options, const char* module = "keras.src.ops.numpy") {
    return [=] { keras_function(class_name, options, R"(["x"])", module)(Input({3})); };
  };
  EXPECT_TRUE(rejects(connect("Angle2", "{}"), {"Angle2", "not supported"}));
  EXPECT_TRUE(rejects(connect("Sum", R"({"axis": 1})", "keras.src.ops.image"), {"keras.src.ops.image.Sum"}));
  EXPECT_TRUE(rejects(connect("Max", R"({"axis": 1, "where": 0})"), {"where=0", "not supported"}));
  EXPECT_TRUE(rejects(connect("Softmax", "{}"), {"axis is missing"}));
  EXPECT_TRUE(rejects(connect("Sum", R"({"axis": [1, -1]})"), {"twice"}));
  EXPECT_TRUE(rejects(connect("Sum", R"({"axis": 5000000000})"), {"axis", "out of range"}));
  EXPECT_TRUE(rejects(connect("Cast", R"({"dtype": "complex64"})"), {"complex64"}));
  EXPECT_TRUE(rejects(connect("Add", R"({"x2": {"__tensor__": 1}})"), {"x2", "out of range"}));
  EXPECT_TRUE(rejects([] { keras_function("Exp", "{}", R"(["x", 1])")(Input({3})); }, {"at most 1 positional"}));
}

TEST(Operations, BroadcastToTheBatchThatTheyAreGiven) {
  const Input x({1});
  for (const char* options : {R"({"shape": [null, 2]})", R"({"shape": [8, 2]})"}) {
    const Model model(x, keras_function("BroadcastTo", options)(x));
    EXPECT_EQ(model(ones({1, 1})).shape(), (Shape{1, 2}));
    EXPECT_EQ(model(ones({3, 1})).shape(), (Shape{3, 2}));
  }
  EXPECT_EQ(broadcast_to(sum(x, 0, true), {8, 2}).shape(), (Shape{8, 2}));
}

TEST(Operations, TakeASoftmaxOverAllOfItsAxesTogether) {
  const Tensor x = log(Array({1, 2, 2}, {1, 2, 3, 4}));
  const Tensor logarithms = keras_function("LogSoftmax", R"({"axis": [-1, 1]})")(x);
  EXPECT_LT(error_from(keras_function("Softmax", R"({"axis": [1, 2]})")(x), {0.1, 0.2, 0.3, 0.4}), kOutputTolerance);
  EXPECT_LT(error_from(exp(logarithms), {0.1, 0.2, 0.3, 0.4}), kOutputTolerance);
  EXPECT_LT(error_from(keras_function("Softmax", R"({"axis": null})")(reshape(x, {2, 2})), {0.1, 0.2, 0.3, 0.4}),
            kOutputTolerance);
}

TEST(Operations, KeepBytesAndTruthValuesInTheirTypes) {
  const Tensor bytes = one_row<std::uint8_t>({5, 200}), truths = one_row<bool>({true, false});
  EXPECT_TRUE(is_exactly<std::uint8_t>(keras_function("Subtract", "{}", R"(["x", 6])")(bytes), {255, 194}));
  EXPECT_TRUE(is_exactly<float>(keras_function("Subtract", "{}", R"(["x", 6.0])")(bytes), {-1, 194}));
  EXPECT_TRUE(is_exactly<std::uint8_t>(keras_function("Square")(bytes), {25, 64}));
  EXPECT_TRUE(is_exactly<std::uint32_t>(keras_function("Sum", R"({"axis": 1})")(bytes), {205}));
  EXPECT_TRUE(is_exactly<std::int32_t>(keras_function("Add", "{}", R"(["x", 1])")(truths), {2, 1}));
  EXPECT_TRUE(
      is_exactly<bool>(apply_to_all(keras_function("Add", "{}", R"(["x", "x"])"), {truths, truths}), {true, false}));
  EXPECT_TRUE(is_exactly<std::uint8_t>(apply_to_all(Add(), {bytes, bytes}), {10, 144}));
  EXPECT_TRUE(is_exactly<float>(apply_to_all(Average(), {truths, truths}), {0.5, 0}));
}

TEST(Operations, ComputeLargeIntegersExactly) {
  const Tensor x = one_row<std::int32_t>({-1'001, 1'233}), odd = one_row<std::int32_t>({16'777'217, 0});
  const char* const with_array = R"(["x", {"class_name": "__numpy__", "config": {"value": [3, 1], "dtype": "int64"}}])";
  EXPECT_TRUE(is_exactly<std::int32_t>(keras_function("Power", "{}", R"(["x", 3])")(x), {-1003003001, 1874516337}));
  EXPECT_TRUE(is_exactly<std::int32_t>(keras_function("Add", "{}", with_array)(odd), {16'777'220, 1}));
  EXPECT_TRUE(is_exactly<std::int32_t>(keras_function("Matmul", "{}", with_array)(odd), {50'331'651}));
  EXPECT_TRUE(is_exactly<std::int32_t>(apply_to_all(Add(), {x, odd}), {16'776'216, 1'233}));
}

TEST(Operations, SliceBackwardsAsPythonDoes) {
  const auto sliced = [](const std::string& range) {
    const std::string key = R"({"key": [{"class_name": "__ellipsis__"}, {"class_name": "__slice__", "config": )";
    return keras_function("GetItem", (key + range + "}]}").c_str())(one_row<std::int32_t>({0, 1, 2, 3, 4}));
  };
  EXPECT_TRUE(is_exactly<std::int32_t>(sliced(R"({"start": null, "stop": null, "step": -2})"), {4, 2, 0}));
  EXPECT_TRUE(is_exactly<std::int32_t>(sliced(R"({"start": -2, "stop": 1, "step": -1})"), {3, 2}));
  EXPECT_TRUE(is_exactly<std::int32_t>(sliced(R"({"start": 9, "stop": -9, "step": -3})"), {4, 1}));
}

TEST(SoftmaxLayer, CountsAMaskOfNumbersFromOneHalfUp) {
  const Tensor y = apply_to_all(Softmax(), {zeros({1, 3}), one_row<float>({0.9, 0.3, 1})}, {.keywords = {"mask"}});
  EXPECT_TRUE(is_exactly<float>(y, {0.5, 0, 0.5}));
}

TEST(MultiHeadAttentionLayer, TakesAValueMaskInPlaceOfTheValuesOwn) {
  const MultiHeadAttention layer(2, 3);
  const Tensor query = random_array({1, 2, 4}, 1), value = random_array({1, 3, 4}, 2);
  const Tensor own = one_row<bool>({true, false, true}), given = one_row<bool>({true, true, false});
  const Tensor found = apply_to_all(layer, {query, value.with_mask(own), given}, {.keywords = {"value_mask"}});
  const Tensor expected = apply_to_all(layer, {query, slice(value, 1, 0, 2)});
  EXPECT_LT(relative_error(found.to_array(), expected.to_array()), kOutputTolerance);
}

TEST(LayerNormalizationLayer, NormalizesValuesWhoseSquaresOverflow) {
  EXPECT_LT(error_from(LayerNormalization()(one_row<float>({-3e25, 5e25})), {-1, 1}), kOutputTolerance);
}

}  // namespace
}  // namespace kerata::test
