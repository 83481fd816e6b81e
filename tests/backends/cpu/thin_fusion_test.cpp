#include "backends/cpu/product_cases.h"
#include "kerata/profile.h"

namespace kerata::graph {
namespace {

// The first two words of each kernel's name, sorted.
std::vector<std::string> kinds_of_kernels(const RandomInputs& in, const Values& results) {
  const KernelProfile profile;
  test::run_on_cpu({in.parameters, results}, in.arguments);
  std::vector<std::string> kinds;
  for (const KernelTime& kernel : profile.kernels())
    kinds.push_back(kernel.name.substr(0, kernel.name.find(' ', kernel.name.find(' ') + 1)));
  std::ranges::sort(kinds);
  return kinds;
}

// A convolution between elementwise ops, with its gradients and the kernel's update.
Values thin_layer_step(RandomInputs& in, const Shape& input, const Shape& kernel, const ConvSpec& spec) {
  const Value x = in.floats(input), w = in.floats(kernel), activated = with_bias_and_relu(in, x);
  const Value y = conv(activated, w, spec), gradient = in.floats(y->shape()) * in.floats(y->shape());
  const Value of_input = conv_input_grad(gradient, w, input, spec) * x;
  return {y, of_input, w - conv_kernel_grad(activated, gradient, kernel, spec)};
}

TEST(CpuThinFusion, ALayerTakesOnePassEachWay) {
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t channels = seed % 2 == 0 ? 48 : in.between(33, 47), window = seed < 3 ? 3 : in.between(1, 4);
    const auto either = [&](std::int64_t most) {
      return seed < 2 ? Sizes{1, 1} : Sizes{in.between(1, most), in.between(1, 2)};
    };
    const ConvSpec spec{either(3), either(2), either(2), either(2), channels};
    const Values results =
        thin_layer_step(in, {2, in.between(6, 8), in.between(22, 26), channels}, {window, 3, 1, channels}, spec);
    const std::vector<std::string> kinds{"1 ops", "depthwise conv", "depthwise conv_grads"};
    EXPECT_EQ(kinds_of_kernels(in, results), kinds);
    expect_reference_results(in, results);
  }
}

TEST(CpuThinFusion, FewChannelsTakeProloguesToo) {
  const ConvSpec same{.pad_low = {1, 1}, .pad_high = {1, 1}};
  for (const auto& [channels, filters] : {std::array{16, 1}, {9, 4}, {4, 9}}) {
    RandomInputs in(channels);
    const Values results = thin_layer_step(in, {3, 6, 70, channels}, {3, 3, channels, filters}, same);
    EXPECT_EQ(std::ranges::count(kinds_of_kernels(in, results), "thin conv_grads"), channels > filters ? 1 : 0);
    expect_reference_results(in, results);
    expect_reference_results(in, {results[2]});
  }
}

// Each of these arrays is at its last use, and has the size of a result.
TEST(CpuThinFusion, NoResultOverwritesRowsThatAreStillNeeded) {
  const ConvSpec same{.pad_low = {1, 1}, .pad_high = {1, 1}, .groups = 32};
  const Shape images{2, 24, 10, 32}, kernel{3, 3, 1, 32};
  RandomInputs in(1);
  const Value w = in.floats(kernel), first = conv(in.floats(images), w, same),
              second = conv(in.floats(images), w, same);
  const Value x = conv(first * first, w, same) + first;
  const Value of_input = conv_input_grad(second, w, images, same);
  expect_reference_results(
      in, {reduce(x, Reduction::Max, {0, 1}), conv(of_input, w, same), conv_kernel_grad(x, second, kernel, same)});
}

TEST(CpuThinFusion, GradientsStayApartIfOneNeedsTheOtherOrTheirWindowsDiffer) {
  const ConvSpec before{.pad_low = {1, 1}, .groups = 8}, after{.pad_high = {1, 1}, .groups = 8};
  const Shape images{2, 5, 6, 8}, kernel{2, 2, 1, 8};
  RandomInputs in(2);
  const Value gradient = in.floats(images), of_input = conv_input_grad(gradient, in.floats(kernel), images, before);
  for (const Value& other : {conv_kernel_grad(of_input, gradient, kernel, before),
                             conv_kernel_grad(in.floats(images), gradient, kernel, after)}) {
    EXPECT_EQ(kinds_of_kernels(in, {of_input, other}).size(), 2U);
    expect_reference_results(in, {of_input, other});
  }
}

}  // namespace
}  // namespace kerata::graph
