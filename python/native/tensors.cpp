#include <nanobind/ndarray.h>

#include <cstring>

#include "casters.h"
#include "core/format.h"
#include "graph/ops.h"
#include "tensor/trace.h"

namespace kerata::python {
namespace {

struct TensorHandle {
  Tensor tensor;
};

using HostArray = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

// Both live as long as the process.
nb::handle tensor_class, numpy_dtypes;

// Keras makes a tensor of each number in a formula. As constants these fold, merge, and match the backends' patterns.
// A trace that runs at once keeps them as arguments, so that a batch of labels does not make a new program.
Tensor as_constant_if_small(const Tensor& x) {
  constexpr std::int64_t kMostElements = 64;
  const tensor::Trace* trace = tensor::Trace::current();
  if (trace == nullptr || trace->runs_at_once) return x;
  const Array& host = x.data().host;
  return host.defined() && host.size() <= kMostElements ? tensor::from_node(graph::constant(host)) : x;
}

nb::dlpack::dtype dlpack_dtype(DType dtype) {
  using enum nb::dlpack::dtype_code;
  constexpr std::array kCodesOfKinds{Bool, UInt, Int, Float};
  const auto code = dtype == DType::BFloat16 ? Bfloat : kCodesOfKinds[static_cast<std::size_t>(kind_of(dtype))];
  return {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * size_of(dtype)), 1};
}

DType dtype_in(const HostArray& array) {
  const auto* found = std::ranges::find(kAllDTypes, array.dtype(), dlpack_dtype);
  if (found == kAllDTypes.end()) reject("a tensor cannot share memory with this type of {} bits", array.dtype().bits);
  return *found;
}

// NumPy exports no bfloat16, so that comes as its bits.
Tensor from_host(const HostArray& array, bool copy, bool is_bfloat16) {
  const Shape shape(std::vector<std::int64_t>(array.shape_ptr(), array.shape_ptr() + array.ndim()));
  const DType dtype = is_bfloat16 && array.itemsize() == 2 ? DType::BFloat16 : dtype_in(array);
  if (array.size() == 0) return Array::zeros(shape, dtype);
  if (!copy && reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() == 0) {
    return Array::borrow(shape, dtype,
                         {std::make_shared<HostArray>(array), static_cast<const std::byte*>(array.data())});
  }
  Array own = Array::uninitialized(shape, dtype);
  std::memcpy(own.mutable_bytes().data(), array.data(), array.nbytes());
  return own;
}

// On the CPU it shares the tensor's memory, which a later step then leaves as it is.
template <class Framework>
nb::ndarray<Framework, nb::ro> to_host(const TensorHandle& x) {
  auto values = [&] {
    const nb::gil_scoped_release released;
    return std::make_unique<Array>(x.tensor.to_array());
  }();
  const bool as_bits = std::is_same_v<Framework, nb::numpy> && values->dtype() == DType::BFloat16;
  const nb::dlpack::dtype dtype = dlpack_dtype(as_bits ? DType::UInt16 : values->dtype());
  const std::vector<std::size_t> sizes(values->shape().begin(), values->shape().end());
  const std::byte* data = values->bytes().data();
  const nb::capsule owner(values.release(), [](void* kept) noexcept { delete static_cast<Array*>(kept); });
  return {data, sizes.size(), sizes.data(), owner, nullptr, dtype, nb::device::cpu::value};
}

nb::tuple shape_of(const TensorHandle& x) {
  nb::list sizes;
  for (const std::int64_t size : x.tensor.shape()) sizes.append(size);
  return nb::tuple(sizes);
}

}  // namespace

nb::object wrap(Tensor x) {
  nb::object object = nb::inst_alloc(tensor_class);
  std::construct_at(nb::inst_ptr<TensorHandle>(object), std::move(x));
  nb::inst_mark_ready(object);
  return object;
}

Tensor unwrap(nb::handle object) noexcept {
  if (object.type().is(tensor_class)) {
    return nb::inst_ready(object) ? as_constant_if_small(nb::inst_ptr<TensorHandle>(object)->tensor) : Tensor();
  }
  if (PyBool_Check(object.ptr())) return object.ptr() == Py_True;
  if (PyFloat_Check(object.ptr())) return PyFloat_AsDouble(object.ptr());
  std::int64_t integer = 0;
  return PyLong_Check(object.ptr()) && nb::try_cast(object, integer) ? Tensor(integer) : Tensor();
}

void bind_tensors(nb::module_& module) {
  nb::class_<TensorHandle>(module, "TensorHandle")
      .def_prop_ro("shape", shape_of)
      .def_prop_ro("ndim", [](const TensorHandle& x) { return x.tensor.rank(); })
      .def_prop_ro("size", [](const TensorHandle& x) { return x.tensor.shape().elements(); })
      .def_prop_ro("dtype",
                   [](const TensorHandle& x) { return nb::object(numpy_dtypes[static_cast<int>(x.tensor.dtype())]); })
      .def_prop_ro("device", [](const TensorHandle& x) { return x.tensor.device(); })
      .def_prop_ro("is_traced", [](const TensorHandle& x) { return x.tensor.data().node != nullptr; })
      .def("_to_numpy", to_host<nb::numpy>)
      .def("_to_dlpack", to_host<nb::array_api>);

  nb::list names;
  for (const DType dtype : kAllDTypes) names.append(std::string(to_string(dtype)));
  module.attr("dtype_names") = nb::tuple(names);
  module.def("set_tensor_class", [](nb::type_object subclass, nb::tuple dtypes) {
    tensor_class = subclass.release();
    numpy_dtypes = dtypes.release();
  });
  module.def("from_host", from_host);
}

}  // namespace kerata::python
