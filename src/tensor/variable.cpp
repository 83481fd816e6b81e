#include "kerata/variable.h"

#include <utility>

#include "core/format.h"
#include "kerata/function.h"
#include "kerata/ops.h"
#include "tensor/eager.h"
#include "tensor/trace.h"

namespace kerata {

const Tensor& Variable::State::stored() {
  if (initialize) {
    const PausedTrace untraced;
    const Array first = initialize();
    if (first.shape() != type.shape)
      reject("{} has shape {}, but its initializer gave {}", name, type.shape, first.shape());
    value = first.astype(type.dtype);
    initialize = nullptr;
  }
  if (!value.defined()) throw Error(fmt::format("the value of {} was lost when a run on its device failed", name));
  return value;
}

Variable::Variable(const Array& value, std::string name)
    : Variable(value.shape(), value.dtype(), [value] { return value; }, std::move(name)) {}

Variable::Variable(const Shape& shape, DType dtype, std::function<Array()> initialize, std::string name)
    : state_(std::make_shared<State>(State{std::move(name), {dtype, shape}, std::move(initialize)})) {
  with_context(state_->name, [&] { return shape.elements(); });
}

Variable::State& Variable::state() const {
  if (!state_) reject("the variable is undefined: it was never given a value");
  return *state_;
}

const std::string& Variable::name() const { return state().name; }

const Shape& Variable::shape() const { return state().type.shape; }

DType Variable::dtype() const { return state().type.dtype; }

Tensor Variable::value() const {
  tensor::Trace* trace = tensor::Trace::current();
  return trace != nullptr ? tensor::from_node(trace->current_value(*this)) : state().stored();
}

void Variable::assign(const Tensor& value) const {
  if (value.shape() != shape()) reject("{} has shape {}, but was given {}", name(), shape(), value.shape());
  if (tensor::Trace* trace = tensor::Trace::current()) return trace->assign(*this, trace->node(cast(value, dtype())));
  const Tensor::Data& data = value.data();
  if (data.number) {
    state().value = Array::scalar(*data.number, dtype());
  } else if (data.placement) {
    const Tensor converted = cast(value, dtype());
    tensor::computed_buffers(converted);  // Now, so that a failure leaves the variable as it was.
    state().value = converted;
  } else {
    state().value = value.to_array().astype(dtype());
  }
  state().initialize = nullptr;
}

}  // namespace kerata
