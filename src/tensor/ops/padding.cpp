#include <algorithm>

#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/layout.h"

namespace kerata {

constexpr auto keras_names(PadMode /*mode*/) {
  return std::array{"constant", "edge",    "linear_ramp", "maximum", "mean",  "median",
                    "minimum",  "reflect", "symmetric",   "wrap",    "empty", "circular"};
}

Config encode(tensor::Values& values, const PadWidth& width) { return encode(values, width.pairs()); }

// Keras also takes a number, one bare pair, and a list of one number in the place of a pair.
void decode(const tensor::Values& values, const Config& config, PadWidth& width) {
  std::vector<std::vector<std::int64_t>> lists;
  decode(values, config, lists);
  if (lists.size() == 2 && config.as_list()[0].is_integer()) lists = {{lists[0][0], config.as_list()[1].as_integer()}};
  std::vector<PadWidth::Pair> pairs;
  pairs.reserve(lists.size());
  for (const std::vector<std::int64_t>& list : lists) {
    if (list.empty() || list.size() > 2) reject("expected widths before and after each axis, found {}", config.dump());
    pairs.emplace_back(list.front(), list.back());
  }
  width = std::move(pairs);
}

namespace {

// One axis of a tensor, and what is added to it.
struct PaddedAxis {
  Tensor x;
  int axis;
  std::int64_t before, after;

  std::int64_t size() const { return x.shape()[axis]; }

  // `x` between these two, which are broadcast.
  Tensor between(const Tensor& first, const Tensor& last) const {
    const auto margin = [&](const Tensor& values, std::int64_t width) {
      return broadcast_to(cast(values, x.dtype()), x.shape().with(axis, width));
    };
    return concatenate({margin(first, before), x, margin(last, after)}, axis);
  }

  Tensor between_copies_of(const Tensor& statistic) const {
    const Tensor value = is_integer(x.dtype()) && is_float(statistic.dtype()) ? round(statistic) : statistic;
    return between(value, value);
  }

  // From 0 towards the element at `edge`, in `width` steps.
  Tensor ramp(std::int64_t edge, std::int64_t width) const {
    const Shape line = tensor::with_ones(x.shape(), AxisList().resolve(x.shape())).with(axis, width);
    const Tensor values = slice(x, axis, edge, edge + 1) * (iota(line, axis, DType::Float32) / width);
    return is_integer(x.dtype()) ? floor(values) : values;
  }

  // For each element of the result its place in `x`, which is outside it in the margins.
  Tensor places() const { return arange(before + size() + after) - before; }

  // Runs forwards and backwards in turn. `overlap` is 1 if the ends come twice.
  Tensor mirrored(std::int64_t overlap) const {
    const std::int64_t period = std::max<std::int64_t>(2 * (size() - 1 + overlap), 1);
    const Tensor phase = places() % period;
    return tensor::take_clamped(x, minimum(phase, period - overlap - phase), axis);
  }

  Tensor padded(PadMode mode) const {
    if (size() == 0) reject("cannot extend the empty axis {} of {} but by a constant", axis, x.shape());
    switch (mode) {
      case PadMode::Edge: return between(slice(x, axis, 0, 1), slice(x, axis, -1, size()));
      case PadMode::LinearRamp: return between(ramp(0, before), flip(ramp(size() - 1, after), axis));
      case PadMode::Maximum: return between_copies_of(max(x, axis, true));
      case PadMode::Mean: return between_copies_of(mean(x, axis, true));
      case PadMode::Median: return between_copies_of(median(x, axis, true));
      case PadMode::Minimum: return between_copies_of(min(x, axis, true));
      case PadMode::Reflect: return mirrored(0);
      case PadMode::Symmetric: return mirrored(1);
      default: return tensor::take_clamped(x, places() % size(), axis);
    }
  }
};

graph::PadSpec pad_spec(const Shape& shape, const PadWidth& width) {
  const std::vector<PadWidth::Pair>& pairs = width.pairs();
  if (pairs.size() != 1 && std::ssize(pairs) != shape.rank()) {
    reject("expected one pair of widths, or one for each axis of {}, found {}", shape, pairs.size());
  }
  const graph::Sizes none(shape.rank(), 0);
  graph::PadSpec spec{none, none, none};
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [before, after] = pairs[axis % pairs.size()];
    if (std::min(before, after) < 0 || std::max(before, after) > tensor::kMostIndexed / 4) {
      reject("a width of padding must be from 0 to 2^29 - 1, found {} and {}", before, after);
    }
    spec.low[axis] = before;
    spec.high[axis] = after;
  }
  return spec;
}

}  // namespace

Tensor pad(const Tensor& x, const PadWidth& pad_width, PadMode mode, const Tensor& constant_values) {
  KERATA_OPERATION("numpy.Pad", pad, x, pad_width, mode, constant_values);
  const graph::PadSpec spec = pad_spec(x.shape(), pad_width);
  const bool has_constants = constant_values.defined();
  if (has_constants && mode != PadMode::Constant) reject("constant_values need the mode 'constant'");
  if (!has_constants && (mode == PadMode::Constant || mode == PadMode::Empty)) {
    return tensor::build([&] { return graph::pad(tensor::node(x), spec); });
  }
  const Tensor constants = has_constants ? broadcast_to(cast(constant_values, x.dtype()), {x.rank(), 2}) : Tensor();
  Tensor y = x;
  for (int axis = 0; axis < x.rank(); ++axis) {
    const PaddedAxis next{y, axis, spec.low[axis], spec.high[axis]};
    if (next.before + next.after == 0) continue;
    y = has_constants ? next.between(get_item(constants, {axis, 0}), get_item(constants, {axis, 1}))
                      : next.padded(mode);
  }
  return y;
}

}  // namespace kerata
