#include <gmock/gmock-matchers.h>

#include <cmath>
#include <thread>

#include "backends/pjrt/executable_cache.h"
#include "backends/pjrt/pjrt_backend.h"
#include "backends/pjrt/relaunching.h"
#include "core/file.h"
#include "graph/ops.h"
#include "support/devices.h"
#include "support/environment.h"
#include "support/reference_evaluator.h"
#include "support/testing.h"

namespace kerata::backends::pjrt {
namespace {

using test::rejects;
using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

// x times x, summed over the replicas.
graph::Graph matrix_square(std::int64_t size) {
  const graph::Value x = graph::parameter({DType::Float32, {size, size}});
  return {{x}, {graph::all_reduce(graph::dot(x, x))}};
}

TEST(StableHlo, FollowsTheOptions) {
  EXPECT_THAT(emit_stablehlo(matrix_square(2), {}),
              AllOf(HasSubstr("num_replicas = 1"), HasSubstr("HIGHEST"), Not(HasSubstr("bf16")),
                    Not(HasSubstr("aliasing_output")), Not(HasSubstr("while")), Not(HasSubstr("all_reduce"))));
  EXPECT_THAT(emit_stablehlo(matrix_square(2),
                             {.topology = "tpu:v2:2x2", .state = 1, .repeatable = true, .precision = Precision::BF16}),
              AllOf(HasSubstr("num_replicas = 8"), Not(HasSubstr("HIGHEST")), HasSubstr("bf16"),
                    HasSubstr("aliasing_output = 0"), HasSubstr("while"), HasSubstr("all_reduce")));
}

TEST(StableHlo, StoresActivationsButNotResultsAsBf16) {
  const graph::Value x = graph::parameter({DType::Float32, {2, 3}}), w = graph::parameter({DType::Float32, {3, 5}});
  const graph::Value v = graph::parameter({DType::Float32, {5, 7}});
  const graph::Graph two_layers{{x, w, v}, {dot(unary(graph::Op::Tanh, dot(x, w)), v)}};
  EXPECT_THAT(
      emit_stablehlo(two_layers, {.precision = Precision::BF16}),
      AllOf(HasSubstr("tensor<3x5xbf16>) -> (tensor<2x5xbf16>)"), HasSubstr("tensor<5x7xbf16>) -> (tensor<2x7xf32>)")));
}

TEST(Relaunching, RepeatsAsALoopDoes) {
  const auto backend = make_pjrt_backend(Platform::XlaCpu);
  const graph::Value total = graph::parameter({}), step = graph::parameter({});
  const graph::Graph adding{{total, step}, {total + all_reduce(step), total}};
  const auto executable = relaunching(backend->compile(adding, {.devices = {0, 1}, .state = 1}), 1);
  std::vector<Buffers> arguments;
  for (const int device : {0, 1})
    arguments.push_back(
        {backend->upload(Array::scalar(1), device), backend->upload(Array::scalar(device + 1), device)});
  const Launch launch = executable->run(arguments, 5);
  EXPECT_EQ(backend->read(launch.results[1][0]).item(), 16);
  EXPECT_EQ(backend->read(launch.results[1][1]).item(), 13);
  EXPECT_EQ(backend->read(arguments[0][0]).item(), 1);
}

TEST(Topology, CountsCores) {
  for (const char* name : {"v2:2x2", "v3:2x2", "v4:2x2x2", "v5e:2x4", "v5p:2x2x2", "v6e:2x4", "tpu7x:2x2x1"}) {
    EXPECT_EQ(topology_cores(std::string("tpu:") + name), 8) << name;
  }
  EXPECT_EQ(topology_cores("tpu:v5e:1x1"), 1);
  EXPECT_EQ(topology_cores("gpu:h100"), 1);
  EXPECT_EQ(topology_cores("gpu:a100:8"), 8);
  EXPECT_TRUE(rejects([] { topology_cores("gpu:h100:0"); }, {"gpu:h100:8"}));
  EXPECT_TRUE(rejects([] { topology_cores("gpu:voodoo"); }, {"voodoo", "h100"}));
  for (const char* name :
       {"", "v5e", "v5e:", "v9:2x2", "v5e:2", "v5e:2x", "v5e:0x2", "v5e:2x2x2", "v5e:2x9999999999"}) {
    EXPECT_TRUE(rejects([&] { topology_cores(std::string("tpu:") + name); }, {"not a TPU topology", "v5e:2x2"}))
        << name;
  }
}

TEST(XlaCpu, HasEightDevicesUnlessToldOtherwise) {
  const auto count = [](const char* setting) {
    test::Environment environment;
    environment.set("KERATA_XLA_CPU_DEVICES", setting);
    return make_pjrt_backend(Platform::XlaCpu)->devices().size();
  };
  EXPECT_EQ(count(""), 8U);
  EXPECT_EQ(count("3"), 3U);
  EXPECT_TRUE(rejects([&] { count("many"); }, {"KERATA_XLA_CPU_DEVICES", "many"}));
}

TEST(XlaCpu, GivesStatisticsAndRefusesMisuse) {
  const auto backend = make_pjrt_backend(Platform::XlaCpu);
  const auto executable = backend->compile(matrix_square(100), {});
  EXPECT_EQ(executable->statistics().flops, 2e6);
  EXPECT_GE(executable->statistics().bytes_accessed, 8e4);
  EXPECT_GE(executable->statistics().peak_memory_bytes, 8e4);

  const Buffer x = backend->upload(Array::zeros({100, 100}), 0);
  EXPECT_TRUE(rejects([&] { executable->run({{x, x}}, 1); }, {"takes 1 arguments"}));
  EXPECT_TRUE(rejects([&] { executable->run({{x}}, 2); }, {"not 2"}));
  EXPECT_TRUE(rejects([&] { backend->compile(matrix_square(2), {.devices{0, 8}}); }, {"no device 8"}));
  EXPECT_TRUE(rejects([&] { backend->compile(matrix_square(2), {.state = 2}); }, {"a state of 2 arrays"}));
}

TEST(XlaCpu, TwoThreadsCanRunReplicasOnTheSameDevices) {
  const auto backend = make_pjrt_backend(Platform::XlaCpu);
  const auto sum_squares = [&](double value) {
    const auto executable = backend->compile(matrix_square(1), {.devices{0, 1}});
    const Array x = Array::full({1, 1}, value);
    for (int run = 0; run < 50; ++run) {
      const Launch launch = executable->run({{backend->upload(x, 0)}, {backend->upload(x, 1)}}, 1);
      EXPECT_EQ(backend->download(launch.results[1][0]).get().item(), 2 * value * value);
    }
  };
  const std::jthread other(sum_squares, 3);
  sum_squares(5);
}

// The plugin folds constants with other code than that which it runs.
TEST(XlaCpu, FoldsConstantsAsItComputes) {
  using graph::Op;
  graph::Graph graph;
  const auto add_row = [&](graph::Values scalars) {
    for (graph::Value& scalar : scalars) scalar = reshape(scalar, {1});
    graph.results.push_back(concatenate(scalars, 0));
  };
  for (const DType dtype : {DType::Int32, DType::UInt32, DType::Float32}) {
    graph::Values numbers;
    for (const double number : {-4e9, -5.0, -1.0, 0.0, 33.0, 3e9, std::nan("")}) {
      const graph::Value constant = graph::constant(Array::scalar(number).astype(dtype));
      numbers.push_back(binary(Op::Maximum, constant, constant));  // Which simplify() leaves to the plugin.
    }
    std::vector ops{Op::Less, Op::LessEqual, Op::NotEqual, Op::Maximum, Op::Minimum, Op::Remainder};
    if (!is_float(dtype)) ops.insert(ops.end(), {Op::Divide, Op::Multiply, Op::ShiftLeft, Op::ShiftRight});
    for (const Op op : ops) {
      graph::Values row;
      for (const graph::Value& a : numbers) {
        for (const graph::Value& b : numbers) row.push_back(binary(op, a, b));
      }
      add_row(row);
    }
    const auto add_each = [&](const std::function<graph::Value(const graph::Value&)>& function) {
      graph::Values row = numbers;
      std::ranges::transform(row, row.begin(), function);
      add_row(row);
    };
    if (dtype != DType::UInt32) add_each([](const graph::Value& x) { return unary(Op::Sign, x); });
    add_each([](const graph::Value& x) {
      const graph::Value table = graph::iota({x->dtype(), {3}}, 0), row = reshape(convert(x, DType::Int32), {1});
      return reduce(scatter(table, row, gather(table, row), graph::Combine::Add), graph::Reduction::Sum, {0});
    });
    for (const DType to : kAllDTypes) {
      add_each([&](const graph::Value& x) { return convert(x, to); });
      add_each([&](const graph::Value& x) { return convert(convert(x, to), dtype); });
      add_each([&](const graph::Value& x) { return binary(Op::Less, convert(x, to), graph::splat(0, {to, {}})); });
    }
  }
  const auto backend = make_pjrt_backend(Platform::XlaCpu);
  const Buffers results = backend->compile(graph, {})->run(std::vector<Buffers>(1), 1).results[0];
  const Arrays expected = test::evaluate_reference(graph, {});
  for (std::size_t i = 0; i < results.size(); ++i) {
    EXPECT_THAT(test::to_doubles(backend->download(results[i]).get()),
                ::testing::Pointwise(::testing::NanSensitiveDoubleEq(), test::to_doubles(expected[i])))
        << "result " << i;
  }
}

// Window by window, this would take 10^13 additions.
TEST(XlaCpu, RunningTotalsOfALongAxisAreFeasible) {
  constexpr int kCount = 3'000'001;
  const auto backend = make_pjrt_backend(Platform::XlaCpu);
  const graph::Value x = graph::parameter({DType::Int32, {kCount}}), y = convert(x, DType::Float32);
  const graph::Graph totals{{x},
                            {graph::cumulate(x, {}), graph::cumulate(y, {.reverse = true}),
                             graph::cumulate(y, {.reduction = graph::Reduction::Product})}};
  const Buffer ones = backend->upload(Array::full({kCount}, 1, DType::Int32), 0);
  const Buffers results = backend->compile(totals, {})->run({{ones}}, 1).results[0];
  const auto element = [&](int result, int at) {
    return backend->download(results[result]).get().slice(at, at + 1).item();
  };
  EXPECT_EQ(element(0, kCount - 1), kCount);
  EXPECT_EQ(element(1, 1), kCount - 1);
  EXPECT_EQ(element(2, kCount - 1), 1);
}

class ProgramCache : public ::testing::Test {
 protected:
  ProgramCache() { environment.set("KERATA_CACHE", folder.path()); }

  // As a new process would: whether the program came from the cache. It must run right either way.
  static bool from_cache(const std::vector<int>& devices = {0}) {
    const auto backend = make_pjrt_backend(Platform::XlaCpu);
    const auto executable = backend->compile(matrix_square(2), {.devices = devices, .state = 1});
    std::vector<Buffers> arguments;
    arguments.reserve(devices.size());
    for (const int device : devices) arguments.push_back({backend->upload(Array::full({2, 2}, 3), device)});
    const Launch launch = executable->run(std::move(arguments), 1);
    EXPECT_EQ(backend->download(launch.results[0][0]).get(), Array::full({2, 2}, 18.0 * devices.size()));
    return executable->statistics().from_cache;
  }

  test::TemporaryFolder folder;
  test::Environment environment;
  test::CapturedLog log;
};

TEST_F(ProgramCache, KeepsAProgramForEachSetOfDevices) {
  for (const bool cached : {false, true}) {
    EXPECT_EQ(from_cache({0}), cached);
    EXPECT_EQ(from_cache({1}), cached);
    EXPECT_EQ(from_cache({0, 1}), cached);
  }
  EXPECT_EQ(log.text(), "");
}

TEST_F(ProgramCache, CompilesADamagedEntryAgain) {
  from_cache();
  const std::filesystem::path path = std::filesystem::directory_iterator(folder / "programs")->path();
  const std::string intact = read_file(path);
  std::vector<std::string> damaged{"", intact.substr(0, intact.size() / 2), intact + "x"};
  for (const std::size_t place : {std::size_t{0}, intact.size() / 2, intact.size() - 1}) {
    damaged.emplace_back(intact)[place] ^= 1;
  }
  for (const std::string& entry : damaged) {
    write_file(path, entry);
    EXPECT_FALSE(from_cache());
  }
  EXPECT_TRUE(log.has("is damaged"));
  EXPECT_TRUE(from_cache());
}

TEST_F(ProgramCache, IsNotNeeded) {
  write_file(folder / "programs", "a file is in the way");
  EXPECT_FALSE(from_cache());
  EXPECT_TRUE(log.has("KERATA_CACHE"));
}

TEST_F(ProgramCache, DropsWhatWasUsedLongestAgo) {
  const std::string program(1000, 'x');
  ExecutableCache first(folder.path(), 1500);
  first.store("used", program);
  first.store("unused", program);
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    std::filesystem::last_write_time(entry, entry.last_write_time() - std::chrono::hours(1));
  }
  EXPECT_EQ(first.find("used"), program);
  ExecutableCache(folder.path(), 1500).store("new", program);
  EXPECT_EQ(first.find("unused"), std::nullopt);
  EXPECT_EQ(first.find("used"), program);
  EXPECT_EQ(first.find("new"), program);
}

TEST(SlowTpuCompiler, CompilesForEveryGeneration) {
  if (!test::inside_libtpu_sandbox()) return;
  const auto compiler = make_topology_compiler();
  for (const char* name : {"v2:2x2", "v3:2x2", "v4:2x2x2", "v5e:2x4", "v5p:2x2x2", "v6e:2x4", "tpu7x:2x2x1"}) {
    const auto executable =
        compiler->compile(matrix_square(128), {.topology = std::string("tpu:") + name, .state = 1, .repeatable = true});
    EXPECT_EQ(executable->statistics().replicas, 8) << name;
    EXPECT_GE(executable->statistics().flops, 2 * 128 * 128 * 128) << name;
    EXPECT_GE(executable->statistics().peak_memory_bytes, 4 * 128 * 128) << name;
  }
  EXPECT_TRUE(rejects([&] { compiler->compile(matrix_square(2), {.topology = "tpu:v5e:3x5"}); }, {"v5e:3x5"}));
  EXPECT_TRUE(rejects([&] { compiler->compile(matrix_square(100000), {.topology = "tpu:v5e:1x1"}); },
                      {"does not fit", "74.5", "15.75G"}));
}

}  // namespace
}  // namespace kerata::backends::pjrt
