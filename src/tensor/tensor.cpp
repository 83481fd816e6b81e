#include "kerata/tensor.h"

#include <algorithm>

#include "core/format.h"
#include "tensor/eager.h"
#include "tensor/parts.h"
#include "tensor/trace.h"

namespace kerata {

struct Tensor::Notes {
  Tensor mask;
  Tensor logits;
  Link link;
};

Tensor::Tensor(const Array& array) {
  if (array.defined()) data_ = std::make_shared<Data>(Data{.type = {array.dtype(), array.shape()}, .host = array});
}

Tensor Tensor::number(double value, DType dtype) {
  if (dtype == DType::Int32 && value > std::numeric_limits<std::int32_t>::max()) dtype = DType::UInt32;
  return Tensor(std::make_shared<Data>(Data{.type = {dtype, {}}, .number = value}));
}

const Tensor::Data& Tensor::data() const {
  if (!data_) reject("the tensor is undefined: it was never given a value");
  if (data_->symbolic) {
    reject(
        "a Symbol has no values, and only layers and the functions of ops.h take one; do this inside a layer, or make "
        "a Model and call that");
  }
  return *data_;
}

const tensor::Symbolic* Tensor::symbolic() const { return data_ ? data_->symbolic.get() : nullptr; }

const Shape& Tensor::shape() const { return (data_ ? *data_ : data()).type.shape; }

DType Tensor::dtype() const { return (data_ ? *data_ : data()).type.dtype; }

std::string Tensor::device() const {
  if (data().node) reject("a traced tensor is on no device");
  return data().placement.value_or(Placement()).name();
}

Array Tensor::to_array() const {
  const Data& stored = data();
  if (stored.node) {
    if (const std::optional<Array> constant = tensor::constant_value(*this)) return *constant;
    reject(
        "a traced tensor has no values if it depends on an argument or a variable: return it from the function, and "
        "read the result");
  }
  if (stored.number) return Array::scalar(*stored.number, dtype());
  if (stored.host.defined()) return stored.host;
  if (stored.is_sharded) return tensor::joined_parts(*this);
  return stored.placement->backend().read(tensor::computed_buffers(*this).front());
}

Tensor Tensor::mask() const { return notes_ ? notes_->mask : Tensor(); }

Tensor Tensor::logits() const { return notes_ ? notes_->logits : Tensor(); }

Link Tensor::link() const { return notes_ ? notes_->link : Link::Unknown; }

Tensor Tensor::with_mask(const Tensor& mask) const {
  if (symbolic() != nullptr && mask.defined()) reject("a Symbol holds no mask; pass that to a layer, as \"mask\"");
  Tensor noted(data_);
  noted.notes_ = std::make_shared<Notes>(Notes{mask, logits(), link()});
  return noted;
}

Tensor Tensor::with_logits(const Tensor& logits, Link link) const {
  Tensor noted(data_);
  noted.notes_ = std::make_shared<Notes>(Notes{mask(), logits, logits.defined() ? link : Link::Unknown});
  return noted;
}

namespace tensor {
namespace {

backends::Buffer find_buffer(const Tensor& x, const backends::Backend& backend, int device) {
  const std::optional<Placement>& placement = x.data().placement;
  if (!placement || x.data().is_sharded || &placement->backend() != &backend) return nullptr;
  const auto found = std::ranges::find(placement->devices(), device);
  return found == placement->devices().end() ? nullptr : computed_buffers(x)[found - placement->devices().begin()];
}

}  // namespace

Tensor from_node(graph::Value node) {
  return Tensor(std::make_shared<Tensor::Data>(Tensor::Data{.type = node->type, .node = std::move(node)}));
}

Tensor from_buffers(graph::Type type, Placement placement, backends::Buffers buffers) {
  return Tensor(std::make_shared<Tensor::Data>(
      Tensor::Data{.type = std::move(type), .placement = std::move(placement), .buffers = std::move(buffers)}));
}

bool is_on(const Tensor& x, const Placement& placement) {
  return std::ranges::all_of(placement.devices(),
                             [&](int device) { return find_buffer(x, placement.backend(), device) != nullptr; });
}

backends::Buffer buffer_on(const Tensor& x, backends::Backend& backend, int device) {
  if (backends::Buffer own = find_buffer(x, backend, device)) return own;
  return x.data().host.defined() ? backend.upload(x.data().host, device) : backend.upload(x.to_array(), device);
}

backends::Buffers buffers_on(const Tensor& x, const Placement& placement) {
  backends::Buffers buffers;
  Array values;
  for (const int device : placement.devices()) {
    backends::Buffer buffer = find_buffer(x, placement.backend(), device);
    if (!buffer) {
      if (!values.defined()) values = x.to_array();
      buffer = placement.backend().upload(values, device);
    }
    buffers.push_back(std::move(buffer));
  }
  return buffers;
}

Tensor place(const Tensor& x, const Placement& placement) {
  return is_on(x, placement) ? x : from_buffers(x.data().type, placement, buffers_on(x, placement));
}

}  // namespace tensor
}  // namespace kerata
