// The kernels that split their work by rules of their own: conformance cannot choose the number of threads.

#include "backends/cpu/cpu_check.h"
#include "kerata/profile.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

TEST(CpuIndexing, ThreadsShareScattersSortsAndRunningTotals) {
  using namespace graph;
  RandomInputs in(1);
  Values results;
  for (const Shape& shape : {Shape{1, 1500, 19}, Shape{4, 400, 19}, Shape{5, 5000, 1}}) {
    const Value table = in.floats(shape), updates = in.floats(shape.with(1, 300));
    const Value indices = in.of(random_labels({shape[0], 300}, 2, static_cast<int>(shape[1])));
    results.push_back(scatter(-table, indices, updates, Combine::Add));
    results.push_back(scatter(splat(0.5, table->type), indices, updates, Combine::Set));
    results.push_back(cumulate(table, {Reduction::Sum, 1, true}));
  }
  results.push_back(sort(in.floats({7, 300}, 0.3)).indices);
  expect_reference_results(in, results);
}

TEST(CpuIndexing, AnEmbeddingsGradientIsOneKernel) {
  RandomInputs in(1);
  const graph::Value rows = in.of(random_labels({6}, 2, 50)), gradient = in.floats({6, 32});
  const graph::Value zeros = graph::splat(0, {DType::Float32, {50, 32}});
  const KernelProfile profile;
  run_on_cpu({in.parameters, {graph::scatter(zeros, rows, gradient, graph::Combine::Add)}}, in.arguments);
  EXPECT_EQ(profile.kernels().size(), 1U);
}

TEST(CpuIndexing, ARunningTotalKeepsGrowingPastFloat32sPrecision) {
  Array terms = Array::full({1001}, 1);
  terms.mutable_values()[0] = 0x1p24F;
  const graph::Value x = graph::parameter({DType::Float32, terms.shape()});
  const Array totals = run_on_cpu({{x}, {graph::cumulate(x, {})}}, terms)[0];
  EXPECT_EQ(totals.values().back(), 0x1p24F + 1000);
}

}  // namespace
}  // namespace kerata::test
