#include <algorithm>
#include <cstring>

#include "backends/cpu/cpu_check.h"
#include "kerata/kerata.h"
#include "kerata/profile.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

using test::RandomInputs;

std::vector<std::string> kernels_run_by(const Graph& graph, const Arrays& arguments, int state = 0) {
  const KernelProfile profile;
  test::run_on_cpu(graph, arguments, state);
  std::vector<std::string> names;
  for (const KernelTime& kernel : profile.kernels()) names.push_back(kernel.name);
  return names;
}

Value sum_into_zeros(const Type& table, const Value& rows, const Value& updates) {
  return scatter(splat(0, table), rows, updates, Combine::Add);
}

TEST(CpuEmbedding, OpsFollowASumOfRows) {
  for (int seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t width = seed == 0 ? 2500 : in.between(8, 70), rows = seed == 0 ? 9 : in.between(1, 900);
    const Shape batches = seed % 3 == 2 ? Shape{2} : Shape{};
    const Value table = in.floats(batches + Shape{rows, width});
    const auto gradient = [&] {
      const Shape indices = batches + Shape{in.between(1, 60)};
      const Value at = in.of(test::random_labels(indices, in.between(0, 99), static_cast<int>(rows) + 2));
      return sum_into_zeros(table->type, at, in.floats(indices + Shape{width}));
    };
    const Value first = gradient(), second = gradient(), third = gradient();
    test::expect_reference_results(in, {table - (first + second) * table, third}, 1);
  }
}

TEST(CpuEmbedding, ATableThatIsLookedUpTwiceHasNoDenseGradient) {
  RandomInputs in(1);
  const Value table = in.floats({50, 32});
  const auto gradient = [&](std::int64_t count) {
    return sum_into_zeros(table->type, in.of(test::random_labels({count}, 2, 50)), in.floats({count, 32}));
  };
  const Value next = table - (gradient(6) + gradient(4));
  const std::vector<std::string> names = kernels_run_by({in.parameters, {next}}, in.arguments, 1);
  EXPECT_EQ(names.back(), "scatter (50, 32) (10,) with 1 ops");
  EXPECT_EQ(std::ranges::count_if(names, [](const std::string& name) { return name.starts_with("scatter"); }), 1);
}

// The state is a table, its two averages, the rows to look up and a rate. The last two change at every step.
struct AdamOnRows {
  AdamOnRows(std::int64_t rows, std::int64_t width, std::int64_t count, bool also_reads_table) {
    const Value table = in.floats({rows, width}), mean = in.floats({rows, width}), power = in.floats({rows, width});
    const Value at = in.of(test::random_labels({count}, 3, static_cast<int>(rows))), rate = in.floats({});
    const auto all = [&](double number) { return splat(number, table->type); };
    const Value moved =
        binary(Op::Remainder, at * splat(7, at->type) + splat(1, at->type), splat(static_cast<double>(rows), at->type));
    // Some rows are read and not updated, and others the reverse.
    const Value found = unary(Op::Tanh, gather(table, at));
    const Value gradient = sum_into_zeros(table->type, select(binary(Op::Less, at, moved), at, moved), found);
    const Value next_mean = mean + (gradient - mean) * all(0.1);
    const Value next_power = unary(Op::Abs, power) + (gradient * gradient - power) * all(0.001);
    const Value change = next_mean * broadcast(rate, table->shape(), {}) / (unary(Op::Sqrt, next_power) + all(0.1));
    Value next_rate = rate * splat(0.9, rate->type);
    if (also_reads_table) next_rate = next_rate + reshape(slice(table, {{5, 0}, {6, 1}, {1, 1}}), {}) * rate;
    graph = {in.parameters, {table - change, next_mean, next_power, moved, next_rate}};
  }

  RandomInputs in{1};
  Graph graph;
};

TEST(CpuEmbedding, UpdatesThatWaitGiveTheSameBits) {
  struct Case {
    std::int64_t rows, width, count, steps;
    bool also_reads_table;
  };
  for (const Case& each : {Case{33000, 32, 40, 19, false}, {80700, 13, 2400, 9, false}, {33000, 32, 40, 3, true}}) {
    const AdamOnRows adam(each.rows, each.width, each.count, each.also_reads_table);
    const test::WithThreads threads(3);
    Arrays one_by_one = adam.in.arguments;
    for (int step = 0; step < each.steps; ++step) one_by_one = test::run_on_cpu(adam.graph, one_by_one, 5);
    const Arrays together = test::run_on_cpu(adam.graph, adam.in.arguments, 5, each.steps);
    for (std::size_t i = 0; i < together.size(); ++i) {
      const auto bytes = together[i].bytes();
      EXPECT_EQ(std::memcmp(bytes.data(), one_by_one[i].bytes().data(), bytes.size()), 0) << each.width << ": " << i;
    }
    // Only the lookup in a table whose updates wait leaves the ops after it to another kernel.
    const std::vector<std::string> names = kernels_run_by(adam.graph, adam.in.arguments, 5);
    const auto is_fused = [](const std::string& name) { return name.starts_with("gather") && name.ends_with("ops"); };
    EXPECT_EQ(std::ranges::any_of(names, is_fused), each.also_reads_table);
  }
}

TEST(CpuEmbedding, ABatchsMomentsFollowALookupInATableThatWaits) {
  const Array ids = test::random_labels({64, 32}, 1, 70000), targets = test::random_array({64, 32, 16}, 2);
  const Embedding embedding(70000, 16);
  const BatchNormalization normalization({.momentum = 0});
  Sequential model{Input({32}, {.dtype = DType::Int32}), embedding, normalization};
  model.compile({.optimizer = "sgd", .loss = "mse"});
  const Moments expected = moments(embedding(Tensor(ids)), {0, 1});
  const Array mean = expected.mean.to_array(), variance = expected.variance.to_array();
  const test::WithThreads threads(1);
  model.fit(ids, targets, {.batch_size = 64, .verbose = 0});
  EXPECT_TRUE(test::close_to(normalization.weights()[2].to_array(), mean));
  EXPECT_TRUE(test::close_to(normalization.weights()[3].to_array(), variance));
}

}  // namespace
}  // namespace kerata::graph
