#include "kerata/shape.h"

#include <algorithm>

#include "core/format.h"

namespace kerata {

int Shape::resolve(int axis) const {
  if (axis < -rank() || axis >= rank()) reject("shape {} has no axis {}", *this, axis);
  return axis < 0 ? axis + rank() : axis;
}

std::int64_t Shape::elements() const {
  // Far above any memory, and low enough that sums of byte counts cannot overflow.
  constexpr std::int64_t kLimit = std::int64_t{1} << 48;
  std::int64_t count = 1;
  for (const std::int64_t size : sizes_) {
    if (size < 0) reject("shape {} has an unknown or negative size", *this);
    if (__builtin_mul_overflow(count, size, &count) || count > kLimit) {
      reject("shape {} is too large for memory: it has more than 2^48 elements", *this);
    }
  }
  return count;
}

bool Shape::is_known() const {
  return std::ranges::all_of(sizes_, [](std::int64_t size) { return size >= 0; });
}

Shape Shape::slice(int first, int last) const {
  const int from = first < 0 ? first + rank() : first;
  const int to = last < 0 ? last + rank() : last;
  if (from < 0 || from > to || to > rank()) reject("shape {} has too few axes", *this);
  return Shape(std::vector<std::int64_t>(begin() + from, begin() + to));
}

Shape Shape::with(int axis, std::int64_t size) const {
  Shape changed = *this;
  changed[axis] = size;
  return changed;
}

Shape operator+(const Shape& outer, const Shape& inner) {
  Shape joined = outer;
  for (const std::int64_t size : inner) joined.sizes_.push_back(size);
  return joined;
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> sizes;
  for (const std::int64_t size : shape) sizes.push_back(size == kAnySize ? "None" : std::to_string(size));
  return fmt::format("({}{})", join(sizes), shape.rank() == 1 ? "," : "");
}

}  // namespace kerata
