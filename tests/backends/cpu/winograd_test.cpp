#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/cpu/product_cases.h"

namespace kerata::graph {
namespace {

TEST(CpuWinograd, RandomSizesAndPadding) {
  for (int seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const auto padding = [&] { return Sizes{in.between(0, 3), in.between(0, 3)}; };
    const ConvSpec spec{.pad_low = padding(), .pad_high = padding()};
    const std::int64_t channels = in.between(12, 35), filters = in.between(12, 35);
    const Shape input{in.between(2, 4), in.between(3, 13), in.between(3, 13), channels};
    expect_reference_results(in, convolution_and_gradients(in, input, {3, 3, channels, filters}, spec, 0.1, 0.1));
  }
}

TEST(CpuWinograd, ManyChannelsOrManyTiles) {
  const ConvSpec same{.pad_low = {1, 1}, .pad_high = {1, 1}};
  RandomInputs wide(1), large(2);
  expect_reference_results(wide, convolution_and_gradients(wide, {3, 8, 8, 131}, {3, 3, 131, 70}, same, 0, 0));
  expect_reference_results(large, convolution_and_gradients(large, {5, 37, 38, 16}, {3, 3, 16, 12}, same, 0, 0));
}

TEST(CpuWinograd, ManyFiltersAreCutIntoSlices) {
  const ConvSpec same{.pad_low = {1, 1}, .pad_high = {1, 1}};
  RandomInputs few_tiles(5), many_tiles(6);
  expect_reference_results(few_tiles, convolution_and_gradients(few_tiles, {3, 7, 8, 14}, {3, 3, 14, 133}, same, 0, 0));
  expect_reference_results(many_tiles,
                           convolution_and_gradients(many_tiles, {2, 18, 20, 12}, {3, 3, 12, 70}, same, 0, 0));
}

// No other method rounds the products of small integers.
TEST(CpuWinograd, TilesOfFourAreChosen) {
  for (const Shape& input : {Shape{4, 16, 16, 16}, Shape{16, 4, 4, 64}}) {
    RandomInputs in(7);
    const Value x = in.floats(input), w = in.floats({3, 3, input[3], input[3]}), gradient = in.floats(input);
    for (Array& argument : in.arguments) {
      for (float& value : argument.mutable_values()) value = std::ceil(3 * std::abs(value));
    }
    const ConvSpec same{.pad_low = {1, 1}, .pad_high = {1, 1}};
    const Values results{conv(x, w, same), conv_input_grad(gradient, w, input, same),
                         conv_kernel_grad(x, gradient, w->shape(), same)};
    for (const Array& result : test::run_on_cpu({in.parameters, results}, in.arguments)) {
      EXPECT_TRUE(std::ranges::any_of(result.values(), [](float value) { return value != std::round(value); }));
    }
  }
}

TEST(CpuWinograd, NanReachesOnlyItsOwnWindows) {
  RandomInputs in(8);
  const Value x = in.floats({4, 15, 16, 17});
  const ConvSpec same{.pad_low = {1, 1}, .pad_high = {1, 1}};
  const Value y = conv(x, in.floats({3, 3, 17, 16}), same);
  const Value transposed = conv_input_grad(x, in.floats({3, 3, 16, 17}), y->shape(), same);
  const std::span<float> input = in.arguments[0].mutable_values();
  for (int i = 0; i < 40; ++i) input[in.between(0, std::ssize(input) - 1)] = std::numeric_limits<float>::quiet_NaN();
  expect_reference_results(in, {y, transposed});
}

TEST(CpuWinograd, ZerosAreExactWhereverAWindowIsEmpty) {
  constexpr std::int64_t kChannels = 29;
  RandomInputs in(9);
  const Value x = in.floats({4, 15, 16, kChannels});
  const Value y = conv(x, in.floats({3, 3, kChannels, 16}), {.pad_low = {1, 2}, .pad_high = {1, 0}});
  // In half of the images most pixels are empty, and some keep only their last channel.
  const std::span<float> input = in.arguments[0].mutable_values();
  for (std::int64_t at = 0; at < std::ssize(input) / 2; at += kChannels) {
    if (const std::int64_t kind = in.between(0, 9); kind > 0) std::fill_n(&input[at], kChannels - (kind == 1), 0.0F);
  }
  expect_reference_results(in, {y, binary(Op::Equal, y, splat(0, y->type))});
}

// A ReLU's gradient tells zero from almost zero.
TEST(CpuWinograd, AnEmptyWindowGivesExactlyZero) {
  constexpr std::int64_t kSize = 16, kChannels = 16;
  RandomInputs in(3);
  const Value x = in.floats({4, kSize, kSize, kChannels}), y = conv(x, in.floats({3, 3, kChannels, kChannels}), {});
  const std::span<float> input = in.arguments[0].mutable_values();
  std::fill_n(input.begin(), 3 * kSize * kChannels, 0.0F);
  const Array result = test::run_on_cpu({in.parameters, {y}}, in.arguments)[0];
  const std::int64_t row = (kSize - 2) * kChannels;
  EXPECT_EQ(std::ranges::count(result.values().first(2 * row), 0.0F), row);
}

TEST(CpuWinograd, AnInfiniteWeightShows) {
  RandomInputs in(4);
  const Values results = convolution_and_gradients(in, {4, 16, 16, 16}, {3, 3, 16, 16}, {}, 0, 0);
  in.arguments[1].mutable_values()[100] = std::numeric_limits<float>::infinity();
  const Arrays arrays = test::run_on_cpu({in.parameters, results}, in.arguments);
  const auto finite = [](float value) { return std::isfinite(value); };
  EXPECT_FALSE(std::ranges::all_of(arrays[0].values(), finite));
  EXPECT_FALSE(std::ranges::all_of(arrays[1].values(), finite));
}

}  // namespace
}  // namespace kerata::graph
