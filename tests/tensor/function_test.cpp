#include "kerata/function.h"

#include "kerata/ops.h"
#include "support/testing.h"

namespace kerata {
namespace {

TEST(Function, IsTracedOnceForEachShape) {
  int traces = 0;
  const auto doubled = function([&](const Tensor& x) {
    ++traces;
    return x * 2;
  });
  EXPECT_EQ(doubled(Array({2}, {1, 2})).to_array(), Array({2}, {2, 4}));
  EXPECT_EQ(doubled(Array({2}, {3, 4})).to_array(), Array({2}, {6, 8}));
  EXPECT_EQ(traces, 1);
  EXPECT_EQ(doubled(1.5).item(), 3);
  EXPECT_EQ(traces, 2);
}

TEST(Function, UpdatesVariablesAndLeavesEarlierValuesAlone) {
  const Variable total(Array({2}, {0, 1}));
  const auto add = function([&](const Tensor& x) { total.assign(total + x); });
  add(1.0);
  const Tensor earlier = total.value();
  const Array earlier_array = total.to_array();
  add(10.0);
  EXPECT_EQ(total.to_array(), Array({2}, {11, 12}));
  EXPECT_EQ(earlier.to_array(), Array({2}, {1, 2}));
  EXPECT_EQ(earlier_array, Array({2}, {1, 2}));
}

TEST(Function, ReadsAVariableAnewAtEachCall) {
  const Variable rate(Array::scalar(2));
  const auto scaled = function([&](const Tensor& x) { return x * rate; });
  EXPECT_EQ(scaled(3.0).item(), 6);
  rate.assign(5);
  EXPECT_EQ(scaled(3.0).item(), 15);
}

TEST(Function, RefusesMisuseOfTracedTensors) {
  Tensor leaked;
  function([&](const Tensor& x) { leaked = x + 1; })(1.0);
  EXPECT_TRUE(test::rejects([&] { leaked * 2; }, {"outside the function"}));
  EXPECT_TRUE(test::rejects([] { function([](const Tensor& x) { x.item(); })(1.0); }, {"no values"}));
}

TEST(Grad, NestsAndTakesFurtherArguments) {
  const auto cube = [](const Tensor& x, double factor) { return x * x * x * factor; };
  EXPECT_EQ(grad(cube)(2.0, 1).item(), 12);
  EXPECT_EQ(grad(grad(cube))(2.0, 10).item(), 120);
}

TEST(Grad, TreatsACapturedCopyOfItsArgumentAsConstant) {
  const auto slope = function([](const Tensor& x) { return grad([&](const Tensor& y) { return x * y; })(x); });
  EXPECT_EQ(slope(3.0).item(), 3);
}

TEST(Grad, IsRightAtCorners) {
  EXPECT_EQ(grad(relu)(0.0).item(), 0);
  EXPECT_EQ(grad(softplus)(0.0).item(), 0.5);
  EXPECT_EQ(grad([](const Tensor& x) { return divide_no_nan(1, x); })(0.0).item(), 0);
  EXPECT_EQ(grad([](const Tensor& x) { return x * stop_gradient(x); })(3.0).item(), 3);
}

TEST(Grad, NeedsAScalar) {
  EXPECT_TRUE(test::rejects([] { grad([](const Tensor& x) { return x; })(ones({2})); }, {"scalar", "(2,)"}));
}

TEST(Grad, TrainsVariablesInAHandWrittenLoop) {
  const Variable slope(Array::scalar(0));
  const auto step = function([&](const Tensor& x, const Tensor& y) {
    const auto [loss, gradients] = value_and_grad([&] { return mean(square(x * slope - y)); }, Variables{slope});
    slope.assign(slope - 0.1 * gradients[0]);
    return loss;
  });
  for (int i = 0; i < 30; ++i) step(Array({2}, {1, 2}), Array({2}, {3, 6}));
  EXPECT_NEAR(slope.value().item(), 3, 1e-5);
}

TEST(Variable, TakesNoMemoryUntilItIsRead) {
  int calls = 0;
  const Variable lazy({2}, DType::Float32, [&] { return Array::full({2}, ++calls); }, "lazy");
  EXPECT_EQ(calls, 0);
  EXPECT_EQ(lazy.to_array(), lazy.to_array());
  EXPECT_EQ(calls, 1);
  EXPECT_TRUE(test::rejects([&] { lazy.assign(ones({3})); }, {"lazy", "(2,)", "(3,)"}));
}

}  // namespace
}  // namespace kerata
