#include <atomic>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <thread>

#include "backends/cpu/cpu_check.h"
#include "backends/cpu/runtime/cores.h"
#include "backends/cpu/runtime/thread_pool.h"
#include "backends/cpu/simd/bf16.h"
#include "graph/gradient.h"
#include "graph/transform.h"
#include "support/allocations.h"
#include "support/testing.h"

namespace kerata::graph {
namespace {

using backends::cpu::usable_cores;

// Momentum descent on a convolution, a ReLU and a wide product.
struct TrainingStep {
  static constexpr int kState = 4;

  TrainingStep() {
    const Values weights{in.floats({3, 3, 2, 64}), in.floats({6 * 6 * 64, 512})};
    const Values speeds{in.floats(weights[0]->shape()), in.floats(weights[1]->shape())};
    const Value features = reshape(conv(in.floats({16, 8, 8, 2}), weights[0], {}), {16, 6 * 6 * 64});
    const Value hidden = binary(Op::Maximum, features - splat(1, features->type), splat(0, features->type));
    const Value loss = reduce(unary(Op::Tanh, dot(hidden, weights[1])), Reduction::Sum, {0, 1});
    const Values gradients = backpropagate({loss}, {splat(1, loss->type)}, weights);
    Values next(kState);
    for (int i = 0; i < 2; ++i) {
      next[2 + i] = speeds[i] * splat(0.9, speeds[i]->type) + gradients[i];
      next[i] = weights[i] - next[2 + i] * splat(0.001, speeds[i]->type);
    }
    graph = simplify({in.parameters, next});
  }

  Arrays run(std::int64_t repeats) const { return test::run_on_cpu(graph, in.arguments, kState, repeats); }

  test::RandomInputs in{7};
  Graph graph;
};

TEST(CpuStep, AllocatesNothing) {
  if (!test::allocations()) GTEST_SKIP() << "allocations cannot be counted in this build";
  const TrainingStep step;
  const auto executable = test::cpu_backend().compile(step.graph, {.state = step.kState, .repeatable = true});
  const auto count = [&](std::int64_t repeats) {
    const std::int64_t before = test::allocations().value_or(0);
    executable->run({test::upload_to_cpu(step.in.arguments)}, repeats);
    return test::allocations().value_or(0) - before;
  };
  count(1);
  const std::int64_t once = count(1);
  EXPECT_GT(once, 0);  // A run's handles: the count works.
  EXPECT_EQ(count(6), once);
}

TEST(CpuStep, UpdatesInPlaceAndNeverStoresALargeGradient) {
  const test::WithThreads threads(1);
  const TrainingStep step;
  const auto executable = test::cpu_backend().compile(step.graph, {.state = step.kState});
  std::uint64_t own_bytes = executable->statistics().peak_memory_bytes;
  for (const Value& parameter : step.graph.parameters) own_bytes -= parameter->type.bytes();
  EXPECT_LT(own_bytes, step.graph.parameters[1]->type.bytes() * 2 / 3);

  std::vector<backends::Buffers> arguments(1);
  arguments[0] = executable->run({test::upload_to_cpu(step.in.arguments)}, 1).results[0];
  arguments[0].push_back(test::cpu_backend().upload(step.in.arguments.back(), 0));
  const auto address = [](const backends::Buffer& buffer) {
    return test::cpu_backend().download(buffer).get().bytes().data();
  };
  const std::byte* before = address(arguments[0][1]);
  EXPECT_EQ(address(executable->run(std::move(arguments), 1).results[0][1]), before);
}

TEST(CpuStep, RepeatsBitForBitEvenBesideAnotherRun) {
  const test::WithThreads threads(3);
  const TrainingStep step;
  const Arrays alone = step.run(4);
  Arrays first, second;
  {
    const std::jthread one([&] { first = step.run(4); }), other([&] { second = step.run(4); });
  }
  EXPECT_TRUE(first == alone);
  EXPECT_TRUE(second == alone);
}

TEST(CpuStep, FlushesDenormalsOnlyInside) {
  const volatile float least = std::numeric_limits<float>::min();
  const Value x = parameter({});
  EXPECT_EQ(test::run_on_cpu({{x}, {x * splat(0.5, x->type)}}, Array::scalar(least))[0].item(), 0);
  EXPECT_GT(least * 0.5F, 0);
}

TEST(CpuBackend, RefusesWhatItCannotRun) {
  const Value x = parameter({DType::Float32, {2}});
  const Graph graph{{x}, {-x}};
  EXPECT_TRUE(test::rejects([&] { test::cpu_backend().compile(graph, {.devices = {0, 1}}); }, {"1 replica", "2"}));
  EXPECT_TRUE(test::rejects([&] { test::run_on_cpu(graph, Array::zeros({3})); }, {"argument 0", "(2", "(3"}));
  EXPECT_TRUE(test::rejects([] { backends::cpu::set_thread_count(-1); }, {"thread count", "-1"}));
}

TEST(CpuBackend, WarnsOnceIfItMustUseF32) {
  const test::CapturedLog log;
  const auto backend = backends::cpu::make_cpu_backend();
  backend->compile({}, {.precision = Precision::BF16});
  const std::size_t once = log.text().size();
  backend->compile({}, {.precision = Precision::BF16});
  EXPECT_NE(log.has("using f32"), backends::cpu::simd::has_bf16_products());
  EXPECT_EQ(log.text().size(), once);
}

TEST(CpuThreads, EachTaskRunsOnce) {
  backends::cpu::ThreadPool pool(4);
  for (int tasks = 0; tasks < 300; ++tasks) {
    std::vector<int> runs(tasks);
    pool.run(tasks, [&](std::int64_t task, int) { ++runs[task]; });
    ASSERT_EQ(runs, std::vector<int>(tasks, 1));
  }
}

TEST(CpuThreads, AQuotaLimitsTheCores) {
  const test::TemporaryFolder root;
  const int unlimited = usable_cores(root.path());
  std::filesystem::create_directories(root / "proc/self");
  std::filesystem::create_directories(root / "sys/fs/cgroup/job");
  std::ofstream(root / "proc/self/cgroup") << "0::/job\n";
  std::ofstream(root / "sys/fs/cgroup/job/cpu.max") << "max 100000\n";
  EXPECT_EQ(usable_cores(root.path()), unlimited);
  std::ofstream(root / "sys/fs/cgroup/job/cpu.max") << "150000 100000\n";
  EXPECT_EQ(usable_cores(root.path()), std::min(unlimited, 2));
  std::ofstream(root / "sys/fs/cgroup/cpu.max") << "50000 100000\n";
  EXPECT_EQ(usable_cores(root.path()), 1);
}

}  // namespace
}  // namespace kerata::graph
