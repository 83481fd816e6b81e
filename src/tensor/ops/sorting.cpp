#include <bit>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/layout.h"

namespace kerata {

constexpr auto keras_names(SearchSide /*side*/) { return std::array{"left", "right"}; }

namespace {

Tensor sorted_part(const Tensor& x, std::optional<int> axis, graph::Value graph::Sorted::* part) {
  const auto [values, place] = tensor::along(x, x.rank() == 0 ? std::nullopt : axis);
  const Tensor rows = moveaxis(tensor::widen(values), place, -1);
  return moveaxis(tensor::build([&] { return graph::sort(tensor::node(rows)).*part; }), -1, place);
}

// Whether `a` is at most `b` in the order of sort().
Tensor sorts_no_later(const Tensor& a, const Tensor& b) {
  const Tensor is_at_most = a <= b;
  return is_float(b.dtype()) ? is_at_most | isnan(b) : is_at_most;
}

}  // namespace

Tensor sort(const Tensor& x, std::optional<int> axis) {
  KERATA_OPERATION("numpy.Sort", sort, x, axis);
  return cast(sorted_part(x, axis, &graph::Sorted::values), x.dtype());
}

Tensor argsort(const Tensor& x, std::optional<int> axis) {
  KERATA_OPERATION("numpy.Argsort", argsort, x, axis);
  return sorted_part(x, axis, &graph::Sorted::indices);
}

Tensor argpartition(const Tensor& x, std::int64_t kth, std::optional<int> axis) {
  KERATA_OPERATION("numpy.Argpartition", argpartition, x, kth, axis);
  const auto [values, place] = tensor::along(x, axis);
  const std::int64_t size = values.shape()[place];
  if (kth < -size || kth >= size) reject("kth {} is out of range for an axis of size {}", kth, size);
  const Tensors parts = split(argsort(values, place), {(kth + size) % size + 1}, place);
  return concatenate({parts[0], sort(parts[1], place)}, place);
}

// Reversed before it is sorted and after, so that equal elements keep their order.
TopK top_k(const Tensor& x, std::int64_t k, bool sorted, bool is_stable) {
  KERATA_OPERATION("math.TopK", top_k, x, k, sorted, is_stable);
  const std::int64_t size = x.shape()[-1];
  if (k < 0 || k > size) reject("k must be from 0 to {} for shape {}, found {}", size, x.shape(), k);
  const Tensor indices = size - 1 - flip(slice(argsort(flip(x, -1)), -1, size - k, size), -1);
  return {tensor::take_along_clamped(x, indices, -1), indices};
}

Tensor in_top_k(const Tensor& targets, const Tensor& predictions, std::int64_t k) {
  KERATA_OPERATION("math.InTopK", in_top_k, targets, predictions, k);
  const Tensor own = take_along_axis(predictions, expand_dims(targets, -1), -1);
  return sum(predictions > where(isnan(own), tensor::lowest(own.dtype()), own), -1) < k;
}

// A binary search, which finds one bit of each place in each step.
Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& values, SearchSide side) {
  KERATA_OPERATION("numpy.SearchSorted", searchsorted, sorted_sequence, values, side);
  if (sorted_sequence.rank() != 1) reject("expected a sorted vector, found shape {}", sorted_sequence.shape());
  const std::int64_t size = sorted_sequence.shape()[0];
  Tensor passed = zeros(values.shape(), DType::Int32);
  for (auto step = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(size)); step > 0; step /= 2) {
    const Tensor tried = passed + step, element = tensor::take_clamped(sorted_sequence, tried - 1);
    const Tensor is_before =
        side == SearchSide::Right ? sorts_no_later(element, values) : logical_not(sorts_no_later(values, element));
    passed = where(is_before & (tried <= size), tried, passed);
  }
  return passed;
}

Tensor digitize(const Tensor& x, const Tensor& bins) {
  KERATA_OPERATION("numpy.Digitize", digitize, x, bins);
  if (bins.rank() != 1) reject("expected a vector of bins, found shape {}", bins.shape());
  const std::int64_t count = bins.shape()[0];
  if (count == 0) return zeros(x.shape(), DType::Int32);
  const Tensor first = get_item(bins, {0}), ascends = get_item(bins, {-1}) >= first;
  const Tensor place = searchsorted(where(ascends, bins, flip(bins)), x, SearchSide::Right);
  return where(ascends, place, count - place);
}

Tensor isin(const Tensor& x1, const Tensor& x2, bool assume_unique, bool invert) {
  KERATA_OPERATION("numpy.IsIn", isin, x1, x2, assume_unique, invert);
  if (x2.shape().elements() == 0) return full(x1.shape(), invert ? 1 : 0, DType::Bool);
  const Tensor members = sort(cast(x2, tensor::promote(x1.dtype(), x2.dtype())), std::nullopt);
  const Tensor nearest = tensor::take_clamped(members, searchsorted(members, x1));
  return invert ? nearest != x1 : nearest == x1;
}

}  // namespace kerata
