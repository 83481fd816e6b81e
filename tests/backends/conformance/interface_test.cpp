#include <numeric>
#include <thread>

#include "backends/conformance/harness.h"
#include "check/ops/op_cases.h"
#include "graph/transform.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

using namespace graph;
using backends::Buffers;

// What `repeats` runs give when the first `state` results are fed back. By replica.
std::vector<Arrays> repeat_reference(const Graph& graph, std::vector<Arrays> arguments, int state, int repeats) {
  std::vector<Arrays> results;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    results = evaluate_reference_replicas(graph, arguments);
    for (std::size_t i = 0; i < results.size(); ++i) std::copy_n(results[i].begin(), state, arguments[i].begin());
  }
  return results;
}

class BackendInterface : public ::testing::TestWithParam<std::string> {
 protected:
  static Buffers run(backends::Executable& executable, Buffers arguments, std::int64_t repeats = 1) {
    std::vector<Buffers> replicas;
    replicas.push_back(std::move(arguments));
    return executable.run(std::move(replicas), repeats).results.at(0);
  }

  void expect_as_reference(const Values& results, int state) {
    const Graph graph{in.parameters, results};
    const std::vector<Arrays> arguments(1, in.arguments);
    EXPECT_TRUE(elements_match(run_on(backend, graph, in.arguments, {.state = state}),
                               evaluate_reference(graph, in.arguments)));
    const auto executable = backend.compile(simplify(graph), {.state = state, .repeatable = true});
    for (const int repeats : {1, 2, 5}) {
      EXPECT_TRUE(elements_match(download_all(backend, run(*executable, upload_all(backend, in.arguments), repeats)),
                                 repeat_reference(graph, arguments, state, repeats)[0]))
          << repeats << " repeats";
    }
  }

  backends::Backend& backend = backend_named(GetParam());
  CaseInputs in;
};

TEST_P(BackendInterface, DescribesItsDevices) {
  ASSERT_FALSE(backend.devices().empty());
  for (const backends::DeviceDescription& device : backend.devices()) {
    EXPECT_FALSE(device.type.empty());
    EXPECT_FALSE(device.kind.empty());
    EXPECT_GT(device.memory_bytes, 0U);
  }
}

TEST_P(BackendInterface, TransfersKeepEveryBit) {
  for (const DType dtype : kAllDTypes) {
    for (const Shape& shape : {Shape{}, Shape{0, 3}, Shape{130, 3}, Shape{3, 5, 131}}) in.any(dtype, shape);
  }
  in.of(random_array({9, 3}, 1).slice(1, 8));  // Not aligned.
  in.of(random_labels({4, 3}, 1, 256).astype(DType::UInt8) / 255);
  EXPECT_EQ(download_all(backend, upload_all(backend, in.arguments)), in.arguments);
}

TEST_P(BackendInterface, TransfersAreSnapshots) {
  Array array = Array::full({100000}, 1);
  const Value x = in.of(array);
  const auto executable = backend.compile({{x}, {x + x}}, {.state = 1});
  Buffers state = upload_all(backend, array);
  array.mutable_values().back() = 7;
  std::future<Array> before = backend.download(state[0]);
  state = run(*executable, std::move(state));
  EXPECT_EQ(download_all(backend, state)[0], Array::full({100000}, 2));
  EXPECT_EQ(before.get(), Array::full({100000}, 1));
  EXPECT_EQ(in.arguments[0], Array::full({100000}, 1));
}

TEST_P(BackendInterface, StateIsPassedOnWithoutWaiting) {
  const Value weights = in.floats({33, 33});
  const Value step = in.index(0);
  const Value batch = in.floats({33, 33}, -0.2, 0.2);
  const Graph graph{in.parameters, {unary(Op::Tanh, dot(weights, batch)), step + splat(1, step->type)}};
  const auto executable = backend.compile(simplify(graph), {.state = 2});
  Buffers state = upload_all(backend, in.arguments);
  const backends::Buffer kept = state[2];
  for (int i = 0; i < 4; ++i) {
    state = run(*executable, std::move(state));
    state.push_back(kept);
  }
  Arrays expected = repeat_reference(graph, std::vector(1, in.arguments), 2, 4)[0];
  expected.push_back(in.arguments[2]);
  EXPECT_TRUE(elements_match(download_all(backend, state), expected));
}

TEST_P(BackendInterface, SharedStateIsLeftUnchanged) {
  const Value a = in.floats({5, 7});
  const Value b = parameter(a->type);
  const Value c = parameter(a->type);
  const Graph graph{{a, b, c}, {a + c, b * c}};
  const auto executable = backend.compile(graph, {.state = 2, .repeatable = true});
  const Arrays expected = repeat_reference(graph, std::vector(1, Arrays(3, in.arguments[0])), 2, 3)[0];
  backends::Buffer shared = backend.upload(in.arguments[0], 0);
  EXPECT_TRUE(elements_match(download_all(backend, run(*executable, Buffers(3, shared), 3)), expected));
  EXPECT_EQ(backend.download(shared).get(), in.arguments[0]);
  Buffers last_handles(3, shared);
  shared.reset();
  EXPECT_TRUE(elements_match(download_all(backend, run(*executable, std::move(last_handles), 3)), expected));
}

TEST_P(BackendInterface, ResultsOutliveLaterRuns) {
  const Value x = in.floats({40});
  const Graph graph{{x}, {x * x, -x, x}};
  const auto executable = backend.compile(graph, {.state = 1});
  Buffers first = run(*executable, upload_all(backend, in.arguments));
  Buffers next;
  next.push_back(std::move(first[0]));
  first.erase(first.begin());
  download_all(backend, run(*executable, std::move(next)));
  const Arrays expected = evaluate_reference(graph, in.arguments);
  EXPECT_TRUE(elements_match(download_all(backend, first), {expected[1], expected[2]}));
}

TEST_P(BackendInterface, RepeatsFeedTheStateBack) {
  const Value weights = in.floats({6, 4});
  const Value step = in.index(0);
  const Value rows = dynamic_slice(in.floats({15, 6}), {step * splat(3, step->type), splat(0, step->type)}, {3, 6});
  const Value y = dot(rows, weights);
  const Value update = dot(rows, y, {.transpose_lhs = true}) * splat(0.1, weights->type);
  expect_as_reference({weights - update, step + splat(1, step->type), reduce(y * y, Reduction::Sum, {0, 1}), y}, 2);
}

TEST_P(BackendInterface, StateMaySwapRepeatOrBeReplaced) {
  Values p;
  for (int i = 0; i < 8; ++i) p.push_back(in.floats({9, 9}));
  const Value sum = p[0] + p[3];
  expect_as_reference({p[1], p[0], p[2], sum, sum, p[7], splat(3, sum->type), sum, p[3], p[7], p[2]}, 7);
}

TEST_P(BackendInterface, StateIsReadBeforeItIsOverwritten) {
  const Value a = in.floats({35, 35});
  const Value b = in.floats({35, 35}, -0.2, 0.2);
  const Value c = in.floats({35, 35});
  const Value row = slice(c, {{0, 0}, {1, 35}, {1, 1}});
  const Value zero = splat(0, {DType::Int32, {}});
  expect_as_reference({transpose(a, {1, 0}) - reverse(a, {0}), dot(b, b), dynamic_update_slice(c, -row, {zero, zero}),
                       a * c, reshape(b, {35 * 35})},
                      3);
}

TEST_P(BackendInterface, ResultsMayBeParametersOrEachOther) {
  const Value x = in.floats({3, 4});
  in.floats({2});  // Unused.
  const Value n = in.any(DType::UInt8, {5});
  expect_as_reference({n, x, x, x * x, x * x, reshape(x, {12})}, 0);
}

TEST_P(BackendInterface, RunsGraphsWithoutParametersOrResults) {
  expect_as_reference({splat(2, {DType::Float32, {3}})}, 0);
  in.floats({3});
  expect_as_reference({}, 0);
}

TEST_P(BackendInterface, StateMayBeCarriedByALoopOrScatteredInto) {
  const Value a = in.floats({6, 19}), b = in.floats({6, 19}), table = in.floats({6, 19});
  const Value rows = in.list<std::int32_t>({4, 1, 4, 0, 0, 2});
  const Body body = body_on({a, b, a}, [](const Values& p) { return Values{p[1], unary(Op::Sin, p[0]), p[2] * p[1]}; });
  const Values carried = scan({a, b, a}, body, {.length = 3, .carries = 3});
  expect_as_reference({carried[1], carried[0], scatter(table, rows, carried[2], Combine::Add), gather(table, rows)}, 3);
}

// Sums over the replicas inside each kind of body, and a branch on which the replicas differ.
Values sums_in_bodies(const Value& x) {
  const Value one = splat(1, {DType::Int32, {}}), place = convert(replica_id(), DType::Int32);
  const Body sum = body_on({x}, [](const Values& p) { return Values{p[0] + unary(Op::Sin, all_reduce(p[0]))}; });
  const Body negate = body_on({x}, [](const Values& p) { return Values{-p[0]}; });
  const Body square = body_on({x}, [](const Values& p) { return Values{p[0] * p[0]}; });
  const Body is_early = body_on(
      {x, one}, [](const Values& p) { return Values{binary(Op::Less, all_reduce(p[1]), splat(4, p[1]->type))}; });
  const Body step = body_on({x, one}, [&](const Values& p) { return Values{call({p[0]}, sum)[0], p[1] + one}; });
  return {while_loop({x, splat(0, one->type)}, is_early, step)[0], scan({x}, sum, {.length = 1, .carries = 1})[0],
          cond(all_reduce(one), {x}, {negate, sum})[0], cond(place, {x}, {negate, square})[0]};
}

TEST_P(BackendInterface, ReplicasSumAndKnowTheirPlace) {
  const int count = static_cast<int>(backend.devices().size());
  const Value weights = parameter({DType::Float32, {3, 5}});
  const Value x = parameter(weights->type);
  const Value place = broadcast(convert(replica_id(), DType::Float32), x->shape(), {});
  const Value gradient = all_reduce(unary(Op::Sin, weights * x + place));
  Graph graph{{weights, x},
              {weights - gradient * splat(0.1, x->type), replica_id(), all_reduce(replica_id()),
               all_reduce(splat(-1, {DType::Int32, {2}})), all_reduce(all_reduce(x))}};
  for (const Value& result : sums_in_bodies(x)) graph.results.push_back(result);
  for (const int replicas : {std::min(count, 3), count}) {
    std::vector<int> devices(replicas);
    std::iota(devices.rbegin(), devices.rend(), count - replicas);  // The last ones, backwards.
    std::vector<Arrays> arguments;
    std::vector<Buffers> buffers;
    for (const int device : devices) {
      arguments.push_back({random_array(x->shape(), 100), random_array(x->shape(), device)});
      buffers.push_back(upload_all(backend, arguments.back(), device));
    }
    const auto executable = backend.compile(simplify(graph), {.devices = devices, .state = 1, .repeatable = true});
    EXPECT_EQ(executable->statistics().replicas, replicas);
    const backends::Launch launch = executable->run(std::move(buffers), 3);
    const std::vector<Arrays> expected = repeat_reference(graph, arguments, 1, 3);
    ASSERT_EQ(launch.results.size(), expected.size());
    for (int replica = 0; replica < replicas; ++replica) {
      EXPECT_TRUE(elements_match(download_all(backend, launch.results[replica]), expected[replica])) << replica;
    }
  }
}

TEST_P(BackendInterface, MixedPrecisionRoundsOnlyTheOperands) {
  // Small whole numbers are exact in bfloat16, and sums of their products are exact only in float32.
  const auto whole = [&](const Shape& shape) { return in.whole(DType::Float32, shape, -100, 100); };
  const Value x = whole({2, 5, 5, 16});
  const Value kernel = whole({3, 3, 16, 4});
  const Value gradient = whole({2, 3, 3, 4});
  const Value lhs = whole({8, 64});
  const Value rhs = whole({64, 32});
  Graph graph{in.parameters,
              {dot(lhs, rhs), conv(x, kernel, {}), conv_input_grad(gradient, kernel, x->shape(), {}),
               conv_kernel_grad(x, gradient, kernel->shape(), {})}};
  if (backend.devices()[0].type == "GPU") graph.results.resize(1);  // cuDNN rounds a convolution's result too.
  EXPECT_TRUE(elements_match(run_on(backend, graph, in.arguments, {.precision = Precision::BF16}),
                             evaluate_reference(graph, in.arguments)));
}

TEST_P(BackendInterface, ThreadsMayShareIt) {
  std::vector<std::jthread> threads;
  threads.reserve(3);
  for (int seed = 0; seed < 3; ++seed) {
    threads.emplace_back([this, seed] {
      const Array argument = random_array({40 + seed, 40}, seed);
      const Value x = parameter({DType::Float32, argument.shape()});
      const Graph graph{{x}, {unary(Op::Tanh, dot(x, x, {.transpose_rhs = true}))}};
      EXPECT_TRUE(elements_match(run_on(backend, graph, argument), evaluate_reference(graph, argument)));
    });
  }
}

TEST_P(BackendInterface, RefusesWhatDoesNotFit) {
  const Value x = parameter({DType::Float32, {1 << 20}});
  const Graph graph{{x}, {unary(Op::Exp, broadcast(x, {1 << 20, 1 << 20}, {0}))}};
  EXPECT_TRUE(rejects([&] { backend.compile(graph, {}); }, {"TB"}));
}

INSTANTIATE_TEST_SUITE_P(Backends, BackendInterface, ::testing::ValuesIn(device_names()),
                         [](const auto& info) { return test_name(info.param); });

}  // namespace
}  // namespace kerata::test
