#include "tensor/eager_value.h"

#include "tensor/eager.h"
#include "tensor/program.h"

namespace kerata::tensor {
namespace {

// It stays on its devices too, so that the next step uploads nothing.
Tensor host_value(const Tensor& x) {
  return Tensor(std::make_shared<Tensor::Data>(Tensor::Data{.type = x.data().type,
                                                            .host = x.to_array(),
                                                            .placement = x.data().placement,
                                                            .buffers = computed_buffers(x),
                                                            .is_sharded = x.data().is_sharded}));
}

}  // namespace

Tensor value_at_hand(const Variable& variable) {
  Tensor value = variable.value();
  if (Trace::current() != nullptr) return value;
  const Placement wanted = placement_for({});
  if (is_on(value, wanted)) return value;
  if (wanted != Placement()) return {};
  return value.data().placement ? Tensor(value.data().host) : value;
}

void bring_to_hand(const Variable& variable) {
  const Placement wanted = placement_for({});
  variable.state().value = wanted == Placement() ? host_value(variable.value()) : place(variable.value(), wanted);
}

}  // namespace kerata::tensor
