#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "kerata/tensor.h"

namespace kerata::python {

namespace nb = nanobind;

// An instance of the package's `Tensor`.
nb::object wrap(Tensor x);
// The tensor in such an instance, or a number as a weak one. Undefined for anything else.
Tensor unwrap(nb::handle object) noexcept;

}  // namespace kerata::python

template <>
struct nanobind::detail::type_caster<kerata::Tensor> {
  NB_TYPE_CASTER(kerata::Tensor, const_name("Tensor"))

  bool from_python(handle source, std::uint32_t /*flags*/, cleanup_list* /*cleanup*/) noexcept {
    value = kerata::python::unwrap(source);
    return value.defined();
  }

  static handle from_cpp(const kerata::Tensor& x, rv_policy /*policy*/, cleanup_list* /*cleanup*/) noexcept {
    return kerata::python::wrap(x).release();
  }
};
