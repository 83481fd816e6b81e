#include "core/reshape.h"

#include <algorithm>

#include "core/format.h"

namespace kerata {

Shape resolve_reshape(const Shape& from, Shape wanted) {
  const Shape asked = wanted;
  if (std::ranges::count(wanted, kAnySize) == 1) {
    const int axis = static_cast<int>(std::ranges::find(wanted, kAnySize) - wanted.begin());
    wanted[axis] = from.elements() / std::max<std::int64_t>(wanted.with(axis, 1).elements(), 1);
  }
  if (!wanted.is_known() || wanted.elements() != from.elements()) reject("cannot reshape {} to {}", from, asked);
  return wanted;
}

}  // namespace kerata
