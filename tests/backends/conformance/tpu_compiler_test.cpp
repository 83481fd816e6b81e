#include "backends/conformance/op_cases.h"
#include "backends/pjrt/pjrt_backend.h"
#include "graph/transform.h"
#include "support/devices.h"
#include "support/gradient_check.h"

namespace kerata::test {
namespace {

TEST(SlowTpuCompiler, TakesEveryOpForwardAndBackward) {
  if (!inside_libtpu_sandbox()) return;
  const auto compiler = backends::pjrt::make_tpu_compiler();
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
    EXPECT_GT(compiler->compile(graph::simplify(all), {.topology = "v5e:1x1"})->statistics().bytes_accessed, 0);
  }
}

}  // namespace
}  // namespace kerata::test
