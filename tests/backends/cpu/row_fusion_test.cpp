#include <algorithm>

#include "backends/cpu/cpu_check.h"
#include "core/axes.h"
#include "graph/gradient.h"
#include "graph/transform.h"
#include "kerata/kerata.h"
#include "kerata/profile.h"
#include "support/allocations.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

using Names = std::vector<std::string>;

// Arrays of one shape, whose rows are the axes from `first` on.
struct RowsOf {
  Value reduced(const Value& x, Reduction reduction) const { return graph::reduce(x, reduction, inner); }
  Value mean(const Value& x) const {
    const Value sum = reduced(x, Reduction::Sum);
    return sum / splat(static_cast<double>(shape.slice(inner.front()).elements()), sum->type);
  }
  Value along(const Value& per_row) const { return broadcast(per_row, shape, outer); }
  Value down(const Value& per_column) const { return broadcast(per_column, shape, inner); }

  Value softmax(const Value& x) const {
    const Value powers = unary(Op::Exp, x - along(reduced(graph::stop_gradient(x), Reduction::Max)));
    return powers / along(reduced(powers, Reduction::Sum));
  }
  Value normalized(const Value& x, const Value& gamma, const Value& beta) const {
    const Value centred = x - along(mean(x)), variance = mean(centred * centred);
    return centred * along(unary(Op::Rsqrt, variance + splat(1e-3, variance->type))) * down(gamma) + down(beta);
  }

  Shape shape;
  Axes outer;
  Axes inner = other_axes(shape, outer);
};

Names kernels_run_by(const std::function<void()>& work) {
  const KernelProfile profile;
  work();
  Names names;
  for (const KernelTime& kernel : profile.kernels()) names.push_back(kernel.name);
  return names;
}

// Checks the results too.
void expect_row_kernels_alone(const test::RandomInputs& in, const Values& results, std::size_t most) {
  const Graph graph = simplify({in.parameters, results});
  const Names names = kernels_run_by([&] { test::run_on_cpu(graph, in.arguments); });
  EXPECT_LE(names.size(), most) << testing::PrintToString(names);
  for (const std::string& name : names) EXPECT_TRUE(name.starts_with("rows")) << name;
  test::expect_reference_results(in, graph.results);
}

// One op on earlier values, each of which has an element for each row or for each of its places. They stay near 1.
void add_random_row_op(test::RandomInputs& in, const RowsOf& rows, Values& wide, Values& narrow, Values& sums) {
  const auto pick = [&](const Values& values, std::int64_t latest = 3) {
    return values[in.between(std::max<std::int64_t>(std::ssize(values) - latest, 0), std::ssize(values) - 1)];
  };
  const Value a = pick(wide), b = pick(wide, 100), r = pick(narrow), s = pick(narrow, 100);
  const Value given = binary(Op::Less, wide[0], wide[1]);
  switch (in.between(0, 15)) {
    case 0: return narrow.push_back(rows.mean(a));
    case 1: return narrow.push_back(rows.mean(a * b));
    case 2: return narrow.push_back(rows.reduced(a, Reduction::Max));
    case 3: return narrow.push_back(rows.reduced(reverse(b, {0}), Reduction::Min));
    case 4: return narrow.push_back(rows.mean(convert(given, DType::Float32)) * r);
    case 5: return narrow.push_back(unary(Op::Tanh, r - s));
    case 6: return narrow.push_back(rows.reduced(rows.along(r), Reduction::Max));
    case 7: return wide.push_back(unary(Op::Tanh, a - rows.along(r)));
    case 8: return wide.push_back(b * rows.along(r));
    case 9: return wide.push_back(select(given, a, rows.along(s)));
    case 10: return wide.push_back(select(rows.along(binary(Op::Less, narrow[0], narrow[1])), a, b));
    case 11: return wide.push_back(a * rows.down(in.floats(rows.shape.slice(rows.inner.front()))));
    // These two leave the row.
    case 12: return wide.push_back(a * rows.along(reverse(r, {0})));
    case 13: return wide.push_back(b * rows.down(graph::reduce(a, Reduction::Max, rows.outer)));
    default: {
      const Value& sum = sums.emplace_back(graph::reduce(in.between(0, 1) ? a : a * b, Reduction::Sum, rows.outer));
      if (in.between(0, 3) == 0) wide.push_back(a * rows.down(sum / splat(r->shape().elements(), sum->type)));
    }
  }
}

TEST(CpuRows, RandomGraphsWithState) {
  const std::vector<RowsOf> layouts{{{7, 10}, {0}},        {{3, 5, 33}, {0, 1}}, {{9, 3, 4}, {0}}, {{6, 6}, {0}},
                                    {{5, 1, 700}, {0, 1}}, {{4, 3, 1}, {0}},     {{2, 2}, {0}},    {{37, 128}, {0}},
                                    {{900, 10}, {0}},      {{3, 4500}, {0}}};
  int fused = 0;
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    test::RandomInputs in(seed);
    const RowsOf& rows = layouts[seed % layouts.size()];
    const Shape column = rows.shape.slice(0, rows.inner.front());
    Values wide{in.floats(rows.shape), in.floats(rows.shape)}, narrow{in.floats(column), in.floats(column)}, sums;
    // Half of them start from a value of the arena, which may be overwritten.
    wide.push_back(seed / 10 % 2
                       ? in.floats(rows.shape)
                       : concatenate({slice_along(wide[1], 0, 1, column[0]), slice_along(wide[0], 0, 0, 1)}, 0));
    for (std::int64_t ops = in.between(4, 20); ops > 0; --ops) add_random_row_op(in, rows, wide, narrow, sums);
    // Comparisons read only what a step leaves as it is, or rounding could turn them.
    Values results{wide[0], wide[1], narrow[0], narrow[1], wide.back(), narrow.back()};
    results.push_back(reverse(wide[in.between(0, std::ssize(wide) - 1)], {0}));
    results.insert(results.end(), sums.begin(), sums.end());
    if (seed % 3 == 0) results = {wide.back(), wide[in.between(0, std::ssize(wide) - 1)], narrow.back()};
    test::expect_reference_results(in, results, 3);
    const Names names = kernels_run_by([&] { test::run_on_cpu({in.parameters, results}, in.arguments); });
    fused += std::ranges::any_of(names, [](const std::string& name) { return name.starts_with("rows"); });
  }
  EXPECT_GT(fused, 60);
}

TEST(CpuRows, SoftmaxAndNormalizationAreOnePassEachWay) {
  for (const RowsOf& rows : {RowsOf{{50, 10}, {0}}, RowsOf{{4, 70, 256}, {0, 1}}, RowsOf{{6, 5, 9}, {0}}}) {
    SCOPED_TRACE(to_string(rows.shape));
    test::RandomInputs in(1);
    const Shape row = rows.shape.slice(rows.inner.front());
    const Value x = in.floats(rows.shape), gamma = in.floats(row), beta = in.floats(row), g = in.floats(rows.shape);
    for (const auto& [y, inputs] :
         {std::pair(rows.softmax(x), Values{x}), std::pair(rows.normalized(x, gamma, beta), Values{x, gamma, beta})}) {
      expect_row_kernels_alone(in, {y}, 1);
      Values results = backpropagate({y}, {g}, inputs);
      results.insert(results.begin(), y);
      expect_row_kernels_alone(in, results, 2);
    }
  }
}

TEST(CpuRows, LongRows) {
  test::RandomInputs in(2);
  const RowsOf rows{{32, 9001}, {0}};
  const Value x = in.floats(rows.shape);
  expect_row_kernels_alone(in, {x - rows.along(rows.mean(x * x))}, 1);
}

TEST(CpuRows, IntegersAndFlagsPassBetweenStages) {
  test::RandomInputs in(3);
  const RowsOf rows{{500, 19}, {0}};
  const Value x = in.floats(rows.shape), places = graph::iota({DType::Int32, rows.shape}, 1);
  const Value is_top = binary(Op::Equal, x, rows.along(rows.reduced(x, Reduction::Max)));
  const Value top = rows.reduced(select(is_top, places, splat(19, places->type)), Reduction::Min);
  expect_row_kernels_alone(in, {binary(Op::Or, is_top, binary(Op::Less, places, rows.along(top))), top}, 1);
}

TEST(CpuRows, StoreNothingBetweenStagesAndAllocateNothing) {
  const test::WithThreads threads(3);
  test::RandomInputs in(4);
  const RowsOf rows{{2048, 256}, {0}};
  const Value x = in.floats(rows.shape);
  const Graph graph = simplify({in.parameters, {rows.softmax(x)}});
  const auto executable = test::cpu_backend().compile(graph, {.state = 1, .repeatable = true});
  EXPECT_LT(executable->statistics().peak_memory_bytes, x->type.bytes() * 5 / 4);

  if (!test::allocations()) GTEST_SKIP() << "allocations cannot be counted in this build";
  const auto count = [&](std::int64_t repeats) {
    const std::int64_t before = test::allocations().value_or(0);
    executable->run({test::upload_to_cpu(in.arguments)}, repeats);
    return test::allocations().value_or(0) - before;
  };
  count(1);
  EXPECT_EQ(count(4), count(1));
}

TEST(CpuRows, ATransformerHasNoSeparatePassesForSoftmaxOrLayerNormalization) {
  const DeviceScope scope = device("/CPU:0");
  const Symbol words = Input({32}, {.dtype = DType::Int32});
  Symbol h = Embedding(50, 128)(words);
  for (int block = 0; block < 2; ++block) {
    h = LayerNormalization()(Add()({h, MultiHeadAttention(2, 8)({h, h})}));
    h = LayerNormalization()(Add()({h, Dense(128)(Dense(24, {.activation = "relu"})(h))}));
  }
  Model model(words, Dense(10)(GlobalAveragePooling1D()(h)));
  model.compile({.optimizer = "adam", .loss = SparseCategoricalCrossentropy({.from_logits = true})});
  const Names names = kernels_run_by([&] {
    model.fit(test::random_labels({16, 32}, 1, 50), test::random_labels({16}, 2, 10), {.batch_size = 16, .verbose = 0});
  });
  const auto count = [&](std::string_view part) {
    return std::ranges::count_if(names, [&](const std::string& name) { return name.find(part) != std::string::npos; });
  };
  SCOPED_TRACE(testing::PrintToString(names));
  EXPECT_EQ(count("rows (1024, 32)"), 2 * 2);
  EXPECT_EQ(count("rows (512, 128)"), 4 * 2);
  EXPECT_EQ(count("(16, 2, 32"), 0);
  EXPECT_EQ(count("(16, 32, 1)"), 0);
  EXPECT_EQ(count("(16, 32, 128)"), 1);  // The pooling.
}

}  // namespace
}  // namespace kerata::graph
