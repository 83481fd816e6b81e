#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/cpu_check.h"
#include "kerata/profile.h"

namespace kerata::graph {
namespace {

// Half of the elements are zero, so many windows have ties. The gradient may overwrite `x`, which is made by a step.
Values pools_and_gradient(test::RandomInputs& in, const Shape& shape, PoolSpec spec, bool with_epilogue) {
  const Value x = -in.floats(shape, 0.5), zero = splat(0, x->type), pooled = reduce_window(x, spec);
  const Value gradient = max_pool_grad(x, pooled * in.floats(pooled->shape()), spec);
  spec.reduction = Reduction::Sum;
  const Value sums = reduce_window(in.parameters[0], spec);
  if (!with_epilogue) return {pooled, gradient, sums};
  return {-pooled, select(binary(Op::Less, zero, x), gradient, x), -sums};
}

TEST(CpuPooling, ImagesOfManyBands) {
  for (int seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    test::RandomInputs in(seed);
    const std::int64_t window = seed % 4 + 1;
    const auto pair = [&](std::int64_t low, std::int64_t high) {
      return Sizes{in.between(low, high), in.between(low, high)};
    };
    const PoolSpec spec{Reduction::Max, {window, window}, pair(1, 3), pair(0, window - 1), pair(0, window - 1)};
    const Shape shape{in.between(1, 3), in.between(10, 25), in.between(4, 20), in.between(16, 50)};
    test::expect_reference_results(in, pools_and_gradient(in, shape, spec, seed % 8 < 4));
  }
}

TEST(CpuPooling, LongSequences) {
  for (const std::int64_t window : {2, 5}) {
    test::RandomInputs in(window);
    const PoolSpec spec{Reduction::Max, {window}, {2}, {1}, {0}};
    test::expect_reference_results(in, pools_and_gradient(in, {2, 701, 19}, spec, window == 2));
  }
}

TEST(CpuPooling, AMaskAndASumAreTakenBeforeTheGradientSpreads) {
  for (const std::int64_t window : {2, 3}) {
    test::RandomInputs in(window);
    const PoolSpec spec{Reduction::Max, {window, window}, {2, 2}, {0, 1}, {1, 0}};
    const Value x = in.floats({3, 9, 8, 20}, 0.5), zero = splat(0, x->type), pooled = reduce_window(x, spec);
    const Value masked = select(binary(Op::Less, zero, x), max_pool_grad(x, in.floats(pooled->shape()), spec), zero);
    const Values results{pooled, masked, reduce(masked, Reduction::Sum, {0, 1, 2})};
    test::expect_reference_results(in, results);
    test::expect_reference_results(in,
                                   {reduce(masked, Reduction::Sum, {0, 1}), reduce(masked, Reduction::Sum, {1, 2, 3})});

    const KernelProfile profile;
    test::run_on_cpu({in.parameters, results}, in.arguments);
    const auto whole_images = [](const KernelTime& run) { return run.name.find("(3, 9, 8, 20)") != std::string::npos; };
    EXPECT_EQ(std::ranges::count_if(profile.kernels(), whole_images), 2);
  }
}

TEST(CpuPooling, AGradientIsStoredWhileItsProductsAreSummed) {
  test::RandomInputs in(1);
  const PoolSpec spec{Reduction::Max, {3, 3}, {2, 2}, {0, 0}, {1, 1}};
  const Value y = in.floats({4, 24, 24, 32}), x = y * y, pooled = reduce_window(x, spec);
  const Value gradient = max_pool_grad(x, -pooled, spec), sums = reduce(gradient * y, Reduction::Sum, {0, 1, 2});
  test::expect_reference_results(in, {gradient - broadcast(sums, y->shape(), {3}) * splat(1e-3, y->type), sums});
}

TEST(CpuPooling, TheFirstNanIsTheLargest) {
  for (const std::int64_t window : {2, 3, 4}) {
    test::RandomInputs in(window);
    const PoolSpec spec{.window = {window, window}, .stride = {window, window}};
    const Value x = in.floats({1, window, window, 16}), pooled = reduce_window(x, spec);
    const Value gradient = max_pool_grad(x, in.floats(pooled->shape()), spec);
    for (const int pixel : {1, 2})
      in.arguments[0].mutable_values()[pixel * 16] = std::numeric_limits<float>::quiet_NaN();
    const Arrays results = test::run_on_cpu({in.parameters, {pooled, gradient}}, in.arguments);
    EXPECT_TRUE(std::isnan(results[0].values()[0]));
    for (std::int64_t pixel = 0; pixel < window * window; ++pixel) {
      EXPECT_EQ(results[1].values()[pixel * 16], pixel == 1 ? in.arguments[1].values()[0] : 0);
    }
  }
}

}  // namespace
}  // namespace kerata::graph
