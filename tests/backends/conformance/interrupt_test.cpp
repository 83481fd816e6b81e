#include "kerata/interrupt.h"

#include <numeric>

#include "backends/conformance/harness.h"
#include "backends/conformance/while_graphs.h"
#include "graph/transform.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::test {
namespace {

// What holds the loop. Each gives int32 results from an int32 scalar, and ends if and only if that is even.
struct Enclosure {
  std::string name;
  graph::Values (*build)(const graph::Value& n);
};

std::vector<Enclosure> enclosures() {
  using namespace graph;
  static constexpr auto kLoop = [](const Values& p) { return Values{sum_of_evens(p[0])}; };
  return {
      {"nothing", [](const Value& n) { return kLoop({n}); }},
      {"call", [](const Value& n) { return call({n}, body_like({n}, kLoop)); }},
      {"composite", [](const Value& n) { return composite({n}, {"evens"}, body_like({n}, kLoop)); }},
      {"other_ops",
       [](const Value& n) -> Values {
         const Type row{DType::Int32, {3}};
         const Value doubled = n + n, first = sum_of_evens(n);
         const Sorted sorted = sort(broadcast(n, row.shape, {}) - iota(row, 0));
         const Value second = sum_of_evens(first + doubled * reduce(sorted.values, Reduction::Max, {0}));
         return {second + doubled, first, sorted.indices * broadcast(second, row.shape, {}), n, first};
       }},
      {"cond",
       [](const Value& n) {
         // From 4 on, n takes the branch that would not end for 2.
         const auto less_four = [](const Values& p) { return kLoop({p[0] - int_scalar(4)}); };
         return cond(n - int_scalar(3), {n}, {body_like({n}, kLoop), body_like({n}, less_four)});
       }},
      {"scan",
       [](const Value& n) {
         const auto step = [](const Values& p) {
           const Value sum = sum_of_evens(p[2] + p[1] + p[1]);
           return Values{p[0] + p[0] + sum, broadcast(p[0] - sum, {2}, {})};
         };
         return scan({n, iota({DType::Int32, {3}}, 0), n}, body_like({n, n, n}, step),
                     {.length = 3, .carries = 1, .inputs = 1, .reverse = true});
       }},
      {"while_body",
       [](const Value& n) {
         const auto goes_on = [](const Values& p) { return Values{binary(Op::Less, int_scalar(0), p[0])}; };
         const auto step = [](const Values& p) { return Values{p[0] - int_scalar(2), p[1] + sum_of_evens(p[0])}; };
         return while_loop({n, n}, body_like({n, n}, goes_on), body_like({n, n}, step));
       }},
      {"while_condition",
       [](const Value& n) {
         const auto goes_on = [](const Values& p) { return Values{binary(Op::Less, p[0], sum_of_evens(p[1]))}; };
         const auto step = [](const Values& p) { return Values{p[0] + int_scalar(5)}; };
         return while_loop({n, n}, body_like({n, n}, goes_on), body_like({n, n}, step));
       }},
  };
}

Array int_array(int value) { return Array::scalar(value, DType::Int32); }

class WhileLoops : public ::testing::TestWithParam<std::string> {
 protected:
  backends::Launch run(backends::Executable& executable, int argument, std::int64_t repeats = 1) {
    return executable.run({{backend.upload(int_array(argument), 0)}}, repeats);
  }

  backends::Backend& backend = backend_named(GetParam());
  graph::Value n = graph::parameter({DType::Int32, {}});
};

TEST_P(WhileLoops, AnEndlessOneIsInterruptedWhateverHoldsIt) {
  for (const auto& [name, build] : enclosures()) {
    SCOPED_TRACE(name);
    const graph::Graph graph{{n}, build(n)};
    const auto executable = backend.compile(simplify(graph), {});
    {
      const InterruptScope scope([asked = 0]() mutable { return ++asked > 4; });
      EXPECT_THROW(run(*executable, 7), Interrupted);
    }
    EXPECT_EQ(download_all(backend, run(*executable, 6).results[0]), evaluate_reference(graph, int_array(6)));
  }
}

TEST_P(WhileLoops, ReplicasGoTheirOwnWays) {
  std::vector<int> devices(std::min<std::size_t>(backend.devices().size(), 3));
  std::iota(devices.begin(), devices.end(), 0);
  const std::vector<int> numbers{2, 10, 0};
  for (const auto& [name, build] : enclosures()) {
    const graph::Graph graph{{n}, build(n)};
    std::vector<backends::Buffers> arguments;
    arguments.reserve(devices.size());
    for (const int device : devices) arguments.push_back({backend.upload(int_array(numbers[device]), device)});
    const backends::Launch launch = backend.compile(simplify(graph), {.devices = devices})->run(arguments, 1);
    for (const int device : devices) {
      EXPECT_EQ(download_all(backend, launch.results[device]), evaluate_reference(graph, int_array(numbers[device])))
          << name << ", replica " << device;
    }
  }
}

TEST_P(WhileLoops, ASumThatOnlySomeReplicasReachIsRefused) {
  if (backend.devices().size() < 2) GTEST_SKIP() << "it has one device";
  using graph::Values;
  const auto goes_on = [](const Values& p) { return Values{binary(graph::Op::Less, p[0], int_scalar(10))}; };
  const auto step = [](const Values& p) { return Values{p[0] + all_reduce(int_scalar(1))}; };
  const auto executable =
      backend.compile({{n}, while_loop({n}, body_like({n}, goes_on), body_like({n}, step))}, {.devices{0, 1}});
  const auto from = [&](int first, int second) {
    const backends::Launch launch =
        executable->run({{backend.upload(int_array(first), 0)}, {backend.upload(int_array(second), 1)}}, 1);
    return download_all(backend, launch.results[1])[0].item();
  };
  EXPECT_TRUE(rejects([&] { from(0, 4); }, {"conditions differ"}));
  EXPECT_EQ(from(0, 1), 11);
}

// On XLA, these end just before, at and just after the end of a slice.
TEST_P(WhileLoops, AnyNumberOfIterationsIsExact) {
  const auto executable = backend.compile({{n}, {sum_of_evens(n)}}, {});
  for (const int iterations : {0, 1, 2, 3, 4, 7, 8, 9, 30'000, 4095, 4096, 4097, 8192}) {
    EXPECT_EQ(download_all(backend, run(*executable, 2 * iterations).results[0])[0].item(),
              iterations * (iterations + 1));
  }
}

TEST_P(WhileLoops, RepeatsFeedTheStateBackAndLeaveSharedStateAlone) {
  const graph::Value total = graph::parameter(n->type), sum = sum_of_evens(n);
  const auto executable = backend.compile({{total, n}, {total + sum, sum, n}}, {.state = 2, .repeatable = true});
  const Arrays start{int_array(1), int_array(4)};
  const backends::Buffers kept = upload_all(backend, start);
  EXPECT_EQ(download_all(backend, executable->run({kept}, 3).results[0]),
            (Arrays{int_array(1 + 6 + 12 + 42), int_array(42), int_array(12)}));
  EXPECT_EQ(download_all(backend, kept), start);
}

TEST_P(WhileLoops, AGraphWithoutOneIsNotInterrupted) {
  const InterruptScope scope([] { return true; });
  const auto executable = backend.compile({{n}, {n + n}}, {.state = 1, .repeatable = true});
  EXPECT_EQ(download_all(backend, run(*executable, 1, 3).results[0])[0].item(), 8);
}

INSTANTIATE_TEST_SUITE_P(Backends, WhileLoops, ::testing::ValuesIn(device_names()),
                         [](const auto& info) { return test_name(info.param); });

}  // namespace
}  // namespace kerata::test
