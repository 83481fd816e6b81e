#include "casters.h"
#include "kerata/function.h"
#include "running.h"
#include "tensor/eager_value.h"

namespace kerata::python {

void bind_variables(nb::module_& module) {
  const auto construct = [](Variable* self, const Tensor& value, std::string name) {
    const Variable variable(value.shape(), value.dtype(), nullptr, std::move(name));
    const PausedTrace untraced;
    variable.assign(value);
    std::construct_at(self, variable);
  };
  const auto read = [](const Variable& variable) {
    const auto lock = lock_variables();
    if (Tensor value = tensor::value_at_hand(variable); value.defined()) return value;
    const nb::gil_scoped_release released;
    tensor::bring_to_hand(variable);
    return tensor::value_at_hand(variable);
  };
  const auto device = [](const Variable& variable) {
    const auto lock = lock_variables();
    return variable.value().device();
  };
  const auto assign = [](const Variable& variable, const Tensor& value) {
    const auto lock = lock_variables();
    variable.assign(value);
  };
  nb::class_<Variable>(module, "Variable")
      .def("__init__", construct)
      .def("value", read)
      .def("assign", assign)
      .def_prop_ro("device", device);
}

}  // namespace kerata::python
