#include <algorithm>
#include <limits>

#include "backends/cpu/cpu_check.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

using test::expect_reference_results, test::RandomInputs;

// One op on earlier values of a square shape. Values stay near 1, so that rounding errors do not grow.
Value random_op(RandomInputs& in, const Values& earlier) {
  const auto pick = [&] {
    return earlier[in.between(std::max<std::int64_t>(std::ssize(earlier) - 8, 0), std::ssize(earlier) - 1)];
  };
  const Value a = pick(), b = pick();
  const Value& c = earlier[in.between(0, std::ssize(earlier) - 1)];
  const Shape& shape = a->shape();
  const std::int64_t size = shape[0];
  const Value half = splat(0.5, a->type), shrink = splat(1.0 / static_cast<double>(size), a->type);
  const int axis = static_cast<int>(in.between(0, 1));
  const Value one = constant(Array::scalar(1, DType::Int32));
  switch (in.between(0, 12)) {
    case 0: return (a + c) * half;
    case 1: return a * b;
    case 2: return unary(Op::Tanh, a - c);
    case 3: return binary(Op::Maximum, a, b);
    case 4: return select(binary(Op::Less, earlier[3], half), a, c);
    case 5: return transpose(a, {1, 0});
    case 6: return reverse(a, {axis});
    case 7: return broadcast(reduce(a * b, Reduction::Sum, {axis}), shape, {1 - axis}) * shrink;
    case 8: return dot(a, c, {.transpose_lhs = axis == 0}) * shrink;
    case 9: return reshape(-reshape(a, {size * size}), shape);
    case 10: return dynamic_update_slice(a, slice(b, {{0, 0}, {1, size}, {1, 1}}), {one, one});
    case 11: return broadcast(reduce(a, Reduction::Max, {0, 1}), shape, {}) * b;
    default: return a - iota(a->type, axis) * shrink * half;
  }
}

TEST(CpuFusion, OpsFollowAGather) {
  for (const std::int64_t width : {1, 57, 784, 5000}) {
    for (const DType dtype : {DType::UInt8, DType::Float32}) {
      RandomInputs in(width);
      Array table = Array::uninitialized({30, width}), rows = Array::uninitialized({150});
      for (float& value : table.mutable_values()) value = static_cast<float>(in.between(0, 255));
      for (float& row : rows.mutable_values()) row = static_cast<float>(in.between(-2, 31));
      const Value batch = gather(in.of(table.astype(dtype)), in.of(rows.astype(DType::Int32)));
      const Value floats = convert(batch, DType::Float32), scaled = floats / splat(255, floats->type);
      expect_reference_results(in, {scaled});
      expect_reference_results(in, {scaled, batch});
    }
  }
}

TEST(CpuFusion, SumsOverRowsJoinTheStepThatMakesTheirTerms) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t columns = seed == 3 ? 190 : in.between(12, 40), side = seed == 3 ? 11 : 37;
    const Shape shape{4, side, side, columns};
    const auto made_by = [&]() -> Value {
      const ConvSpec same{.pad_low = {1, 1}, .pad_high = {1, 1}};
      switch (seed) {
        case 0: return -in.floats(shape);
        case 1: return conv(in.floats(shape.with(3, 12)), in.floats({3, 3, 12, columns}), same);
        case 2: return conv(in.floats(shape.with(3, 1)), in.floats({3, 3, 1, columns}), same);
        case 3: return reshape(dot(in.floats({4 * side * side, 100}), in.floats({100, columns})), shape);
        case 4: return reduce_window(in.floats({4, 2 * side, side, columns}), {.window = {2, 1}, .stride = {2, 1}});
        default: return gather(in.floats(shape), in.of(Array::zeros({4}, DType::Int32)));
      }
    };
    const Value x = made_by();
    const auto sum = [](const Value& terms) { return reduce(terms, Reduction::Sum, {0, 1, 2}); };
    const Value mean = sum(x) / splat(static_cast<double>(4 * side * side), {DType::Float32, {columns}});
    const Value centred = x - broadcast(mean, shape, {3});
    // The last two need more than their own elements of x, so they must stay apart from it.
    expect_reference_results(in, {centred, sum(centred * centred), sum(x * in.floats(shape)), sum(x * reverse(x, {1})),
                                  sum(x * broadcast(sum(x), shape, {3}))});
  }
}

TEST(CpuFusion, OpsFollowPoolingAndItsGradient) {
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t window = seed % 3 == 0 ? 3 : 2;
    const PoolSpec spec{.window = {window, window}, .stride = {2, 2}};
    const Value x = in.floats({3, in.between(3, 9), in.between(3, 9), in.between(1, 40)}, 0.6),
                zero = splat(0, x->type);
    const Value pooled = reduce_window(x, spec), gradient = max_pool_grad(x, in.floats(pooled->shape()), spec);
    expect_reference_results(in,
                             {-pooled, seed % 2 == 0 ? select(binary(Op::Less, zero, x), gradient, zero) : gradient});
  }
}

TEST(CpuFusion, RandomGraphsWithState) {
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t size = std::array{1, 3, 8, 23, 32}[seed % 5];
    Values values;
    for (int i = 0; i < 4; ++i) values.push_back(in.floats({size, size}));
    for (std::int64_t ops = in.between(1, 24); ops > 0; --ops) values.push_back(random_op(in, values));
    Values results{values.back()};
    for (int i = 0; i < 4; ++i) results.push_back(values[in.between(0, std::ssize(values) - 1)]);
    expect_reference_results(in, results, 3, 2);
  }
}

TEST(CpuFusion, ViewsOfViews) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const DType dtype = std::array{DType::Float32, DType::UInt8, DType::Bool}[seed % 3];
    Value x = in.of(test::random_labels({in.between(1, 6), 6, in.between(1, 40)}, seed, 4).astype(dtype));
    for (int i = 0; i < 4; ++i) {
      const Shape shape = x->shape();
      switch (in.between(0, 4)) {
        case 0: x = transpose(x, seed % 2 == 0 ? Axes{2, 0, 1} : Axes{1, 0, 2}); break;
        case 1: x = reverse(x, {static_cast<int>(in.between(0, 2))}); break;
        case 2: x = reshape(x, {shape[1], shape[0], shape[2]}); break;
        case 3: x = slice(x, {{shape[0] / 2, 0, shape[2] / 3}, shape.sizes(), {1, 2, 1}}); break;
        default: x = broadcast(reshape(x, {shape[0] * shape[1], shape[2]}), {shape[0] * shape[1], 3, shape[2]}, {0, 2});
      }
    }
    expect_reference_results(in, {convert(x, DType::Int32), x});
  }
}

TEST(CpuFusion, SlicesOfColumns) {
  for (const std::int64_t width : {32, 128, 160, 256, 512, 1000}) {
    SCOPED_TRACE(width);
    RandomInputs in(width);
    const Value matrix = in.floats({67, 3 * width + 5}), state = in.floats({67, width});
    const auto columns = [&](std::int64_t first) { return slice(matrix, {{0, first}, {67, first + width}, {1, 1}}); };
    const Value mixed = columns(0) * state + columns(width + 5) * reverse(columns(2 * width), {0});
    expect_reference_results(in, {mixed, reduce(columns(1) * columns(2), Reduction::Sum, {1})});
  }
}

TEST(CpuFusion, FunctionsOverTheirWholeRange) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  RandomInputs in(0);
  const Value small = in.floats({1000}) * splat(4, {DType::Float32, {1000}});
  const Value extreme = in.of(
      Array({9}, {0, -1, -1e30F, 1e30F, -200, 200, kInfinity, -kInfinity, std::numeric_limits<float>::quiet_NaN()}));
  for (int op = static_cast<int>(Op::Negate); op < static_cast<int>(Op::Not); ++op) {
    SCOPED_TRACE(to_string(static_cast<Op>(op)));
    expect_reference_results(in, {unary(static_cast<Op>(op), small), unary(static_cast<Op>(op), extreme)});
  }
  expect_reference_results(in, {convert(extreme, DType::Int32), convert(extreme, DType::UInt32),
                                convert(extreme, DType::UInt8), convert(extreme, DType::Bool)});
}

TEST(CpuFusion, EveryPairOfArithmeticOps) {
  RandomInputs in(2);
  const Value a = in.of(test::random_array({77}, 1, 1, 2)), b = in.of(test::random_array({77}, 2, 3, 4));
  const Value c = in.floats({77}) + a + b;
  constexpr std::array kOps{Op::Add, Op::Subtract, Op::Multiply, Op::Divide, Op::Maximum};
  Values results;
  for (const Op second : kOps) {
    for (const Op first : kOps) {
      results.push_back(binary(second, binary(first, a, b), c));
      results.push_back(binary(second, c, binary(first, a, b)));
    }
    results.push_back(binary(second, unary(Op::Sqrt, a), c));
  }
  expect_reference_results(in, results);
}

TEST(CpuFusion, LargeChainWithIntegerHash) {
  RandomInputs in(1);
  const Value x = in.floats({701, 419});
  const Type words{DType::UInt32, x->shape()};
  Value hash = (iota(words, 0) * splat(419, words) + iota(words, 1)) * splat(2654435761.0, words);
  hash = binary(Op::Xor, hash, binary(Op::ShiftRight, hash, splat(15, words)));
  const Value keep = binary(Op::Less, hash, splat(3e9, words));
  expect_reference_results(in, {select(keep, x * x, splat(0, x->type)), keep}, 1, 2);
}

TEST(CpuReduce, RandomAxes) {
  for (int seed = 0; seed < 63; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    Shape shape{in.between(1, 5), in.between(1, 5), in.between(1, 12)};
    shape[static_cast<int>(in.between(0, 2))] = seed % 4 == 0 ? in.between(3000, 5000) : in.between(1, 700);
    Axes axes;
    for (int axis = 0; axis < 3; ++axis) {
      if ((seed % 7 + 1) >> axis & 1) axes.push_back(axis);
    }
    const Value x = in.floats(shape), whole = in.of(test::random_labels(shape, seed, 1000));
    const auto reduction = static_cast<Reduction>(seed % 3);
    expect_reference_results(in, {reduce(x * x, reduction, axes), reduce(-whole, reduction, axes)});
  }
}

TEST(CpuPooling, RandomWindows) {
  for (int seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const auto pair = [&](std::int64_t low, std::int64_t high) {
      return Sizes{in.between(low, high), in.between(low, high)};
    };
    PoolSpec spec{Reduction::Max, pair(2, 3), pair(1, 3), pair(0, 1), pair(0, 1)};
    const Value x = in.floats({2, in.between(3, 9), in.between(3, 9), in.between(1, 40)}, 0.5);
    const Value pooled = reduce_window(x, spec), gradient = max_pool_grad(x, in.floats(pooled->shape()), spec);
    spec.reduction = Reduction::Sum;
    expect_reference_results(in, {pooled, gradient, reduce_window(x, spec)});
  }
}

}  // namespace
}  // namespace kerata::graph
