#include "kerata/ops/axis_list.h"

#include <algorithm>

#include "core/axes.h"
#include "core/format.h"

namespace kerata {

Axes AxisList::resolve(const Shape& shape) const {
  Axes axes = resolve_in_order(shape);
  std::ranges::sort(axes);
  return axes;
}

Axes AxisList::resolve_in_order(const Shape& shape) const {
  constexpr int kMostAxes = 64;  // As in NumPy. Work on lists of axes is quadratic.
  if (shape.rank() > kMostAxes) reject("a tensor may have {} axes, found {}", kMostAxes, shape.rank());
  if (all_) return other_axes(shape, {});
  Axes axes;
  axes.reserve(axes_.size());
  for (const int given : axes_) {
    const int axis = shape.resolve(given);
    if (std::ranges::count(axes, axis) > 0) reject("axis {} of {} is named twice", axis, shape);
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace kerata
