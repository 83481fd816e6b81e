#include "casters.h"
#include "kerata/error.h"
#include "kerata/version.h"

namespace kerata::python {

void bind_tensors(nb::module_& module);
void bind_operations(nb::module_& module);
void bind_variables(nb::module_& module);
void bind_tracing(nb::module_& module);
void bind_control(nb::module_& module);
void bind_running(nb::module_& module);
void bind_devices(nb::module_& module);
void bind_steps(nb::module_& module);
void bind_exporting(nb::module_& module);
void bind_exit(nb::module_& module);

}  // namespace kerata::python

NB_MODULE(_native, module) {
  using namespace kerata::python;
  // The later one is tried first.
  const nb::exception<kerata::Error> error(module, "Error", PyExc_RuntimeError);
  const nb::exception<kerata::InputError> input_error(module, "InputError", PyExc_ValueError);
  module.attr("version") = std::string(kerata::version());
  nb::set_leak_warnings(false);  // Keras keeps models, and so tensors, until the process ends.

  bind_tensors(module);
  bind_operations(module);
  bind_variables(module);
  bind_tracing(module);
  bind_control(module);
  bind_running(module);
  bind_devices(module);
  bind_steps(module);
  bind_exporting(module);
  bind_exit(module);
}
