#include "tensor/target.h"

#include "backends/pjrt/pjrt_backend.h"
#include "graph/transform.h"
#include "tensor/fitting.h"

namespace kerata::tensor {

Target::Target(std::string_view name, Sharding sharding)
    : topology_(name), replicas_(backends::pjrt::topology_cores(name)), sharding_(sharding) {}

std::string Target::stablehlo(TracedFunction traced, Precision precision) const {
  traced.graph = graph::simplify(traced.graph);
  return backends::pjrt::emit_stablehlo(sharded(traced, sharding_, replicas_).graph, options_for(traced, precision));
}

backends::Statistics Target::compile(TracedFunction traced, Precision precision) const {
  traced.graph = graph::simplify(traced.graph);
  backends::Statistics statistics;
  with_advice(traced, sharding_, replicas_, [&] {
    const graph::Graph own = sharded(traced, sharding_, replicas_).graph;
    statistics = backends::pjrt::make_topology_compiler()->compile(own, options_for(traced, precision))->statistics();
  });
  return statistics;
}

backends::CompileOptions Target::options_for(const TracedFunction& traced, Precision precision) const {
  return {.topology = topology_, .state = static_cast<int>(traced.assigned.size()), .precision = precision};
}

}  // namespace kerata::tensor
