#include "casters.h"
#include "running.h"
#include "tensor/frozen/exported_model.h"

namespace kerata::python {

namespace {

// Those are how a model refuses a size.
Tensors traced(const tensor::TensorFunction& body, const Tensors& inputs) {
  try {
    return body(inputs);
  } catch (const nb::python_error& error) {
    for (PyObject* kind : {PyExc_ValueError, PyExc_IndexError, PyExc_AssertionError}) {
      if (error.matches(kind)) throw InputError(nb::str(error.value()).c_str());
    }
    throw;
  }
}

}  // namespace

void bind_exporting(nb::module_& module) {
  nb::class_<tensor::OpenFunction>(module, "Frozen")
      .def("__init__",
           [](tensor::OpenFunction* place, const tensor::TensorFunction& body, const Tensors& like,
              const std::vector<std::vector<std::int64_t>>& shapes) {
             graph::Types inputs;
             for (std::size_t i = 0; i < like.size(); ++i) inputs.push_back({like[i].dtype(), Shape(shapes.at(i))});
             const auto lock = lock_variables();
             std::construct_at(place, tensor::freeze_with_open_sizes(std::bind_front(traced, body), inputs));
           })
      .def(
          "save",
          [](const tensor::OpenFunction& function, const std::string& path, std::string name,
             std::vector<std::string> inputs, std::vector<std::string> outputs, std::optional<int> opset) {
            const tensor::ExportedModel model{std::move(name), std::move(inputs), std::move(outputs), function};
            const nb::gil_scoped_release released;
            opset ? save_onnx(model, path, *opset) : save_frozen(model, path);
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg(), nb::arg("opset").none());
}

}  // namespace kerata::python
