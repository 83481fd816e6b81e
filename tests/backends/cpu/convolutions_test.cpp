#include "backends/cpu/product_cases.h"
#include "kerata/profile.h"

namespace kerata::graph {
namespace {

// How many of the kernels that compute `results` have a name that starts so.
std::int64_t count_kernels_named(std::string_view start, const RandomInputs& in, const Values& results) {
  const KernelProfile profile;
  test::run_on_cpu({in.parameters, results}, in.arguments);
  return std::ranges::count_if(profile.kernels(), [&](const KernelTime& run) { return run.name.starts_with(start); });
}

TEST(CpuConv, WindowsOfOnePixelArePlainProducts) {
  for (int seed = 0; seed < 9; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    Shape input{in.between(1, 3)}, kernel;
    ConvSpec spec;
    for (int axis = 0; axis <= seed % 3; ++axis) {
      input = input + Shape{in.between(1, 6)};
      kernel = kernel + Shape{1};
      spec.stride.push_back(seed < 3 ? 1 : in.between(1, 3));
    }
    const std::int64_t channels = in.between(5, 20), filters = in.between(5, 20);
    const Values results =
        convolution_and_gradients(in, input + Shape{channels}, kernel + Shape{channels, filters}, spec, 0.2, 0.2);
    expect_reference_results(in, results);
    EXPECT_EQ(count_kernels_named("dot", in, results), 3);
  }
}

}  // namespace
}  // namespace kerata::graph
