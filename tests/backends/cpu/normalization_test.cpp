#include "tensor/ops/normalization.h"

#include <cmath>
#include <limits>

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/compiler/passes.h"
#include "backends/cpu/cpu_check.h"
#include "graph/transform.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "support/testing.h"
#include "tensor/trace.h"

namespace kerata::test {
namespace {

using Traceable = std::function<Tensors(const Tensors&)>;

graph::Graph graph_on(const RandomInputs& in, const Traceable& f) {
  return graph::simplify(tensor::trace(f, graph::types_of(in.parameters)).graph);
}

void expect_reference_results_of(RandomInputs in, const graph::Graph& graph) {
  in.parameters = graph.parameters;
  expect_reference_results(in, graph.results);
}

std::vector<backends::cpu::Group> groups_of(const graph::Graph& graph) {
  return backends::cpu::group_into_kernels(backends::cpu::rewrite_for_kernels(graph, {}).results);
}

Array flags_with_gaps(const Shape& shape, std::uint64_t seed) {
  return random_labels(shape, seed, 4).astype(DType::Bool);
}

Tensors moments_of_last_axis(const Tensor& x, const Tensor& counted) {
  const auto [mean, variance] = tensor::batch_moments(x, counted, x.rank() - 1);
  return {mean, variance};
}

TEST(CpuMoments, OfEachFeatureTakeOnePassAlsoWhenTheOpIsCalled) {
  RandomInputs in(1);
  for (const Shape& shape : {Shape{3, 50, 19}, Shape{19}, Shape{3, 50, 19}}) in.floats(shape);
  const graph::Graph graph = graph_on(in, [](const Tensors& a) {
    const auto loss = [&](const Tensors& at) {
      const Tensor x = relu(at[0]);
      const auto [mean, variance] = moments(x, {0, 1});
      return sum(batch_normalization(x, mean, variance, -1, {}, at[1]) * a[2]);
    };
    const auto [value, gradients] = value_and_grad(loss, Tensors{a[0], a[1]});
    return gradients;
  });
  const auto takes_moments = [](const backends::cpu::Group& group) {
    return group.anchor && group.anchor->op == graph::Op::Composite;
  };
  EXPECT_EQ(std::ranges::count_if(groups_of(graph), takes_moments), 1);
  expect_reference_results_of(in, graph);
}

TEST(CpuMoments, ComeFromTheKernelThatMakesTheirTerms) {
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const bool is_tall = seed < 4;
    const Shape shape{7, is_tall ? in.between(300, 330) : in.between(1, 9),
                      is_tall ? in.between(1, 20) : in.between(500, 600)};
    in.floats(shape.with(2, 3));
    in.floats({3, shape[2]});
    in.of(flags_with_gaps({7, seed % 2 == 0 ? 1 : shape[1], 1}, seed));
    const graph::Graph graph = graph_on(in, [&](const Tensors& a) {
      const Tensor x = matmul(a[0], a[1]);
      return moments_of_last_axis(seed < 2 ? x : x * x, a[2]);
    });
    const backends::cpu::Group last = groups_of(graph).back();
    EXPECT_EQ(last.nodes().back()->op, is_tall ? graph::Op::Dot : graph::Op::Composite);
    expect_reference_results_of(in, graph);
  }
}

TEST(CpuMoments, StayRightFarFromZero) {
  constexpr std::int64_t kRows = 4100, kColumns = 27;
  Array x = random_array({kRows, kColumns}, 1, 9999, 10001), flags = flags_with_gaps({kRows, 1}, 2);
  const Array counted = flags.astype(DType::Float32);
  const std::span<float> values = x.mutable_values();
  std::vector<std::int64_t> rows;
  for (std::int64_t row = 0; row < kRows; ++row) {
    if (counted.values()[row] != 0) rows.push_back(row);
    values[row * kColumns] = 12345.678F;
    if (counted.values()[row] == 0) values[row * kColumns + 1] = std::numeric_limits<float>::quiet_NaN();
  }
  values[rows.front() * kColumns + 2] = 0;

  RandomInputs in(0);
  in.of(x);
  in.of(flags);
  for (const bool in_epilogue : {false, true}) {
    const graph::Graph graph =
        graph_on(in, [&](const Tensors& a) { return moments_of_last_axis(in_epilogue ? abs(a[0]) : a[0], a[1]); });
    const Arrays found = run_on_cpu(graph, in.arguments);
    for (std::int64_t column = 0; column < kColumns; ++column) {
      double sum = 0, squares = 0;
      const auto count = static_cast<double>(rows.size());
      for (const std::int64_t row : rows) sum += values[row * kColumns + column];
      for (const std::int64_t row : rows) squares += std::pow(values[row * kColumns + column] - sum / count, 2);
      EXPECT_NEAR(found[0].values()[column], sum / count, 1e-3) << column;
      EXPECT_NEAR(found[1].values()[column], squares / count, 1e-5 * squares / count) << column;
    }
  }
}

TEST(CpuMoments, SpreadWhatIsNotFinite) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const std::int64_t row : {0, 70}) {
    Array x = random_array({100, 5}, 1);
    std::ranges::copy(std::array{kInfinity, -kInfinity, std::nanf(""), 1e25F}, x.mutable_values().begin() + row * 5);
    for (const bool counts : {true, false}) {
      RandomInputs in(0);
      in.of(x);
      in.of(random_array({100, 1}, 0, counts ? 1 : 0, counts ? 2 : 0).astype(DType::Bool));
      expect_reference_results_of(in, graph_on(in, [](const Tensors& a) { return moments_of_last_axis(a[0], a[1]); }));
    }
  }
}

TEST(CpuMoments, HaveTheGradientOfTheirDefinition) {
  const Tensor x = random_array({9, 4, 3}, 1), weights = random_array({3}, 2), counted = flags_with_gaps({9, 4, 1}, 3);
  const auto gradient = [&](const std::function<Tensors(const Tensor&)>& moments) {
    const auto loss = [&](const Tensors& at) {
      const Tensors found = moments(at[0]);
      return sum(found[0] * weights + square(found[1]));
    };
    const auto [value, gradients] = value_and_grad(loss, Tensors{x});
    return gradients[0].to_array();
  };
  const auto average = [&](const Tensor& values) { return sum(where(counted, values, 0), {0, 1}) / sum(counted); };
  EXPECT_TRUE(
      close_to(gradient([&](const Tensor& at) { return moments_of_last_axis(at, counted); }),
               gradient([&](const Tensor& at) { return Tensors{average(at), average(square(at - average(at)))}; })));
}

TEST(CpuFormulas, GeluHasTheSlopeOfItsValues) {
  constexpr double kStep = 1.0 / 64;
  const Tensor x = random_array({200}, 1, -6, 6);
  for (const bool approximate : {false, true}) {
    const auto total = [&](const Tensors& at) { return sum(gelu(at[0], approximate)); };
    const auto [value, gradients] = value_and_grad(total, Tensors{x});
    const Tensor rise = gelu(x + kStep, approximate) - gelu(x - kStep, approximate);
    EXPECT_LT(max(abs(gradients[0] - rise / (2 * kStep))).to_array().item(), 1e-4);
  }
}

// A product, an activation of its normalized results, and a product again, with all gradients.
TEST(CpuRecompute, StoresOnlyTheInputAndTheOutputOfANormalizedActivation) {
  const std::vector<Tensor (*)(const Tensor&)> activations{
      [](const Tensor& x) { return relu(x); }, [](const Tensor& x) { return relu6(x * 4); },
      [](const Tensor& x) { return silu(x); }, [](const Tensor& x) { return gelu(x, false); }};
  for (std::size_t seed = 0; seed < activations.size(); ++seed) {
    SCOPED_TRACE(seed);
    RandomInputs in(seed);
    const std::int64_t rows = in.between(256, 280), width = in.between(17, 40);
    for (const Shape& shape : {Shape{rows, 2}, Shape{2, width}, Shape{width}, Shape{width}, Shape{width, 2}}) {
      in.floats(shape);
    }
    in.of(flags_with_gaps({rows, 1}, seed));
    const graph::Graph graph = graph_on(in, [&](const Tensors& a) {
      const auto loss = [&](const Tensors& at) {
        const Tensor x = matmul(a[0], at[0]);
        const auto [mean, variance] = tensor::batch_moments(x, a[5], 1);
        return sum(square(matmul(activations[seed](batch_normalization(x, mean, variance, 1, at[1], at[2])), at[3])));
      };
      const auto [value, gradients] = value_and_grad(loss, Tensors(a.begin() + 1, a.begin() + 5));
      return gradients;
    });
    int stored = 0;
    for (const backends::cpu::Group& group : groups_of(graph)) {
      for (const graph::Value& output : group.outputs) stored += output->shape() == Shape{rows, width} ? 1 : 0;
    }
    EXPECT_EQ(stored, 4);  // Two values, and a gradient for each.
    expect_reference_results_of(in, graph);
  }
}

}  // namespace
}  // namespace kerata::test
