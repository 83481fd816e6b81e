#include <algorithm>

#include "backends/pjrt/pjrt_backend.h"
#include "backends/pjrt/stablehlo_ops.h"
#include "backends/pjrt/topology.h"
#include "core/format.h"
#include "graph/state.h"
#include "graph/transform.h"

namespace kerata::backends::pjrt {
namespace {

// The loop carries all the results, though only the first `state` are read again.
Ssas write_repeats(MlirWriter& out, const graph::Graph& graph, Ssas arguments, int state, const Ssa& count,
                   const Target& target) {
  Ssas initial(arguments.begin(), arguments.begin() + state);
  for (std::size_t i = state; i < graph.results.size(); ++i) initial.push_back(out.splat(0, graph.results[i]->type));
  return out.loop(count, initial, [&](const Ssa&, const Ssas& carried) {
    std::copy_n(carried.begin(), state, arguments.begin());
    return write_graph(out, graph, arguments, target);
  });
}

}  // namespace

std::string emit_stablehlo(const graph::Graph& graph, const CompileOptions& options) {
  return write_module(graph, options,
                      options.topology.empty() ? Platform::Tpu : parse_topology(options.topology).platform);
}

std::string write_module(const graph::Graph& graph, const CompileOptions& options, Platform platform) {
  graph::check_state(graph, options.state);
  const Target target{replica_count(options), options.precision, platform};
  graph::expect_replicas(graph, target.replicas);
  MlirWriter out;
  std::vector<std::string> declarations;
  const auto declare = [&](const graph::Type& type) {
    Ssa argument = out.argument(tensor_type(type));
    const auto place = std::ssize(declarations);
    const std::string donation = place < options.state ? fmt::format(" {{tf.aliasing_output = {} : i32}}", place) : "";
    declarations.push_back(fmt::format("{}: {}{}", argument.name, argument.type, donation));
    return argument;
  };
  Ssas arguments;
  for (const graph::Value& parameter : graph.parameters) arguments.push_back(declare(parameter->type));

  const graph::Graph plain = graph::simplify(graph, [](const graph::Node&) { return false; });
  const Ssas results = options.repeatable
                           ? write_repeats(out, plain, arguments, options.state, declare(kCounterType), target)
                           : write_graph(out, plain, arguments, target);
  return fmt::format(
      "module @kerata attributes {{mhlo.num_partitions = 1 : i32, mhlo.num_replicas = {} : i32}} {{\n"
      "  func.func public @main({}) -> ({}) {{\n{}  }}\n}}\n",
      target.replicas, join(declarations), join(types_of(results)), out.finish(results));
}

}  // namespace kerata::backends::pjrt
