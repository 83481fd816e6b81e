#include "casters.h"
#include "running.h"
#include "tensor/program.h"

namespace kerata::python {
namespace {

struct StepProgram : tensor::Program {
  using tensor::Program::Program;
  StepProgram(const StepProgram&) = delete;
};

}  // namespace

void bind_programs(nb::module_& module) {
  const auto construct = [](StepProgram* self, const std::function<Tensors(const Tensors&)>& body, const Tensors& like,
                            const std::optional<Placement>& placement, bool repeatable) {
    tensor::TracedFunction traced = tensor::trace(body, tensor::types_of(like));
    run_released([&] {
      new (self) StepProgram(std::move(traced), placement.value_or(Placement()), {.repeatable = repeatable});
    });
  };
  const auto run = [](StepProgram& program, const Tensors& arguments, std::int64_t repeats) {
    Tensors outputs;
    run_released([&] { outputs = program.run({arguments}, repeats).front(); });
    return outputs;
  };
  nb::class_<StepProgram>(module, "Program")
      .def("__init__", construct, nb::arg("body"), nb::arg("like"), nb::arg("placement") = nb::none(),
           nb::arg("repeatable") = false)
      .def("run", run, nb::arg("arguments"), nb::arg("repeats") = 1)
      .def("wait", [](StepProgram& program) { run_released([&] { program.wait(); }); });
}

}  // namespace kerata::python
