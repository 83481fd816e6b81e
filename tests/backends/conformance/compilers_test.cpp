#include "backends/pjrt/pjrt_backend.h"
#include "check/ops/op_cases.h"
#include "graph/transform.h"
#include "support/devices.h"
#include "support/environment.h"
#include "support/gradient_check.h"

namespace kerata::test {
namespace {

void expect_every_op_to_compile(const std::string& target) {
  const auto compiler = backends::pjrt::make_topology_compiler();
  for (const auto family : kCaseFamilies) {
    if (family == random_cases) continue;
    graph::Graph all;  // One program compiles faster than many.
    for (const OpCase& op_case : family()) {
      const graph::Graph graph = build_case(op_case).graph;
      const graph::Values gradients = op_case.derivatives > 0 ? gradient_graph(graph).results : graph::Values{};
      all.parameters.insert(all.parameters.end(), graph.parameters.begin(), graph.parameters.end());
      all.results.insert(all.results.end(), graph.results.begin(), graph.results.end());
      all.results.insert(all.results.end(), gradients.begin(), gradients.end());
    }
    EXPECT_GT(compiler->compile(graph::simplify(all), {.topology = target})->statistics().peak_memory_bytes, 0);
  }
}

TEST(SlowTpuCompiler, TakesEveryOpForwardAndBackward) {
  if (inside_libtpu_sandbox()) expect_every_op_to_compile("tpu:v5e:1x1");
}

TEST(SlowGpuCompiler, TakesEveryOpForwardAndBackward) {
  const char* folder = std::getenv("KERATA_TEST_GPU_COMPILER");
  if (folder == nullptr) GTEST_SKIP() << "KERATA_TEST_GPU_COMPILER does not name a folder that holds JAX's CUDA plugin";
  Environment environment;
  environment.set("KERATA_PJRT_PLUGIN", folder);
  expect_every_op_to_compile("gpu:h100");
}

}  // namespace
}  // namespace kerata::test
