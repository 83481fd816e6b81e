#include "bindings.h"
#include "kerata/strategy.h"
#include "tensor/split_program.h"

namespace kerata::python {
namespace {

// Reaching a worker, or loading a plugin, takes seconds.
using Unlocked = nb::call_guard<nb::gil_scoped_release>;

std::vector<std::string> names_of(const Placement& placement) {
  std::vector<std::string> names(placement.local_replicas());
  for (int replica = 0; replica < std::ssize(names); ++replica) names[replica] = placement.name(replica);
  return names;
}

std::string replica_graph(const std::function<Tensors(const Tensors&)>& body, const Tensors& batch, int replicas) {
  const tensor::TracedFunction traced = tensor::trace(body, tensor::types_of(batch));
  return to_string(tensor::replica_graph(traced, graph::BatchAxes(batch.size(), 0), replicas));
}

}  // namespace

void bind_devices(nb::module_& module) {
  const auto of_type = [](const std::string& type, int replicas) { return Placement::of_type(type, replicas); };
  nb::enum_<Sharding>(module, "Sharding")
      .value("NONE", Sharding::None)
      .value("OPTIMIZER", Sharding::Optimizer)
      .value("WEIGHTS", Sharding::Weights);
  nb::class_<Placement>(module, "Placement")
      .def(nb::init<>())
      .def(nb::init<const std::string&>(), Unlocked())
      .def_static("of_type", of_type, nb::arg("type"), nb::arg("replicas") = 0, Unlocked())
      .def_static("of_devices", Placement::of_devices, Unlocked())
      .def_static("current", Placement::current)
      .def("sharded", &Placement::sharded)
      .def_prop_ro("type", [](const Placement& placement) { return std::string(placement.type()); })
      .def_prop_ro("replicas", &Placement::replicas)
      .def_prop_ro("names", names_of)
      .def("__eq__", std::equal_to<Placement>(), nb::is_operator())
      .def("__hash__", [](const Placement& placement) { return std::hash<std::string_view>()(placement.type()); });
  bind_scope<DeviceScope, Placement>(module, "DeviceScope");
  module.def("resolve_devices", [](const std::string& wanted) { return ClusterResolver(wanted).type(); }, Unlocked());
  module.def("split_rows", tensor::split_rows);
  module.def("replica_graph", replica_graph);
}

}  // namespace kerata::python
