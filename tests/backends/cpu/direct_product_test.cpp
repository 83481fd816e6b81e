#include <hwy/targets.h>

#include <numeric>

#include "backends/cpu/product_cases.h"
#include "backends/cpu/products/blocking.h"
#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {
namespace {

using test::expect_reference_results, test::RandomInputs;

// Small whole numbers, whose sums are exact in any order.
std::vector<float> whole_numbers(RandomInputs& in, std::int64_t count) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(in.between(-3, 3));
  return values;
}

// `count` multiples of `step`, from the largest down.
std::vector<std::int32_t> descending_offsets(std::int64_t step, std::int64_t count) {
  std::vector<std::int32_t> offsets(count);
  for (std::int64_t i = 0; i < count; ++i) offsets[i] = static_cast<std::int32_t>((count - 1 - i) * step);
  return offsets;
}

void expect_exact_product(RandomInputs& in, std::int64_t height, std::int64_t depth, std::int64_t width) {
  const auto coin = [&] { return in.between(0, 1) == 1; };
  const simd::Direct direct = simd::direct();
  const bool lhs_transposed = coin(), packed = coin(), rhs_transposed = packed && coin();
  const std::int64_t row_stride = lhs_transposed ? 1 : depth, depth_stride = lhs_transposed ? height : 1;
  const std::int64_t out_stride = width + 3;
  const std::vector<float> lhs = whole_numbers(in, height * depth), rhs = whole_numbers(in, depth * width);
  std::vector<float> out = whole_numbers(in, height * out_stride), expected = out;
  std::vector<float> panels(depth * round_up(width, direct.lanes));
  if (packed) direct.pack(rhs.data(), rhs_transposed ? depth : width, rhs_transposed, depth, width, panels.data());
  const auto rows = descending_offsets(row_stride, height), depths = descending_offsets(depth_stride, depth),
             out_rows = descending_offsets(out_stride, height);
  simd::PrefetchList list;
  list.add(lhs.data(), in.between(0, height * depth));

  const simd::DirectProduct product{.height = height,
                                    .depth = depth,
                                    .width = width,
                                    .lhs = lhs.data(),
                                    .row_offsets = coin() ? rows.data() : nullptr,
                                    .depth_offsets = in.between(0, 2) == 0 ? depths.data() : nullptr,
                                    .rhs = packed ? panels.data() : rhs.data(),
                                    .rhs_stride = width,
                                    .out = out.data(),
                                    .out_stride = out_stride,
                                    .accumulate = coin(),
                                    .lhs_row_stride = row_stride,
                                    .lhs_depth_stride = depth_stride,
                                    .out_offsets = coin() ? out_rows.data() : nullptr,
                                    .rhs_is_packed = packed,
                                    .prefetches = list.addresses()};
  direct.multiply(product);

  for (std::int64_t r = 0; r < height; ++r) {
    const float* row = lhs.data() + (product.row_offsets != nullptr ? rows[r] : r * row_stride);
    float* sums = expected.data() + (product.out_offsets != nullptr ? out_rows[r] : r * out_stride);
    if (!product.accumulate) std::fill_n(sums, width, 0.0F);
    for (std::int64_t k = 0; k < depth; ++k) {
      const float left = row[product.depth_offsets != nullptr ? depths[k] : k * depth_stride];
      const float* right = rhs.data() + (rhs_transposed ? k : k * width);
      for (std::int64_t c = 0; c < width; ++c) sums[c] += left * right[rhs_transposed ? c * depth : c];
    }
  }
  EXPECT_TRUE(out == expected) << height << " x " << depth << " x " << width << " on " << direct.lanes << " lanes";
}

TEST(CpuDirectKernel, EveryWayToGiveItsOperands) {
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::SetSupportedTargetsForTest(targets);
    RandomInputs in(7);
    for (int round = 0; round < 150; ++round) {
      const std::int64_t width = round % 2 == 0 ? in.between(1, 140) : 16 * in.between(1, 8);
      expect_exact_product(in, in.between(1, 21), in.between(1, 21), width);
    }
    // Deeper than the table that stands in for a stride.
    for (int round = 0; round < 6; ++round) expect_exact_product(in, 7, in.between(1025, 1100), in.between(15, 33));
  }
  hwy::SetSupportedTargetsForTest(0);
}

Factors plain_factors(std::int64_t rows, std::int64_t depth, std::int64_t columns, bool lhs_transposed) {
  return {{.rows = rows, .columns = depth, .transposed = lhs_transposed, .stride = lhs_transposed ? rows : depth},
          {.rows = depth, .columns = columns, .stride = columns}};
}

TEST(CpuBlocking, CoversTheProductWithBoundedMemory) {
  RandomInputs in(8);
  for (int round = 0; round < 400; ++round) {
    const auto size = [&] { return in.between(1, std::int64_t{1} << in.between(1, 17)); };
    const std::int64_t rows = size(), depth = size(), columns = size(), threads = in.between(1, 64);
    SCOPED_TRACE(::testing::Message() << rows << " x " << depth << " x " << columns << " on " << threads);
    const Blocking cut(plain_factors(rows, depth, columns, round % 2 == 0), static_cast<int>(threads), round % 5 == 0);
    EXPECT_EQ(cut.row_tiles, divide_up(rows, cut.tile_rows));
    EXPECT_EQ(cut.column_tiles, divide_up(columns, cut.tile_columns));
    EXPECT_EQ(cut.parts, divide_up(depth, cut.part_depth));
    EXPECT_EQ(cut.blocks, divide_up(cut.part_depth, cut.block_depth));
    EXPECT_LE(cut.block_depth * cut.tile_columns, 128 * 1024);
    EXPECT_LE((cut.blocks > 1 ? cut.tile_rows : cut.strip_rows) * cut.tile_columns, 256 * 1024);
    if (cut.parts > 1) {
      EXPECT_LE(cut.parts * rows * columns, 2 * depth * (rows + columns));
    }
  }
}

TEST(CpuBlocking, KeepsNearlyAllThreadsBusy) {
  for (const int threads : {2, 7, 64}) {
    for (const Factors& factors : {plain_factors(2048, 256, 256, false), plain_factors(256, 2048, 256, true),
                                   plain_factors(16, 80000, 96, true), plain_factors(128, 4096, 4096, false)}) {
      const Blocking cut(factors, threads, false);
      EXPECT_GE(cut.row_tiles * cut.column_tiles * cut.parts * (cut.blocks > 1 ? 1 : cut.strips),
                threads - threads / 8);
    }
  }
}

TEST(CpuDirectProduct, SeveralBlocksBeforeTheEpilogue) {
  for (int seed = 0; seed < 4; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const graph::Value product = graph::random_dot(in, {}, in.between(50, 70), 1100, in.between(97, 110), 0);
    expect_reference_results(in, {graph::with_bias_and_relu(in, product)});
  }
}

TEST(CpuDirectProduct, KeepsTheBlocksOfAWeightInALoop) {
  for (const bool transposed : {false, true}) {
    RandomInputs in(transposed ? 1 : 0);
    const graph::Value weights = in.floats(transposed ? Shape{300, 1100} : Shape{1100, 300});
    const graph::Value inputs = in.floats({2, 17, 1100});
    const graph::Value input = graph::parameter({DType::Float32, {17, 1100}}), fixed = graph::parameter(weights->type);
    const graph::Value start = in.floats({17, 300}), total = graph::parameter(start->type);
    const graph::Value next = total + graph::dot(input, fixed, {.transpose_rhs = transposed});
    const auto body = std::make_shared<graph::Graph>(graph::Graph{{total, input, fixed}, {next}});
    expect_reference_results(in, graph::scan({start, inputs, weights}, body, {.length = 2, .carries = 1, .inputs = 1}));
  }
}

TEST(CpuDot, SelectsByFlagsWhoseSourceIsNotStored) {
  test::RandomInputs in(1);
  const graph::Value x = in.floats({70, 200}) + in.floats({70, 200});
  const graph::Value flags = graph::binary(graph::Op::Less, graph::splat(0, x->type), x),
                     zero = graph::splat(0, x->type);
  const graph::Value hidden = graph::dot(graph::select(flags, x, zero), in.floats({200, 160}));
  const graph::Value gradient = graph::dot(hidden, in.floats({200, 160}), {.transpose_rhs = true});
  test::expect_reference_results(in, {graph::select(flags, gradient, zero)});
}

}  // namespace
}  // namespace kerata::backends::cpu
