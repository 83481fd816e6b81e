#include <limits>

#include "backends/cpu/product_cases.h"
#include "graph/closure.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

TEST(CpuDot, SmallOddShapes) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const Shape batch = seed % 3 == 0 ? Shape{in.between(1, 5)} : Shape{};
    const std::int64_t m = in.between(1, 20), k = in.between(1, 40), n = in.between(1, 70);
    const Value product = random_dot(in, batch, m, k, n, 0.2);
    expect_reference_results(in, {seed % 2 == 0 ? product : with_bias_and_relu(in, product)});
  }
}

TEST(CpuDot, EveryWidthOfTheLastPass) {
  for (int n = 1; n <= 82; ++n) {
    SCOPED_TRACE(n);
    RandomInputs in(n);
    expect_reference_results(in, {random_dot(in, {}, 1, 7, n, 0), random_dot(in, {}, 11, 7, n, 0)});
  }
}

TEST(CpuDot, ShallowNarrowOrWithFewRows) {
  using Sizes3 = std::array<std::int64_t, 3>;
  int seed = 0;
  for (const auto& [m, k, n] : {Sizes3{1, 300, 1100},
                                {3, 50, 2100},
                                {700, 9, 130},
                                {300, 1500, 10},
                                {9, 9000, 33},
                                {27, 4000, 200},
                                {25, 1, 1},
                                {1, 70000, 1}}) {
    for (const Shape& batch : {Shape{}, Shape{2}}) {
      SCOPED_TRACE(++seed);
      RandomInputs in(seed);
      const Value product = random_dot(in, batch, m, k, n, 0.5);
      expect_reference_results(in, {seed % 4 < 2 ? product : with_bias_and_relu(in, product)});
    }
  }
}

TEST(CpuDot, ManyRowsOrManyMatrices) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const Value tall = seed < 4 ? random_dot(in, {}, in.between(200, 600), in.between(100, 400), in.between(70, 330), 0)
                                : random_dot(in, {37}, 61, 67, 70, 0);
    expect_reference_results(in, {seed % 2 == 0 ? tall : with_bias_and_relu(in, tall)});
  }
}

TEST(CpuDot, InALoopSeesEachRunsWeights) {
  for (int seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t size = in.between(140, 200);
    const Value weights = in.floats({size, size}), start = in.floats({40, size}, seed < 2 ? 0 : 0.95);
    const Value state = parameter(start->type), fixed = parameter(weights->type);
    const Value next = dot(state, fixed, {.transpose_rhs = seed % 2 == 1}) * splat(0.125, state->type);
    const auto body = std::make_shared<Graph>(Graph{{state, fixed}, {next}});
    const Values last = scan({start, weights}, body, {.length = 3, .carries = 1});
    expect_reference_results(in, {-weights, last[0]}, 1, 2);
  }
}

TEST(CpuDot, EveryShareOfZeros) {
  for (int seed = 0; seed < 18; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t m = in.between(100, 140), k = in.between(150, 300), n = in.between(120, 170);
    expect_reference_results(in, {with_bias_and_relu(in, random_dot(in, {}, m, k, n, kSharesOfZeros[seed % 6]))});
  }
}

TEST(CpuDot, SeveralTilesEachWay) {
  for (const double zeros : {0.0, 0.9}) {
    RandomInputs in(1);
    expect_reference_results(in, {with_bias_and_relu(in, random_dot(in, {}, 1100, 37, 130, zeros)),
                                  with_bias_and_relu(in, random_dot(in, {}, 50, 70, 1100, zeros)),
                                  with_bias_and_relu(in, random_dot(in, {3}, 40, 130, 150, zeros))});
  }
}

TEST(CpuDot, DeepWithZerosOnEitherSide) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const Shape batch = seed == 5 ? Shape{2} : Shape{};
    const Value product = random_dot(in, batch, 61, 4321, 59, seed % 3 == 1 ? 0.9 : 0, seed % 3 == 2 ? 0.95 : 0);
    expect_reference_results(in, {with_bias_and_relu(in, product)});
  }
}

TEST(CpuDot, AWeightsGradientOverManyRows) {
  using Sizes3 = std::array<std::int64_t, 3>;
  for (const auto& [m, k, n] : {Sizes3{49, 1025, 350}, {270, 1030, 67}, {48, 1101, 530}, {130, 2049, 129}}) {
    SCOPED_TRACE(k);
    RandomInputs in(k);
    const Value inputs = slice(in.floats({k, m + 3}), {{0, 2}, {k, m + 2}, {1, 1}});
    const Value gradient = dot(inputs, in.floats({k, n}), {.transpose_lhs = true});
    expect_reference_results(in, {k % 2 == 0 ? gradient : with_bias_and_relu(in, gradient)});
  }
}

TEST(CpuDot, InALoopOverArraysTooLargeForTheCache) {
  for (const bool reverse : {false, true}) {
    RandomInputs in(reverse ? 1 : 0);
    const Value start = in.floats({30, 16}), weights = in.floats({16, 256}), inputs = in.floats({36, 30, 256});
    const Value state = parameter(start->type), input = parameter({DType::Float32, {30, 256}});
    const Value gates = input + dot(state, weights);
    const Value next = slice(gates, {{0, 7}, {30, 23}, {1, 1}}) * splat(0.125, state->type);
    expect_reference_results(in, close_scan({start}, {inputs}, {{state, input}, {next, gates}}, 0, 36, reverse));
  }
}

TEST(CpuDot, BehindTheGradientOfARelu) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const Shape batch = seed == 4 ? Shape{2} : Shape{};
    const std::int64_t m = in.between(60, 90), k = seed % 2 == 0 ? 256 : in.between(130, 300);
    const std::int64_t n = seed == 3 ? 1100 : in.between(150, 300);
    const Value gradient = in.floats(batch + Shape{m, k});
    const Value product = dot(gradient, in.floats(batch + Shape{n, k}), {.transpose_rhs = true});
    const Value y = in.floats(product->shape(), kSharesOfZeros[seed % 6]), zero = splat(0, y->type);
    const Value on = binary(Op::Less, zero, y);
    // In the last two, the product is needed elsewhere too.
    const Value masked = select(on, product * y, seed == 10 ? product : zero);
    expect_reference_results(in, {masked, seed == 11 ? product : masked});
  }
}

TEST(CpuDot, ReadsThroughViews) {
  RandomInputs in(2);
  const Value heads = transpose(in.floats({9, 3, 20}), {1, 0, 2});
  const Value part = slice(in.floats({3, 45, 30}), {{0, 2, 5}, {3, 42, 27}, {1, 2, 1}});
  const Value same = broadcast(in.floats({20, 7}), {3, 20, 7}, {1, 2});
  const Value scattered = reverse(in.floats({3, 20, 5}), {1, 2});
  expect_reference_results(in, {dot(heads, part), dot(heads, same), dot(heads, scattered),
                                dot(transpose(part, {0, 2, 1}), heads, {.transpose_rhs = true}),
                                dot(heads, iota({DType::Float32, {3, 20, 2}}, 1))});
}

TEST(CpuDot, ReadsABatchOfTwoAxesInPlace) {
  for (const std::int64_t length : {7, 60, 200}) {
    RandomInputs in(length);
    const auto heads = [&](const Axes& order) {
      const Value split = transpose(in.floats({2, length, 3, 70}), order);
      return reshape(split, Shape{6} + split->shape().slice(2));
    };
    const Value scores = dot(heads({0, 2, 1, 3}), heads({0, 2, 3, 1}));
    expect_reference_results(in, {scores, dot(scores, heads({0, 2, 1, 3}))});
  }
}

TEST(CpuDot, SkippingZerosHidesNoInfinityOrNan) {
  RandomInputs in(3);
  const Value product = dot(in.floats({120, 300}, 0.95), in.floats({300, 150}));
  in.arguments[1].mutable_values()[200 * 150 + 149] = std::numeric_limits<float>::infinity();
  expect_reference_results(in, {product});
  in.arguments[1].mutable_values()[200 * 150 + 149] = 1;
  in.arguments[0].mutable_values()[77] = std::numeric_limits<float>::quiet_NaN();
  expect_reference_results(in, {product});
}

TEST(CpuDot, UpdatesAWeightThatItAlsoReads) {
  RandomInputs in(4);
  const Value w = in.floats({150, 150});
  expect_reference_results(in, {w + dot(w, w) * splat(0.01, w->type)}, 1, 2);
}

TEST(CpuConv, RandomWindows) {
  for (int seed = 0; seed < 48; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const auto pair = [&](std::int64_t low, std::int64_t high) {
      return Sizes{in.between(low, high), in.between(low, high)};
    };
    const ConvSpec spec{pair(1, seed % 2 == 0 ? 1 : 3), pair(1, seed % 3 == 0 ? 2 : 1), pair(0, 2), pair(0, 2),
                        seed % 8 == 7 ? 3 : 1};
    const std::int64_t channels = in.between(1, seed % 4 == 0 ? 70 : 5), filters = in.between(1, seed % 5 < 2 ? 70 : 9);
    const Sizes window = pair(1, 3), size = pair(5, 8);
    expect_reference_results(
        in, convolution_and_gradients(in, {in.between(1, 3), size[0], size[1], channels * spec.groups},
                                      {window[0], window[1], channels, filters * spec.groups}, spec, 0.2, 0.2));
  }
}

TEST(CpuConv, EveryShareOfZeros) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const ConvSpec spec{.pad_low = {seed % 2, 1}, .pad_high = {1, seed % 2}};
    const std::int64_t channels = seed % 2 == 0 ? 64 : 67;
    expect_reference_results(in, convolution_and_gradients(in, {2, 7, 8, channels}, {3, 3, channels, 65}, spec,
                                                           kSharesOfZeros[seed], kSharesOfZeros[5 - seed]));
  }
}

TEST(CpuConv, KernelGradientOverManyPixels) {
  for (const auto& [input_zeros, gradient_zeros] : {std::pair{0.0, 0.0}, {0.9, 0.0}, {0.0, 0.95}}) {
    RandomInputs in(5);
    const Value x = in.floats({7, 25, 25, 7}, input_zeros), gradient = in.floats({7, 25, 25, 60}, gradient_zeros);
    expect_reference_results(in,
                             {conv_kernel_grad(x, gradient, {3, 3, 7, 60}, {.pad_low = {1, 1}, .pad_high = {1, 1}})});
  }
}

}  // namespace
}  // namespace kerata::graph
