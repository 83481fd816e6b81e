#include <algorithm>

#include "backends/cpu/cpu_check.h"
#include "kerata/profile.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

using test::RandomInputs;

// The first state is a count of the runs, and the others are held in the runs from `first` up to `last`.
struct HeldRuns {
  HeldRuns(double first, double last)
      : count(in.of(Array::scalar(0, DType::Float32))),
        is_held(binary(Op::And, binary(Op::LessEqual, splat(first, count->type), count),
                       binary(Op::Less, count, splat(last, count->type)))) {}

  Value next_count() const { return count + splat(1, count->type); }
  Value unless_held(const Value& old, const Value& next) const {
    return select(broadcast(is_held, old->shape(), {}), old, next);
  }

  RandomInputs in{1};
  Value count, is_held;
};

Value halved(const Value& x) { return x * splat(0.5, x->type); }

TEST(CpuGuard, HeldStateKeepsItsValueWhileOtherResultsAreComputed) {
  for (const auto& [first, last] : {std::pair{9, 9}, {0, 9}, {1, 2}, {2, 9}}) {
    SCOPED_TRACE(first);
    HeldRuns runs(first, last);
    const Value w = runs.in.floats({40, 24}), m = runs.in.floats({40, 24}), total = runs.in.floats({});
    const Value a = runs.in.floats({7}), b = runs.in.floats({7}), unheld = runs.in.floats({40, 24});
    const Value x = runs.in.floats({16, 40}), y = unary(Op::Tanh, dot(x, w));
    const Value next_m = halved(m + dot(x, y, {.transpose_lhs = true}));
    const Value next_total = total + reduce(y, Reduction::Sum, {0, 1});
    const Values state{runs.next_count(),           runs.unless_held(w, w - halved(next_m) + unheld),
                       runs.unless_held(m, next_m), runs.unless_held(total, next_total),
                       runs.unless_held(a, b),      runs.unless_held(b, a),
                       halved(unheld + w)};
    test::expect_reference_results(runs.in, joined(state, {y, next_total}), 7, 3);
    test::expect_reference_results(runs.in, joined(state, {next_m, state[1]}), 7, 3);
  }
}

TEST(CpuGuard, TheFlagMayBeStateAndMayStandForTheUpdate) {
  for (const int runs : {1, 2, 3}) {
    RandomInputs in(2);
    const Value flag = in.of(Array::scalar(1, DType::Bool)), w = in.floats({300}), v = in.floats({20});
    const auto choice = [&](const Value& a, const Value& b) { return select(broadcast(flag, a->shape(), {}), a, b); };
    test::expect_reference_results(in, {unary(Op::Not, flag), choice(halved(w), w), choice(v, halved(v))}, 3, runs);
  }
}

TEST(CpuGuard, AnOptimizerIsStillTheEpilogueOfItsGradient) {
  HeldRuns runs(9, 9);
  const Value w = runs.in.floats({40, 24}), m = runs.in.floats({40, 24});
  const Value next_m = halved(m) + dot(runs.in.floats({40, 16}), runs.in.floats({16, 24}));
  const Values results{runs.next_count(), runs.unless_held(w, w - next_m), runs.unless_held(m, next_m)};
  const KernelProfile profile;
  test::run_on_cpu({runs.in.parameters, results}, runs.in.arguments, 3);
  const std::vector<KernelTime> kernels = profile.kernels();
  EXPECT_EQ(kernels.back().name, "dot (40, 16) (16, 24) with 3 ops");
  EXPECT_EQ(std::ranges::count_if(kernels, [](const KernelTime& k) { return k.name.ends_with("(40, 24)"); }), 0);
}

TEST(CpuGuard, AHeldRunMakesATableThatWaitsWhole) {
  for (const auto& [first, last] : {std::pair{2, 3}, {3, 9}}) {
    HeldRuns runs(first, last);
    const Value table = runs.in.floats({33000, 32}), rows = runs.in.of(test::random_labels({40}, 3, 33000));
    const Value gradient = scatter(splat(0, table->type), rows, unary(Op::Tanh, gather(table, rows)), Combine::Add);
    const Graph graph{runs.in.parameters, {runs.next_count(), runs.unless_held(table, halved(table) - gradient)}};
    Arrays one_by_one = runs.in.arguments;
    for (int run = 0; run < 5; ++run) std::ranges::copy(test::run_on_cpu(graph, one_by_one, 2), one_by_one.begin());
    const Arrays together = test::run_on_cpu(graph, runs.in.arguments, 2, 5);
    EXPECT_TRUE(std::ranges::equal(together[1].bytes(), one_by_one[1].bytes())) << first;
  }
}

}  // namespace
}  // namespace kerata::graph
