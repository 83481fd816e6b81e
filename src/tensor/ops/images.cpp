#include "tensor/ops/images.h"

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/ops/frames.h"
#include "tensor/ops/gathers.h"

namespace kerata::image {
namespace {

// One of the elements that a point's value is made of.
struct Tap {
  Tensor index;   // Within the table.
  Tensor inside;  // Whether it was so before the fill mode moved it.
  Tensor weight;
};

Tensor round_away_from_zero(const Tensor& x) { return sign(x) * floor(abs(x) + 0x1.fffffep-2); }

Tensor index_within(const Tensor& index, std::int64_t size, FillMode fill_mode) {
  if (fill_mode == FillMode::Wrap) return index % size;
  if (fill_mode == FillMode::Constant || fill_mode == FillMode::Nearest || size == 1) return clip(index, 0, size - 1);
  const bool repeats_edge = fill_mode == FillMode::Reflect;
  const std::int64_t period = repeats_edge ? 2 * size : 2 * size - 2;
  const Tensor phase = index % period;
  return minimum(phase, (repeats_edge ? period - 1 : period) - phase);
}

std::vector<Tap> taps_along(const Tensor& coordinate, std::int64_t size, bool interpolates, FillMode fill_mode) {
  const auto tap = [&](const Tensor& place, const Tensor& weight) {
    const Tensor index = cast(place, DType::Int32);
    return Tap{index_within(index, size, fill_mode), (index >= 0) & (index < size), weight};
  };
  if (!is_float(coordinate.dtype())) return {tap(coordinate, 1.0)};
  const Tensor place = tensor::widen(coordinate);
  if (!interpolates) return {tap(round_away_from_zero(place), 1.0)};
  const Tensor lower = floor(place), fraction = place - lower;
  return {tap(lower, 1 - fraction), tap(lower + 1, fraction)};
}

// The taps of two axes, as those of one into which both are flattened.
std::vector<Tap> crossed(const std::vector<Tap>& outer, const std::vector<Tap>& inner, std::int64_t inner_size) {
  std::vector<Tap> taps;
  taps.reserve(outer.size() * inner.size());
  for (const Tap& a : outer) {
    for (const Tap& b : inner)
      taps.push_back({a.index * inner_size + b.index, a.inside & b.inside, a.weight * b.weight});
  }
  return taps;
}

}  // namespace

void decode(const tensor::Values& values, const Config& config, Interpolation& kind) {
  const std::string& name = config.as_string();
  const Config usual = name == "linear" || name == "trilinear" ? "bilinear"
                       : name == "cubic" || name == "tricubic" ? "bicubic"
                                                               : name;
  tensor::decode<Interpolation>(values, usual, kind);
}

Tensor as_batch(const Tensor& images, DataFormat format, int axes) {
  if (images.rank() != axes + 1 && images.rank() != axes + 2) {
    reject("expected one image of rank {} or a batch of them, found the shape {}", axes + 1, images.shape());
  }
  return tensor::to_channels_last(images.rank() == axes + 1 ? expand_dims(images, 0) : images, format);
}

Tensor change_batch(const Tensor& images, DataFormat format, const std::function<Tensor(const Tensor&)>& change,
                    int axes) {
  const Tensor changed = change(as_batch(images, format, axes));
  const Tensor batch = format == DataFormat::ChannelsLast ? changed : moveaxis(changed, axes + 1, 1);
  return images.rank() == axes + 1 ? squeeze(batch, 0) : batch;
}

void expect_float_images(const Tensor& images) {
  if (!is_float(images.dtype())) reject("expected images of floats, found {}; cast them first", images.dtype());
}

Tensor sample(const Tensor& table, const Tensors& coordinates, Interpolation interpolation, FillMode fill_mode,
              double fill_value) {
  const bool interpolates = interpolation == Interpolation::Bilinear;
  if (!interpolates && interpolation != Interpolation::Nearest) {
    reject("interpolation must be bilinear or nearest, found {}",
           keras_names(interpolation)[static_cast<int>(interpolation)]);
  }
  constexpr int kMostAxes = 8;  // Each doubles the taps.
  const int axes = static_cast<int>(coordinates.size());
  if (interpolates && axes > kMostAxes) reject("can interpolate along at most {} axes, found {}", kMostAxes, axes);
  const Shape grid = table.shape().slice(1, axes + 1), rest = table.shape().slice(axes + 1);
  tensor::expect_length("the number of elements to sample from", grid.elements());

  std::vector<Tap> taps = taps_along(coordinates[0], grid[0], interpolates, fill_mode);
  for (int axis = 1; axis < axes; ++axis) {
    taps = crossed(taps, taps_along(coordinates[axis], grid[axis], interpolates, fill_mode), grid[axis]);
  }
  const std::int64_t batch = table.shape()[0];
  const Shape points = taps[0].index.shape().with(0, batch);
  const Tensor source = taps.size() == 1 ? table : cast(table, DType::Float32);
  const Tensor rows = reshape(source, Shape{batch, grid.elements()} + rest);
  const Tensor fill = cast(full({}, fill_value, table.dtype()), rows.dtype());
  const auto along_rest = [&](const Tensor& x) { return reshape(x, x.shape() + Shape(graph::Sizes(rest.rank(), 1))); };

  Tensor total;
  for (const Tap& tap : taps) {
    const Tensor indices = reshape(broadcast_to(tap.index, points), {batch, points.slice(1).elements()});
    Tensor values = reshape(tensor::take_along_clamped(rows, along_rest(indices), 1), points + rest);
    if (fill_mode == FillMode::Constant) values = where(along_rest(tap.inside), values, fill);
    if (taps.size() == 1) return values;
    values = values * along_rest(tap.weight);
    total = total.defined() ? total + values : values;
  }
  return cast(is_integer(table.dtype()) ? round_away_from_zero(total) : total, table.dtype());
}

ImagePoints pixel_places(const Shape& batch) {
  return {iota({1, batch[1], 1}, 1, DType::Float32), iota({1, 1, batch[2]}, 2, DType::Float32)};
}

}  // namespace kerata::image
