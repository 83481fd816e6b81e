#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"

namespace kerata {

namespace {

// The starts of a part of `x` that has `size` elements along one axis, and moves along that.
graph::Values starts_along(const Tensor& x, int axis, const Tensor& start, std::int64_t size) {
  const std::int64_t length = x.shape()[axis];
  const tensor::IndexRule fits{.count = length - size + 1, .noun = "start", .from_end_of = length};
  graph::Values starts(x.rank(), graph::splat(0, {DType::Int32, {}}));
  starts[x.shape().resolve(axis)] = tensor::node(tensor::checked_indices(start, fits));
  return starts;
}

}  // namespace

Tensor slice(const Tensor& x, int axis, std::int64_t start, std::int64_t stop, std::int64_t step) {
  const int place = x.shape().resolve(axis);
  const std::int64_t size = x.shape()[place];
  const auto within = [&](std::int64_t index) {
    return std::clamp<std::int64_t>(index < 0 ? index + size : index, 0, size);
  };
  graph::SliceSpec spec{graph::Sizes(x.rank(), 0), x.shape().sizes(), graph::Sizes(x.rank(), 1)};
  spec.start[place] = within(start);
  spec.limit[place] = std::max(within(start), within(stop));
  spec.stride[place] = step;
  return tensor::build([&] { return graph::slice(tensor::node(x), spec); });
}

Tensor dynamic_slice(const Tensor& x, int axis, const Tensor& start, std::int64_t size) {
  return tensor::build([&] {
    return graph::dynamic_slice(tensor::node(x), starts_along(x, axis, start, size), x.shape().with(axis, size));
  });
}

Tensor slice_update(const Tensor& x, int axis, const Tensor& start, const Tensor& update) {
  return tensor::build([&] {
    const graph::Values starts = starts_along(x, axis, start, update.shape()[axis]);
    return graph::dynamic_update_slice(tensor::node(x), tensor::node(update, x.dtype()), starts);
  });
}

Tensor take(const Tensor& table, const Tensor& indices) {
  const std::int64_t rows = table.shape()[0];
  return tensor::build([&] {
    const Tensor checked = tensor::checked_indices(indices, {.count = rows, .from_end_of = rows});
    return tensor::node(tensor::take_unchecked(table, checked));
  });
}

}  // namespace kerata
