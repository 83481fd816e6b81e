#include "tensor/eager_value.h"

#include "tensor/eager.h"
#include "tensor/program.h"

namespace kerata::tensor {

Tensor eager_value(const Variable& variable) {
  Tensor value = variable.value();
  if (Trace::current() != nullptr) return value;
  const Placement host, wanted = placement_for({});
  Tensor& stored = variable.state().value;
  if (wanted != host) return stored = place(value, wanted);

  const Tensor::Data& data = value.data();
  if (data.placement.value_or(host) == host) return value;
  if (!data.host.defined()) {
    stored = Tensor(std::make_shared<Tensor::Data>(Tensor::Data{
        .type = data.type, .host = value.to_array(), .placement = data.placement, .buffers = computed_buffers(value)}));
  }
  return stored.data().host;
}

}  // namespace kerata::tensor
