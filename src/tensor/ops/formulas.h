#pragma once

#include <initializer_list>
#include <string>

#include "kerata/tensor.h"

// For functions of floats that the graph has no op for.
namespace kerata::tensor {

// The highest power's coefficient comes first.
Tensor polynomial(const Tensor& x, std::initializer_list<double> coefficients);

// `in_float32(x, formula)` with the derivative `slope(x, y)`, where that of the formula would be inexact or NaN.
Tensor with_slope(std::string name, const Tensor& x, Tensor (*formula)(const Tensor& x),
                  Tensor (*slope)(const Tensor& x, const Tensor& y));

}  // namespace kerata::tensor
