#include "tensor/ops/layout.h"

#include "core/format.h"
#include "kerata/ops.h"

namespace kerata::tensor {

Along along(const Tensor& x, std::optional<int> axis) {
  return axis ? Along{x, x.shape().resolve(*axis)} : Along{ravel(x), 0};
}

Axes joined(Axes first, const Axes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shape sizes_of(const Shape& shape, const Axes& axes) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(axes.size());
  for (const int axis : axes) sizes.push_back(shape[axis]);
  return Shape(std::move(sizes));
}

Shape with_ones(Shape shape, const Axes& axes) {
  for (const int axis : axes) shape[axis] = 1;
  return shape;
}

Shape spliced(const Shape& shape, int first, int last, const Shape& middle) {
  return shape.slice(0, first) + middle + shape.slice(last);
}

Array values_for(std::string_view operation, const Tensor& x) {
  return with_context(fmt::format("the size of the result of {} depends on values", operation),
                      [&] { return x.to_array(); });
}

}  // namespace kerata::tensor
