#include <algorithm>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/int_or_list.h"
#include "tensor/ops/layout.h"

namespace kerata {

constexpr auto keras_names(GridIndexing /*indexing*/) { return std::array{"xy", "ij"}; }

namespace {

void check_repeats(std::int64_t count) {
  if (count < 0 || count > tensor::kMostIndexed) reject("repeats must be from 0 to 2^31 - 1, found {}", count);
}

// `count` copies along a new axis at `place`, which is before or after `axis` and is then merged with it.
Tensor copies_along(const Tensor& x, int axis, int place, std::int64_t count) {
  check_repeats(count);
  const Tensor single = expand_dims(x, place);
  const Tensor copies = broadcast_to(single, single.shape().with(place, count));
  return reshape(copies, x.shape().with(axis, copies.shape().slice(axis, axis + 2).elements()));
}

// Each axis to roll, with the place of its shift. One axis or one shift goes with all of the other.
std::vector<std::pair<int, std::size_t>> axes_with_shifts(const AxisList& axis, std::size_t shifts) {
  const std::size_t axes = axis.given().size();
  if (shifts != axes && shifts != 1 && axes != 1) reject("cannot roll {} axes by {} shifts", axes, shifts);
  std::vector<std::pair<int, std::size_t>> pairs(shifts == 1 ? axes : shifts);
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i] = {axis.given()[i % axes], i % shifts};
  return pairs;
}

Tensor rolled(const Tensor& x, int axis, std::int64_t shift) {
  const std::int64_t size = x.shape()[axis];
  if (size == 0 || shift % size == 0) return x;
  return concatenate({slice(x, axis, -(shift % size), size), slice(x, axis, 0, -(shift % size))}, axis);
}

}  // namespace

Tensor roll(const Tensor& x, const IntOrList& shift, const AxisList& axis) {
  KERATA_OPERATION("numpy.Roll", roll, x, shift, axis);
  if (axis.is_all()) return reshape(roll(ravel(x), shift, 0), x.shape());
  Tensor y = x;
  for (const auto& [along, place] : axes_with_shifts(axis, shift.values().size())) {
    y = rolled(y, along, shift.values()[place]);
  }
  return y;
}

// The table's next choice, for shifts whose values a trace does not know.
namespace tensor::traced {

Tensor roll(const Tensor& x, const Tensor& shift, const AxisList& axis) {
  KERATA_OPERATION("numpy.Roll", roll, x, shift, axis);
  if (axis.is_all()) return reshape(roll(ravel(x), shift, 0), x.shape());
  if (is_float(shift.dtype()) || shift.rank() > 1) {
    reject("a shift must be one integer or a vector of them, found {} of shape {}", shift.dtype(), shift.shape());
  }
  const Tensors shifts = unstack(ravel(cast(shift, DType::Int32)));
  Tensor y = x;
  for (const auto& [along, place] : axes_with_shifts(axis, shifts.size())) {
    const std::int64_t size = x.shape()[along];
    if (size > 0) y = take_clamped(y, (arange(size) - shifts[place] % size) % size, along);
  }
  return y;
}

}  // namespace tensor::traced

Tensor tile(const Tensor& x, const IntOrList& repeats) {
  KERATA_OPERATION("numpy.Tile", tile, x, repeats);
  const int count = static_cast<int>(repeats.values().size());
  Tensor y = reshape(x, Shape(std::vector<std::int64_t>(std::max(count - x.rank(), 0), 1)) + x.shape());
  for (int i = count - 1; i >= 0; --i) {
    const int axis = y.rank() - count + i;
    if (repeats.values()[i] != 1) y = copies_along(y, axis, axis, repeats.values()[i]);
  }
  return y;
}

Tensor repeat(const Tensor& x, const IntOrList& repeats, std::optional<int> axis) {
  KERATA_OPERATION("numpy.Repeat", repeat, x, repeats, axis);
  const auto [source, place] = tensor::along(x, axis);
  const std::vector<std::int64_t>& counts = repeats.values();
  if (counts.size() == 1) return copies_along(source, place, place + 1, counts[0]);
  if (std::ssize(counts) != source.shape()[place]) {
    reject("expected 1 or {} repeats, found {}", source.shape()[place], counts.size());
  }
  std::vector<std::int32_t> ends;
  ends.reserve(counts.size());
  std::int64_t total = 0;
  for (const std::int64_t count : counts) {
    check_repeats(count);
    check_repeats(total += count);
    ends.push_back(static_cast<std::int32_t>(total));
  }
  const Tensor origins = searchsorted(Array({std::ssize(ends)}, ends), arange(total), SearchSide::Right);
  return tensor::take_clamped(source, origins, place);
}

Tensors meshgrid(const Tensors& x, GridIndexing indexing) {
  KERATA_OPERATION("numpy.Meshgrid", meshgrid, x, indexing);
  const int count = static_cast<int>(x.size());
  const auto axis_of = [&](int i) { return indexing == GridIndexing::XY && count > 1 && i < 2 ? 1 - i : i; };
  const Shape point(std::vector<std::int64_t>(count, 1));
  Shape grid = point;
  for (int i = 0; i < count; ++i) {
    if (x[i].rank() != 1) reject("meshgrid takes vectors, found shape {}", x[i].shape());
    grid[axis_of(i)] = x[i].shape()[0];
  }
  Tensors grids(count);
  for (int i = 0; i < count; ++i) grids[i] = broadcast_to(reshape(x[i], point.with(axis_of(i), x[i].shape()[0])), grid);
  return grids;
}

}  // namespace kerata
