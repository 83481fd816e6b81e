#include <limits>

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

TEST(CpuConv, GroupsThatShareAVectorKeepAnInfinityToThemselves) {
  int seed = 0;
  for (const auto& [channels, filters, groups] :
       {std::array{2, 2, 9}, {4, 4, 70}, {8, 8, 3}, {3, 2, 7}, {2, 7, 11}, {7, 1, 5}, {20, 3, 23}, {2, 70, 2}}) {
    SCOPED_TRACE(++seed);
    RandomInputs in(seed);
    const Values results = convolution_and_gradients(in, {2, 7, channels * groups}, {2, channels, filters * groups},
                                                     {.stride = {1 + seed % 2}, .groups = groups}, 0, 0);
    for (const int operand : {0, 2}) in.arguments[operand].mutable_values()[3] = std::numeric_limits<float>::infinity();
    expect_reference_results(in, results);
  }
}

TEST(CpuConv, AKernelsGradientSkipsZerosOverPatchesWithPadding) {
  for (const std::int64_t channels : {17, 48}) {
    RandomInputs in(channels);
    const Value x = in.floats({3, 13, 14, channels}), gradient = in.floats({3, 13, 14, 20}, 0.95);
    expect_reference_results(
        in, {conv_kernel_grad(x, gradient, {2, 3, channels, 20}, {.pad_low = {1, 1}, .pad_high = {0, 1}})});
  }
}

TEST(CpuConv, AnyWindowOverAnyAxesInAnyGroups) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const int axes = 1 + seed % 3;
    ConvSpec spec{.groups = seed % 4 == 3 ? in.between(2, 5) : 1};
    Shape input{in.between(1, 3)}, kernel;
    for (int axis = 0; axis < axes; ++axis) {
      spec.stride.push_back(in.between(1, 3));
      spec.dilation.push_back(seed % 5 == 0 ? in.between(1, 3) : 1);
      spec.pad_low.push_back(in.between(0, 3));
      spec.pad_high.push_back(in.between(0, 2));
      kernel = kernel + Shape{in.between(1, 6 - axes)};
      const std::int64_t least = (kernel[-1] - 1) * spec.dilation[axis] + 1 - spec.pad_low[axis] - spec.pad_high[axis];
      input = input + Shape{std::max<std::int64_t>(least, 1) + in.between(0, axis + 1 == axes ? 60 / axes / axes : 2)};
    }
    const std::int64_t fewest = spec.groups > 1 || axes == 3 ? 1 : 5;
    const std::int64_t channels = in.between(fewest, 18 / axes), filters = in.between(fewest, 36 / axes);
    expect_reference_results(in,
                             convolution_and_gradients(in, input + Shape{channels * spec.groups},
                                                       kernel + Shape{channels, filters * spec.groups}, spec, 0, 0));
  }
}

TEST(CpuConv, StridedWithZerosOnEitherSide) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t channels = std::array{40, 64, 70}[seed % 3], filters = std::array{67, 33, 64}[seed / 2];
    expect_reference_results(in, convolution_and_gradients(in, {2, 75, channels}, {3, channels, filters},
                                                           {.stride = {2}, .pad_low = {1}, .pad_high = {seed % 2}},
                                                           kSharesOfZeros[seed], kSharesOfZeros[5 - seed]));
  }
}

TEST(CpuConv, SeveralTilesOfPixelsOrOfChannels) {
  RandomInputs in(1);
  const ConvSpec strided{.stride = {2, 2}, .pad_low = {1, 1}, .pad_high = {1, 1}};
  for (const Values& results :
       {convolution_and_gradients(in, {1, 83, 81, 5}, {2, 3, 5, 6}, strided, 0, 0),
        convolution_and_gradients(in, {1, 9000, 5}, {2, 5, 5}, {.stride = {2}}, 0, 0),
        convolution_and_gradients(in, {1, 5, 270}, {2, 270, 290}, {.pad_low = {1}}, 0, 0.9),
        convolution_and_gradients(in, {7, 2, 2, 90}, {3, 3, 90, 85}, {.pad_low = {1, 1}, .pad_high = {1, 1}}, 0.9, 0),
        convolution_and_gradients(in, {1, 62, 50}, {37, 50, 40}, {}, 0, 0),
        convolution_and_gradients(in, {1, 9, 300}, {2, 20, 330}, {.groups = 15}, 0, 0)}) {
    expect_reference_results(in, results);
  }
}

TEST(CpuConv, SkippingZerosHidesNoInfinity) {
  for (const bool zeros_in_input : {false, true}) {
    RandomInputs in(2);
    const Values results = convolution_and_gradients(in, {1, 60, 65}, {3, 65, 66}, {.stride = {2}, .pad_low = {1}},
                                                     zeros_in_input ? 0.95 : 0, zeros_in_input ? 0 : 0.95);
    // The kernel, and whichever of the input and the gradient is dense.
    for (const int operand : {1, zeros_in_input ? 2 : 0})
      in.arguments[operand].mutable_values()[700] = std::numeric_limits<float>::infinity();
    expect_reference_results(in, results);
  }
}

TEST(CpuConv, TakesNoStepForPaddingOrForTheOpsThatFollow) {
  RandomInputs in(3);
  const ConvSpec spec{.stride = {2, 2}, .pad_low = {1, 1}, .pad_high = {1, 1}};
  Values results = convolution_and_gradients(in, {2, 8, 8, 8}, {3, 3, 8, 8}, spec, 0, 0);
  for (Value& result : results) result = with_bias_and_relu(in, result);
  EXPECT_EQ(count_kernels_named("conv", in, results), 3);
  EXPECT_EQ(count_kernels_named("", in, results), 3);
}

TEST(CpuConv, SumsOfNoTermsAreZero) {
  RandomInputs in(4);
  for (const Values& results :
       {convolution_and_gradients(in, {0, 4, 4, 6}, {2, 2, 6, 7}, {}, 0, 0),
        convolution_and_gradients(in, {2, 4, 4, 0}, {2, 2, 0, 7}, {}, 0, 0),
        convolution_and_gradients(in, {2, 1, 6}, {1, 6, 7}, {.stride = {2}, .pad_low = {1}, .pad_high = {1}}, 0, 0)}) {
    expect_reference_results(in, results);
  }
}

}  // namespace
}  // namespace kerata::graph
