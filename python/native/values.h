#pragma once

#include "casters.h"
#include "tensor/python_values.h"

// Between Python's objects and the form in which the table of ops takes and gives them.
namespace kerata::python {

// `simplify` is called on an object of any type but Python's own and `Tensor`, and gives one of those.
Config to_config(tensor::Values& values, nb::handle object, nb::handle simplify);
nb::object from_config(const tensor::Values& values, const Config& config);

}  // namespace kerata::python
