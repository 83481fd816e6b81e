#include <cmath>
#include <limits>

#include "backends/cpu/product_cases.h"
#include "kerata/profile.h"

namespace kerata::graph {
namespace {

// Any window, stride, dilation and padding that fit the input.
Values thin_case(RandomInputs& in, std::int64_t channels, std::int64_t filters, std::int64_t groups, int axes = 2) {
  Shape input{in.between(1, 2)}, kernel;
  ConvSpec spec{.groups = groups};
  for (int axis = 0; axis < axes; ++axis) {
    const std::int64_t window = in.between(1, 4), dilation = in.between(1, 3), low = in.between(0, 3);
    const std::int64_t more = in.between(0, axis + 1 == axes ? 20 : 3);
    input = input + Shape{std::max<std::int64_t>((window - 1) * dilation - low, 0) + 1 + more};
    kernel = kernel + Shape{window};
    spec.stride.push_back(in.between(1, 3));
    spec.dilation.push_back(dilation);
    spec.pad_low.push_back(low);
    spec.pad_high.push_back(in.between(0, 3));
  }
  return convolution_and_gradients(in, input + Shape{channels}, kernel + Shape{channels / groups, filters}, spec, 0, 0);
}

std::vector<std::string> kernels_of_thin_case(const RandomInputs& in, const Values& results) {
  const KernelProfile profile;
  test::run_on_cpu({in.parameters, results}, in.arguments);
  std::vector<std::string> names;
  for (const KernelTime& kernel : profile.kernels()) names.push_back(kernel.name);
  return names;
}

void expect_only_kernels(const std::string& kind, const RandomInputs& in, const Values& results) {
  for (const std::string& name : kernels_of_thin_case(in, results))
    EXPECT_TRUE(name.starts_with(kind + " conv")) << name;
  expect_reference_results(in, results);
  // Alone, the kernel's gradient may go the other way through the images.
  expect_reference_results(in, {results.back()});
}

TEST(CpuThinConvolution, Depthwise) {
  for (int seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t channels = in.between(2, seed % 3 == 0 ? 130 : 40);
    expect_only_kernels("depthwise", in, thin_case(in, channels, channels, channels, seed % 4 == 1 ? 1 : 2));
  }
}

TEST(CpuThinConvolution, SeveralFiltersForAChannel) {
  for (int seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t channels = in.between(2, 12);
    const Values results = thin_case(in, channels, channels * (2 + seed), channels, 1 + seed % 2);
    const auto is_depthwise = [](const std::string& name) { return name.starts_with("depthwise"); };
    EXPECT_GE(std::ranges::count_if(kernels_of_thin_case(in, results), is_depthwise), 2);
    expect_reference_results(in, results);
  }
}

TEST(CpuThinConvolution, FewChannelsOnEitherSide) {
  for (int seed = 0; seed < 32; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t few = 1 + seed / 2 % 4, other = in.between(1, seed % 3 == 0 ? 120 : seed % 3 == 1 ? 40 : 5);
    expect_only_kernels("thin", in, seed % 2 == 0 ? thin_case(in, few, other, 1) : thin_case(in, other, few, 1));
  }
}

TEST(CpuThinConvolution, AsFewChannelsOnBothSides) {
  for (int channels = 1; channels <= 4; ++channels) {
    RandomInputs in(channels);
    expect_only_kernels("thin", in, thin_case(in, channels, channels, 1));
  }
}

TEST(CpuThinConvolution, WindowsThatSlideThreeColumns) {
  for (int seed = 0; seed < 36; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t wide = seed % 4 == 0 ? in.between(2, 40) : 8 * in.between(1, 5);
    const std::int64_t channels = seed % 3 == 1 ? 1 : wide, filters = seed % 3 == 2 ? 1 : wide,
                       groups = seed % 3 == 0 ? wide : 1;
    const ConvSpec spec{.stride = {in.between(1, 2), 1},
                        .pad_low = {in.between(0, 3), in.between(0, 3)},
                        .pad_high = {1, in.between(0, 3)},
                        .groups = groups};
    const std::int64_t width = std::max(3 - spec.pad_low[1] - spec.pad_high[1], in.between(1, seed % 7 == 0 ? 200 : 6));
    expect_reference_results(
        in, convolution_and_gradients(in, {2, 2, width, channels}, {in.between(1, 3), 3, channels / groups, filters},
                                      spec, 0, 0));
  }
}

TEST(CpuThinConvolution, LongRowsOnSeveralThreadsWithColumnSums) {
  const ConvSpec strided{.stride = {1, 2}, .pad_low = {1, 1}, .pad_high = {0, 1}, .groups = 40};
  RandomInputs depthwise(1), few(2);
  Values results = convolution_and_gradients(depthwise, {2, 6, 141, 40}, {2, 3, 1, 40}, strided, 0, 0);
  results.push_back(reduce(results[1], Reduction::Sum, {0, 1, 2}));
  expect_reference_results(depthwise, results);
  expect_only_kernels("thin", few, convolution_and_gradients(few, {3, 7, 101, 35}, {2, 2, 35, 2}, {}, 0, 0));
}

TEST(CpuThinConvolution, ANanStaysInItsWindows) {
  for (const auto& [channels, filters, groups] :
       {std::array{19, 19, 19}, {19, 2, 1}, {3, 19, 1}, {8, 8, 8}, {8, 1, 1}}) {
    RandomInputs in(3);
    const ConvSpec spec{.stride = {2, 1}, .pad_low = {1, 1}, .pad_high = {1, 1}, .groups = groups};
    const Values results =
        convolution_and_gradients(in, {2, 4, 9, channels}, {3, 3, channels / groups, filters}, spec, 0, 0);
    in.arguments[0].mutable_values()[4 * 9 * channels] = std::numeric_limits<float>::quiet_NaN();
    in.arguments[2].mutable_values()[2 * 9 * filters - 1] = std::numeric_limits<float>::infinity();
    expect_reference_results(in, results);
  }
}

// The convolution of a padded input, and the gradients that the graph makes for it.
Values of_padded_input(RandomInputs& in, const Shape& input, const Shape& kernel, const PadSpec& padding,
                       const ConvSpec& spec) {
  const Value x = pad(in.floats(input), padding), w = in.floats(kernel), y = conv(x, w, spec);
  const Value gradient = in.floats(y->shape());
  SliceSpec inside{padding.low, x->shape().sizes(), padding.interior};
  for (int axis = 0; axis < input.rank(); ++axis) {
    inside.limit[axis] -= padding.high[axis];
    ++inside.stride[axis];
  }
  return {y, slice(conv_input_grad(gradient, w, x->shape(), spec), inside),
          conv_kernel_grad(x, gradient, kernel, spec)};
}

TEST(CpuFoldPadding, MarginsTakeNoKernel) {
  RandomInputs images(1), sequences(2), wide(3);
  const PadSpec margins{{0, 0, 1, 0}, {0, 1, 2, 0}, {0, 0, 0, 0}};
  const ConvSpec strided{.stride = {2, 2}, .pad_low = {1, 1}, .groups = 9};
  expect_only_kernels("depthwise", images, of_padded_input(images, {2, 6, 7, 9}, {3, 3, 1, 9}, margins, strided));
  expect_only_kernels("thin", sequences,
                      of_padded_input(sequences, {2, 9, 3}, {4, 3, 6}, {{0, 3, 0}, {0, 0, 0}, {0, 0, 0}}, {}));
  expect_reference_results(wide, of_padded_input(wide, {2, 5, 4, 13}, {3, 3, 13, 14}, margins, {}));
}

TEST(CpuFoldPadding, OtherPadsKeepTheirMeaning) {
  for (const PadSpec& padding : {PadSpec{{1, 1, 0, 0}, {0, 0, 0, 0}, {0, 0, 0, 0}},
                                 {{0, 1, 0, 0}, {0, 0, 0, 1}, {0, 0, 0, 0}},
                                 {{0, 1, 0, 0}, {0, 0, 0, 0}, {0, 0, 1, 0}},
                                 {{0, 0, 0, 0}, {0, 0, 5, 0}, {0, 0, 0, 0}}}) {
    RandomInputs in(4);
    expect_reference_results(in, of_padded_input(in, {2, 4, 5, 2}, {3, 3, 2 + padding.high[3], 5}, padding, {}));
  }
}

}  // namespace
}  // namespace kerata::graph
