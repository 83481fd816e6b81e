#include "tensor/target.h"

#include "backends/pjrt/pjrt_backend.h"
#include "core/format.h"
#include "graph/transform.h"

namespace kerata::tensor {
namespace {

std::string_view topology_of(std::string_view target) {
  constexpr std::string_view kPrefix = "tpu:";
  if (!target.starts_with(kPrefix)) reject("a target looks like tpu:v5e:2x4, but this is \"{}\"", target);
  return target.substr(kPrefix.size());
}

}  // namespace

Target::Target(std::string_view name)
    : topology_(topology_of(name)), replicas_(backends::pjrt::topology_cores(topology_)) {}

std::string Target::stablehlo(const TracedFunction& traced, Precision precision) const {
  return backends::pjrt::emit_stablehlo(graph::simplify(traced.graph), options_for(traced, precision));
}

backends::Statistics Target::compile(const TracedFunction& traced, Precision precision) const {
  const auto compiler = backends::pjrt::make_tpu_compiler();
  return compiler->compile(graph::simplify(traced.graph), options_for(traced, precision))->statistics();
}

backends::CompileOptions Target::options_for(const TracedFunction& traced, Precision precision) const {
  return {.topology = topology_, .state = static_cast<int>(traced.assigned.size()), .precision = precision};
}

}  // namespace kerata::tensor
