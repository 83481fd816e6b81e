#include "bindings.h"
#include "core/format.h"
#include "running.h"
#include "tensor/eager.h"
#include "tensor/gradients.h"
#include "tensor/python_values.h"
#include "tensor/trace.h"

namespace kerata::python {
namespace {

tensor::Trace& open_trace() {
  if (tensor::Trace::current() == nullptr) reject("this works only inside a function that is being traced");
  return *tensor::Trace::current();
}

// Traces `body` only for what it returns. Nothing is computed or assigned.
nb::object sketch(const nb::callable& body) {
  const tensor::Trace trace;
  return body();
}

Tensor placeholder(std::vector<std::int64_t> sizes, const std::string& dtype) {
  return open_trace().add_argument({tensor::decoded<DType>({}, dtype), Shape(std::move(sizes))});
}

Tensors trace_and_run(const std::function<Tensors()>& body) {
  Tensors results;
  run_released([&] {
    results = tensor::evaluate([&] {
      open_trace().runs_at_once = true;
      return body();
    });
  });
  return results;
}

template <class Watched>
Tensor watch(const Watched& x) {
  open_trace();
  return tensor::watch(x);
}

Tensors gradients(const Tensor& y, const Tensors& watched) {
  open_trace();
  return tensor::gradients_of(y, watched);
}

}  // namespace

void bind_tracing(nb::module_& module) {
  module.def("is_tracing", [] { return tensor::Trace::current() != nullptr; });
  bind_scope<PausedTrace>(module, "PausedTrace");
  module.def("sketch", sketch);
  module.def("placeholder", placeholder);
  module.def("trace_and_run", trace_and_run);
  module.def("watch", watch<Tensor>);
  module.def("watch", watch<Variable>);
  module.def("gradients", gradients);
  module.def("expect_dependence", tensor::expect_dependence);
}

}  // namespace kerata::python
