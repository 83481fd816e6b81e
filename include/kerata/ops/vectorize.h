#pragma once

#include <string>

#include "kerata/function.h"

namespace kerata {

/// Makes a function of scalars take tensors, which are broadcast. With a signature such as "(m,n),(n)->(m)" it is a
/// function of so many last axes, and the axes before those are broadcast. It is traced once and runs in a loop.
FlatFunction::Body vectorize(FlatFunction::Body f, const std::string& signature = "");

}  // namespace kerata
