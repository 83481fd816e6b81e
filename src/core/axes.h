#pragma once

#include <algorithm>

#include "kerata/shape.h"

namespace kerata {

// The axes of `shape` that are not among `axes`.
inline Axes other_axes(const Shape& shape, const Axes& axes) {
  Axes others;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

}  // namespace kerata
