#include "kerata/layers.h"
#include "kerata/model.h"
#include "support/testing.h"

namespace kerata {
namespace {

// An input of this type, and then an operation of keras.ops.
Model operation_on(const std::string& type, const std::string& operation, const std::string& options = "{}") {
  return model_from_json(R"({"class_name": "Functional", "config": {"layers": [
      {"class_name": "InputLayer", "name": "x", "config": {"batch_shape": [null, null], "dtype": ")" +
                         type + R"("}},
      {"module": "keras.src.ops.numpy", "name": "y", "class_name": ")" +
                         operation + R"(", "config": )" + options + R"(,
       "inbound_nodes": [{"args": [{"class_name": "__keras_tensor__", "config": {"keras_history": ["x", 0, 0]}}]}]}],
      "input_layers": ["x", 0, 0], "output_layers": ["y", 0, 0]}})");
}

template <class T>
std::vector<float> seen_through(const std::string& type, const std::vector<T>& values) {
  const Model saved = operation_on(type, "Cast", R"({"dtype": "float32"})");
  const Shape shape{1, std::ssize(values)};
  return model_from_json(saved.to_json()).predict(Array(shape, values)).to_vector();
}

TEST(InputTypes, IntegersIntoAFloatInputAreFloats) {
  const Array squares = operation_on("float32", "Square").predict(Array({1, 2}, std::vector{1 << 16, -(1 << 20)}));
  EXPECT_EQ(squares.to_vector(), (std::vector{0x1p32F, 0x1p40F}));
  EXPECT_EQ(operation_on("float64", "Square").predict(Array({1, 1}, std::vector<std::uint8_t>{200})).item(), 40000);
}

TEST(InputTypes, ValuesAreThoseThatTheTypeHoldsAlsoAfterSaving) {
  EXPECT_EQ(seen_through("float16", std::vector{2049.F, 2051.F, -0.1F, 0.F, 1e-7F}),
            (std::vector{2048.F, 2052.F, -0.0999755859375F, 0.F, 0x1p-23F}));
  EXPECT_EQ(seen_through("bfloat16", std::vector{257.F, 259.F, 0x1.01ap100F}),
            (std::vector{256.F, 260.F, 0x1.02p100F}));
  EXPECT_EQ(seen_through("int8", std::vector{-128, 127, 200}), (std::vector{-128.F, 127.F, -56.F}));
  EXPECT_EQ(seen_through("uint16", std::vector{65535, -1}), (std::vector{65535.F, 65535.F}));
  EXPECT_EQ(seen_through("int64", std::vector{2.9F, -2.9F}), (std::vector{2.F, -2.F}));
  EXPECT_EQ(seen_through("bool", std::vector{0.F, -0.5F}), (std::vector{0.F, 1.F}));
}

TEST(InputTypes, ArithmeticKeepsANarrowType) {
  EXPECT_EQ(operation_on("int16", "Square").predict(Array({1, 1}, {200})), Array::full({1, 1}, -25536, DType::Int16));
  EXPECT_EQ(operation_on("float16", "Exp").predict(Array({1, 1}, {1})), Array::full({1, 1}, 2.71875, DType::Float16));
}

TEST(InputTypes, AnUnknownTypeIsRefused) {
  EXPECT_TRUE(test::rejects([] { operation_on("float8_e5m2", "Abs"); }, {"float8_e5m2"}));
}

TEST(InputTypes, AnIndexThatNoFloatHoldsStaysExactThroughFloatInputs) {
  constexpr int kIndex = (1 << 24) + 1;
  const Embedding table(kIndex + 1, 1, {.embeddings_initializer = "zeros"});
  Sequential model{Input({1}), Sequential{Input({1}), table}};
  Array rows = Array::zeros({kIndex + 1, 1});
  rows.mutable_values<float>().back() = 5;
  table.set_weights(rows);
  EXPECT_EQ(model.predict(Array({1, 1}, std::vector{kIndex})).item(), 5);
}

}  // namespace
}  // namespace kerata
