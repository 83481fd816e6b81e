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
