#include "backends/cpu/simd/bf16.h"

#include <limits>

#include "backends/cpu/compiler/program.h"
#include "backends/cpu/product_cases.h"
#include "core/memory.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

// Where the operands are bfloat16 already, nothing is rounded, and the results must be as close as in float32.
namespace kerata::graph {
namespace {

TEST(CpuBf16, ProductsWithEveryShareOfZeros) {
  for (int seed = 0; seed < 18; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t m = in.between(100, 140), k = in.between(150, 300), n = in.between(165, 200);
    const Value result = with_bias_and_relu(in, random_dot(in, {}, m, k, n, kSharesOfZeros[seed % 6]));
    in.use_bf16();
    expect_reference_results(in, {result});
  }
}

TEST(CpuBf16, DeepProductsAndConvolutions) {
  for (int seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const double zeros = seed % 2 == 0 ? 0 : 0.95;
    const ConvSpec spec{.stride = {1, 1 + seed / 2}, .pad_low = {1, 0}, .pad_high = {0, 1}};
    Values results = convolution_and_gradients(in, {3, 9, 9, 67}, {2, 3, 67, 131}, spec, zeros, zeros);
    results.push_back(random_dot(in, {}, 70, 4321, 67, 0, zeros));
    in.use_bf16();
    expect_reference_results(in, results);
  }
}

TEST(CpuBf16, SkippingZerosHidesNoInfinityInEitherHalfOfAPair) {
  for (const std::int64_t row : {200, 201}) {
    RandomInputs in(3);
    const Value product = dot(in.floats({120, 300}, 0.97), in.floats({300, 150}));
    in.arguments[1].mutable_values()[row * 150 + 149] = std::numeric_limits<float>::infinity();
    in.use_bf16();
    expect_reference_results(in, {product});
  }
}

TEST(CpuBf16, RoundsOperandsToNearestAndSumsInFloat32) {
  if (!backends::cpu::simd::has_bf16_products()) GTEST_SKIP() << "this CPU does not multiply bfloat16";
  RandomInputs in(1);
  const auto filled = [&](const Shape& shape, float value) {
    Array array = Array::uninitialized(shape);
    std::ranges::fill(array.mutable_values(), value);
    return in.of(array);
  };
  const Value product = dot(filled({200, 301}, 1 + 0x3p-9F), filled({301, 200}, 1));
  const Array result = test::run_on_cpu({in.parameters, {product}}, in.arguments, 0, 1, Precision::BF16)[0];
  EXPECT_EQ(std::ranges::count(result.values(), 301 * (1 + 0x1p-7F)), 200 * 200);
}

// On a CPU without AMX, oneDNN computes this with other instructions.
TEST(CpuBf16, TheWayToTheMatrixUnitKeepsTheFusedOps) {
  RandomInputs in(2);
  const Value product = random_dot(in, {}, 130, 200, 170, 0);
  const Value activated = with_bias_and_relu(in, product);
  Graph graph{in.parameters, {activated, product}};
  for (const Values& results :
       {convolution_and_gradients(in, {2, 6, 7, 12}, {3, 2, 6, 10}, {.stride = {2, 1}, .groups = 2}, 0, 0),
        convolution_and_gradients(in, {1, 4, 4, 5, 6}, {2, 2, 2, 6, 7}, {.pad_low = {1, 0, 1}}, 0, 0)}) {
    std::ranges::copy(results, std::back_inserter(graph.results));
  }
  graph.parameters = in.parameters;
  in.use_bf16();
  backends::cpu::Program program(graph, 0, {.precision = in.precision, .matrix_unit = true});

  const auto arena = allocate(program.arena_bytes()), scratch = allocate(program.scratch_bytes());
  program.bind_arena(arena.get());
  for (std::size_t i = 0; i < in.arguments.size(); ++i) program.bind_parameter(i, in.arguments[i].bytes().data());
  Arrays results(graph.results.size());
  std::ranges::transform(graph.results, results.begin(), [](const Value& x) { return Array::zeros(x->shape()); });
  for (std::size_t i = 0; i < results.size(); ++i) program.bind_result(i, results[i].mutable_bytes().data());
  backends::cpu::ThreadPool pool(1);
  program.run({&pool, scratch.get(), program.scratch_bytes()});

  const Arrays expected = test::evaluate_reference(graph, in.arguments);
  for (std::size_t i = 0; i < results.size(); ++i) EXPECT_TRUE(test::close_to(results[i], expected[i]));
}

}  // namespace
}  // namespace kerata::graph
