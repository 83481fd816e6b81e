#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/index_checks.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/layout.h"

namespace kerata {

constexpr auto keras_names(ScatterReduction /*reduction*/) { return std::array{"add", "max", "min", "mul"}; }

namespace {

Tensor scattered(const Tensor& x, const Tensor& indices, const Tensor& updates, graph::Combine combine) {
  if (indices.rank() == 0 || indices.shape()[-1] < 1 || indices.shape()[-1] > x.rank()) {
    reject("expected indices with 1 to {} numbers along their last axis, found shape {}", x.rank(), indices.shape());
  }
  const int depth = static_cast<int>(indices.shape()[-1]);
  const Shape places = x.shape().slice(0, depth), row = x.shape().slice(depth);
  const Tensor positions = tensor::checked_position(unstack(indices, depth, -1), places);
  const Tensor table = reshape(x, Shape{places.elements()} + row);
  const Tensor rows = broadcast_to(cast(updates, x.dtype()), positions.shape() + row);
  const Tensor list = ravel(positions);
  return reshape(tensor::scatter_clamped(table, list, reshape(rows, list.shape() + row), combine), x.shape());
}

// The rows that are left out go to one more segment, which is then cut off.
Tensor reduce_segments(const Tensor& data, const Tensor& ids, std::optional<std::int64_t> num_segments,
                       graph::Combine combine, const Tensor& neutral) {
  if (data.rank() == 0 || ids.shape() != data.shape().slice(0, 1) || !is_integer(ids.dtype())) {
    reject("expected an integer id for each row of {}, found {} of shape {}", data.shape(), ids.dtype(), ids.shape());
  }
  if (!num_segments) {
    const Array last = tensor::values_for("a segment reduction", max(cast(ids, DType::Int32), {}, false, -1));
    num_segments = static_cast<std::int64_t>(last.item()) + 1;
  }
  const std::int64_t count = *num_segments;
  if (count < 0 || count >= tensor::kMostIndexed) reject("num_segments must be from 0 to 2^31 - 2, found {}", count);
  const Tensor table = broadcast_to(cast(neutral, data.dtype()), data.shape().with(0, count + 1));
  if (count == 0) return slice(table, 0, 0, 0);
  const Tensor checked = tensor::checked_indices(maximum(ids, 0), {.count = count, .noun = "segment id"});
  return slice(tensor::scatter_clamped(table, where(ids < 0, count, checked), data, combine), 0, 0, count);
}

}  // namespace

Tensor scatter(const Tensor& indices, const Tensor& values, const Shape& shape) {
  KERATA_OPERATION("core.Scatter", scatter, indices, values, shape);
  return scattered(zeros(shape, values.dtype()), indices, values, graph::Combine::Add);
}

Tensor scatter_update(const Tensor& inputs, const Tensor& indices, const Tensor& updates,
                      std::optional<ScatterReduction> reduction) {
  KERATA_OPERATION("core.ScatterUpdate", scatter_update, inputs, indices, updates, reduction);
  // Keras's backends disagree on which update goes with which index there.
  if (indices.rank() > 2) reject("expected indices with at most 2 axes, found shape {}", indices.shape());
  using enum graph::Combine;
  constexpr std::array kCombines{Add, Max, Min, Multiply};
  return scattered(inputs, indices, updates, reduction ? kCombines.at(static_cast<std::size_t>(*reduction)) : Set);
}

Tensor segment_sum(const Tensor& data, const Tensor& segment_ids, std::optional<std::int64_t> num_segments,
                   bool sorted) {
  KERATA_OPERATION("math.SegmentSum", segment_sum, data, segment_ids, num_segments, sorted);
  return reduce_segments(data, segment_ids, num_segments, graph::Combine::Add, 0);
}

Tensor segment_prod(const Tensor& data, const Tensor& segment_ids, std::optional<std::int64_t> num_segments,
                    bool sorted) {
  KERATA_OPERATION("math.SegmentProd", segment_prod, data, segment_ids, num_segments, sorted);
  return reduce_segments(data, segment_ids, num_segments, graph::Combine::Multiply, 1);
}

Tensor segment_max(const Tensor& data, const Tensor& segment_ids, std::optional<std::int64_t> num_segments,
                   bool sorted) {
  KERATA_OPERATION("math.SegmentMax", segment_max, data, segment_ids, num_segments, sorted);
  return reduce_segments(data, segment_ids, num_segments, graph::Combine::Max, tensor::lowest(data.dtype()));
}

Tensor segment_min(const Tensor& data, const Tensor& segment_ids, std::optional<std::int64_t> num_segments,
                   bool sorted) {
  KERATA_OPERATION("math.SegmentMin", segment_min, data, segment_ids, num_segments, sorted);
  return reduce_segments(data, segment_ids, num_segments, graph::Combine::Min, tensor::highest(data.dtype()));
}

}  // namespace kerata
