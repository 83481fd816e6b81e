#include <algorithm>

#include "backends/cpu/cpu_check.h"
#include "kerata/profile.h"

namespace kerata::graph {
namespace {

using test::RandomInputs;

std::int64_t copying_kernels(const RandomInputs& in, const Values& results) {
  const KernelProfile profile;
  test::run_on_cpu({in.parameters, results}, in.arguments);
  return std::ranges::count_if(profile.kernels(), [](const KernelTime& kernel) {
    return kernel.name.starts_with("copy") || kernel.name.starts_with("concatenate");
  });
}

TEST(CpuPlacement, PartsAreStoredInTheirConcatenation) {
  for (int axis = 0; axis < 3; ++axis) {
    SCOPED_TRACE(axis);
    RandomInputs in(axis);
    const Shape shape{in.between(40, 50), in.between(50, 60), in.between(33, 40)};
    const Value x = in.floats(shape), kept = -in.floats(shape.with(axis, shape[axis] + 3));
    const Value product = dot(in.floats({shape[0] * shape[1], 5}), in.floats({5, shape[2]}));
    const Value twice = x * x, whole = concatenate({kept, twice, reshape(product, shape), twice}, axis);
    const Values results{-whole, reduce(kept, Reduction::Max, {1})};
    test::expect_reference_results(in, results);
    EXPECT_EQ(copying_kernels(in, results), 0);
  }
}

TEST(CpuPlacement, OtherPartsAreCopied) {
  RandomInputs in(1);
  const Value x = in.floats({2100, 33}), made = x + x, narrow = in.floats({2100, 2});
  const Value whole = concatenate({x, made, -narrow}, 1), leaving = concatenate({made * x, x}, 1);
  test::expect_reference_results(in, {-whole, leaving});
  EXPECT_EQ(copying_kernels(in, {-whole}), 1);
}

TEST(CpuPlacement, SlicesAreStoredInsteadOfTheirArray) {
  for (const std::int64_t width : {31, 1100}) {
    RandomInputs in(width);
    const Value x = in.floats({70000 / width, width}), made = x * x;
    const Value left = slice_along(made, 1, 0, 9), right = slice_along(made, 1, 11, width);
    const auto flat = [](const Value& slice) { return -reshape(slice, {slice->shape().elements()}); };
    test::expect_reference_results(in, {left, flat(right)});
    test::expect_reference_results(in, {left, flat(right), made});
    EXPECT_EQ(copying_kernels(in, {left, flat(right)}), 0);
  }
}

TEST(CpuPlacement, APoolsGradientIsStoredAsSlices) {
  RandomInputs in(1);
  const PoolSpec pool{.window = {2, 2}, .stride = {2, 2}};
  const Value gradient = max_pool_grad(in.floats({4, 32, 32, 20}), in.floats({4, 16, 16, 20}), pool);
  test::expect_reference_results(in, {slice_along(gradient, 3, 0, 8), slice_along(gradient, 3, 8, 20)});
}

}  // namespace
}  // namespace kerata::graph
