#include "bindings.h"
#include "kerata/device.h"

namespace kerata::python {

void bind_devices(nb::module_& module) {
  nb::class_<Placement>(module, "Placement")
      .def(nb::init<>())
      .def(nb::init<const std::string&>())
      .def_static("of_type", [](const std::string& type, int replicas) { return Placement::of_type(type, replicas); })
      .def_prop_ro("replicas", &Placement::replicas);
  bind_scope<DeviceScope, Placement>(module, "DeviceScope");
}

}  // namespace kerata::python
