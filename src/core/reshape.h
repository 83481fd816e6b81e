#pragma once

#include "kerata/shape.h"

namespace kerata {

// `wanted`, with its one -1 worked out. Throws unless it holds as many elements as `from`.
Shape resolve_reshape(const Shape& from, Shape wanted);

}  // namespace kerata
