#pragma once

#include <functional>
#include <string>

#include "kerata/tensor.h"

namespace kerata {

/// Makes a function of scalars take tensors, which are broadcast. With a signature such as "(m,n),(n)->(m)" it is a
/// function of so many last axes, and the axes before those are broadcast. It is traced once and runs in a loop.
std::function<Tensors(const Tensors&)> vectorize(std::function<Tensors(const Tensors&)> f,
                                                 const std::string& signature = "");

}  // namespace kerata
