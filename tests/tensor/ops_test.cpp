#include "kerata/ops.h"

#include <cmath>

#include "support/testing.h"

namespace kerata {
namespace {

using Floats = std::vector<float>;

Floats values(const Tensor& x) { return x.to_array().to_vector(); }

Tensor two_by_three() { return Array({2, 3}, {1, 2, 3, 4, 5, 6}); }

TEST(TensorOps, BroadcastAsNumPyDoes) {
  EXPECT_EQ(values(two_by_three() + Tensor(Array({3}, {10, 20, 30}))), (Floats{11, 22, 33, 14, 25, 36}));
  EXPECT_EQ(values(two_by_three() * Tensor(Array({2, 1}, {1, -1}))), (Floats{1, 2, 3, -4, -5, -6}));
  EXPECT_TRUE(test::rejects([] { two_by_three() + ones({2}); }, {"(2, 3)", "(2,)"}));
}

TEST(TensorOps, PromoteTypes) {
  const Tensor bytes = Array({2}, std::vector<std::uint8_t>{200, 100});
  EXPECT_EQ((bytes + bytes).dtype(), DType::UInt8);
  EXPECT_EQ(values(bytes + bytes), (Floats{144, 200}));
  EXPECT_EQ(values(arange(3) / 2), (Floats{0, 0.5, 1}));
  EXPECT_EQ((arange(3) * 0.5).dtype(), DType::Float32);
  EXPECT_EQ(values((arange(4) - 2) % 3), (Floats{1, 2, 0, 1}));
  EXPECT_EQ(sum(two_by_three() > 2).item(), 4);
}

TEST(TensorOps, Reduce) {
  EXPECT_EQ(values(sum(two_by_three(), 0)), (Floats{5, 7, 9}));
  EXPECT_EQ(max(two_by_three(), -1, true).to_array(), Array({2, 1}, {3, 6}));
  EXPECT_EQ(mean(two_by_three()).item(), 3.5);
  EXPECT_EQ(values(argmax(Array({2, 3}, {1, 7, 7, 9, 0, 9}))), (Floats{1, 0}));
  EXPECT_EQ(values(any(two_by_three() > 5, 1)), (Floats{0, 1}));
  EXPECT_EQ(values(all(two_by_three() > 1, 1)), (Floats{0, 1}));
}

TEST(TensorOps, MoveElements) {
  const Tensor x = two_by_three();
  EXPECT_EQ(values(transpose(x)), (Floats{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(values(slice(x, 1, -3, 99, 2)), (Floats{1, 3, 4, 6}));
  EXPECT_EQ(values(flip(x, 1)), (Floats{3, 2, 1, 6, 5, 4}));
  EXPECT_EQ(values(stack(split(x, 2), -1)), (Floats{1, 4, 2, 5, 3, 6}));
  EXPECT_EQ(values(pad(x, {{0, 0}, {1, 0}})), (Floats{0, 1, 2, 3, 0, 4, 5, 6}));
  EXPECT_EQ(values(take(x, Array({2}, {1, 1}))), (Floats{4, 5, 6, 4, 5, 6}));
  EXPECT_EQ(values(dynamic_slice(x, 1, 1, 2)), (Floats{2, 3, 5, 6}));
  EXPECT_EQ(values(slice_update(x, 0, 1, zeros({1, 3}))), (Floats{1, 2, 3, 0, 0, 0}));
  EXPECT_EQ(values(one_hot(Array({2}, {2, 3}), 3)), (Floats{0, 0, 1, 0, 0, 0}));
}

TEST(TensorOps, MultiplyMatricesOfAnyRank) {
  const Tensor x = two_by_three();
  EXPECT_EQ(values(matmul(x, transpose(x))), (Floats{14, 32, 32, 77}));
  EXPECT_EQ(values(matmul(x, ones({3}))), (Floats{6, 15}));
  EXPECT_EQ(matmul(ones({5, 1, 2, 3}), ones({4, 3, 7})).to_array(), Array::full({5, 4, 2, 7}, 3));
}

TEST(TensorOps, PadAsKerasDoesForSame) {
  const Tensor row = Array({1, 1, 4, 1}, {1, 2, 3, 4});
  EXPECT_EQ(values(conv2d(row, ones({1, 2, 1, 1}), {.padding = Padding::Same})), (Floats{3, 5, 7, 4}));
  EXPECT_EQ(values(average_pool2d(row, {1, 3}, {1, 2}, Padding::Same)), (Floats{2, 3.5}));
  EXPECT_EQ(values(max_pool2d(-row, {1, 3}, {1, 2}, Padding::Same)), (Floats{-1, -3}));
}

TEST(TensorOps, SoftmaxSurvivesLargeLogitsAndRemembersThem) {
  const Tensor logits = Array({2}, {1000, 1000});
  EXPECT_EQ(values(softmax(logits)), (Floats{0.5, 0.5}));
  EXPECT_EQ(values(softmax(logits).logits()), values(logits));
  EXPECT_NEAR(values(log_softmax(logits))[0], std::log(0.5), 1e-6);
}

TEST(TensorOps, ScanCarriesAndStacks) {
  const Tensor factor = Array::scalar(10);
  const auto step = [&](const Tensors& total, const Tensors& x) -> ScanResult {
    return {{total[0] + x[0]}, {total[0] * factor}};
  };
  const ScanResult backward = scan(step, {zeros({})}, {Array({3}, {1, 2, 3})}, true);
  EXPECT_EQ(backward.carries[0].item(), 6);
  EXPECT_EQ(values(backward.outputs[0]), (Floats{50, 30, 0}));
}

}  // namespace
}  // namespace kerata
