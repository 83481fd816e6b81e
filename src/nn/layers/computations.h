#pragma once

#include <cstdint>
#include <functional>

#include "kerata/layer.h"

// What several layers compute alike.
namespace kerata {

// The mask of `x`, with axes of size 1 added up to the rank of `x`. Undefined if it has none.
Tensor aligned_mask(const Tensor& x);
// For weights whose first values derive from those of the user's initializer. It is never saved.
Initializer derived_initializer(std::function<Array(const Shape& shape, std::uint32_t seed)> values);
// Draws a weight as a matrix of `rows`, or the initializer would take its axes for the window of a convolution.
Initializer drawn_as_matrix(const Initializer& given, std::int64_t rows);

// The layers of a list that Keras saves under `attribute`, each by its class and its place among those of that class.
std::vector<std::pair<std::string, Layer>> listed_layers(const std::string& attribute,
                                                         const std::vector<Layer>& layers);

// For an LSTM's bias: ones for the forget gate, and `given` for the others.
Initializer with_unit_forget_bias(const Initializer& given);

// Zero where the uniform `noise` is below `rate`; elsewhere `x`, scaled so that its mean stays the same.
Tensor drop(const Tensor& x, const Tensor& noise, double rate);

}  // namespace kerata
