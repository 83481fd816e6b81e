#include <random>

#include "backends/conformance/harness.h"
#include "backends/remote/protocol/graph_codec.h"
#include "check/ops/op_cases.h"
#include "graph/identity.h"
#include "graph/transform.h"
#include "kerata/interrupt.h"

namespace kerata::test {
namespace {

using backends::remote::decode_graph;
using backends::remote::encode_graph;

TEST(GraphCodec, KeepsEveryCase) {
  for (const OpCase& op_case : op_cases()) {
    const graph::Graph sent = graph::simplify(build_case(op_case).graph);
    EXPECT_EQ(graph::signature(decode_graph(encode_graph(sent), UINT64_MAX)), graph::signature(sent)) << op_case.name;
  }
}

// Changes one byte at a time. Most changes must be refused, and a graph that is not must run.
void run_damaged_graphs(int tries_a_case) {
  constexpr std::uint64_t kMostBytes = 1 << 16;
  std::mt19937 random(1);
  int refused = 0, ran = 0;
  for (const OpCase& op_case : op_cases()) {
    const std::string sound = encode_graph(graph::simplify(build_case(op_case).graph));
    for (int i = 0; i < tries_a_case; ++i) {
      std::string damaged = sound;
      char& byte = damaged[random() % damaged.size()];
      byte = static_cast<char>(i % 2 == 0 ? random() % 4 : byte ^ (1 << random() % 8));
      if (damaged == sound) continue;
      try {
        const graph::Graph accepted = decode_graph(damaged, kMostBytes);
        Arrays arguments;
        for (const graph::Value& x : accepted.parameters) arguments.push_back(Array::full(x->shape(), 1, x->dtype()));
        const InterruptScope if_endless([asked = 0]() mutable { return ++asked > 1000; });
        EXPECT_EQ(run_on(backend_named("cpu"), accepted, arguments).size(), accepted.results.size());
        ++ran;
      } catch (const Interrupted&) {
        ++ran;
      } catch (const InputError&) {
        ++refused;
      }
    }
  }
  EXPECT_GT(ran, 0);
  EXPECT_GT(refused, ran);
}

TEST(GraphCodec, RefusesOrRunsADamagedGraph) { run_damaged_graphs(10); }

TEST(SlowGraphCodec, RefusesOrRunsADamagedGraph) { run_damaged_graphs(400); }

}  // namespace
}  // namespace kerata::test
