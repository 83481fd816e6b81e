#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/operation.h"
#include "tensor/ops/frames.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/images.h"
#include "tensor/trace.h"

namespace kerata::image {
namespace {

// The distance in pixels from which a filter is zero.
int filter_radius(Interpolation kind) {
  return kind == Interpolation::Bilinear   ? 1
         : kind == Interpolation::Bicubic  ? 2
         : kind == Interpolation::Lanczos3 ? 3
                                           : 5;
}

Tensor filter_at(const Tensor& x, Interpolation kind) {
  if (kind == Interpolation::Bilinear) return maximum(0, 1 - x);
  if (kind == Interpolation::Bicubic) {  // Keys's, with a = -1/2.
    return where(x < 1, 1 + square(x) * (1.5 * x - 2.5), where(x < 2, -0.5 * (x - 1) * square(x - 2), 0));
  }
  const int radius = filter_radius(kind);
  const Tensor angle = std::numbers::pi * maximum(x, 1e-3);
  return where(x > radius, 0, where(x > 1e-3, radius * sin(angle) * sin(angle / radius) / square(angle), 1));
}

// How the pixels along one axis are made.
struct Resampling {
  Interpolation kind;
  Tensor centres;   // Where each lies among the old pixels.
  Tensor widening;  // Of the filter.
  double reach;     // No old pixel counts from this distance on. Infinite if the trace does not know the widening.
};

Tensor resample_axis(const Tensor& x, int axis, const Resampling& how) {
  const std::int64_t old_size = x.shape()[axis], size = how.centres.shape()[0];
  if (old_size == 0) reject("cannot resample axis {} of {}, which is empty", axis, x.shape());
  const bool reads_all = !std::isfinite(how.reach);
  const auto taps =
      reads_all ? old_size : static_cast<std::int64_t>(std::min<double>(std::ceil(2 * how.reach), old_size));
  Tensor places = iota({taps, size}, 0, DType::Float32);
  if (!reads_all) places = places + clip(floor(stop_gradient(how.centres) - how.reach) + 1, 0, old_size - taps);

  const Tensor raw = filter_at(abs(how.centres - places) / how.widening, how.kind), total = sum(raw, 0);
  const Tensor counts = (abs(total) > 1000 * std::numeric_limits<float>::epsilon()) & (how.centres >= -0.5) &
                        (how.centres <= static_cast<double>(old_size) - 0.5);
  const Tensor weights = where(counts, raw / where(counts, total, 1), 0);
  if (reads_all) return moveaxis(tensordot(x, weights, {axis, 0}), -1, axis);
  const Shape spread = weights.shape() + Shape(graph::Sizes(x.rank() - axis - 1, 1));
  return sum(tensor::take_clamped(x, cast(places, DType::Int32), axis) * reshape(weights, spread), axis);
}

// Each pixel becomes `factor` pixels on a new axis after `axis`, and the two axes are then joined. It needs no gather.
Tensor enlarge_axis(const Tensor& x, int axis, std::int64_t factor, Interpolation kind) {
  const std::int64_t size = x.shape()[axis];
  const Tensor pixel = expand_dims(x, axis + 1);
  Tensor parts = broadcast_to(pixel, pixel.shape().with(axis + 1, factor));
  if (kind == Interpolation::Bilinear && size > 1) {
    // Each part leans towards the neighbour on its side of the pixel's centre. An edge is its own neighbour.
    const Shape along = Shape{1, 1, 1, 1, 1}.with(axis + 1, factor);
    const Tensor offset = (iota(along, axis + 1, DType::Float32) + 0.5) / factor - 0.5;
    const Tensor before = concatenate({slice(pixel, axis, 0, 1), slice(pixel, axis, 0, size - 1)}, axis);
    const Tensor after = concatenate({slice(pixel, axis, 1, size), slice(pixel, axis, size - 1, size)}, axis);
    parts = parts + (where(offset < 0.0, before, after) - parts) * abs(offset);
  }
  return reshape(parts, x.shape().with(axis, size * factor));
}

Tensor resize_axis(const Tensor& x, int axis, std::int64_t size, const ResizeOptions& options) {
  const std::int64_t old_size = x.shape()[axis];
  const Interpolation kind = options.interpolation;
  if (size == old_size) return x;
  if (size % old_size == 0 && (kind == Interpolation::Nearest || kind == Interpolation::Bilinear)) {
    return enlarge_axis(x, axis, size / old_size, kind);
  }
  const Tensor middles = iota({size}, 0, DType::Float32) + 0.5;
  if (kind == Interpolation::Nearest) {
    // Rounded as in Keras on JAX, which decides where a middle falls between two pixels.
    const float step = static_cast<float>(old_size) * (1 / static_cast<float>(size));
    return tensor::take_clamped(x, cast(middles * step, DType::Int32), axis);
  }
  const double step = static_cast<double>(old_size) / size, widening = options.antialias ? std::max(step, 1.0) : 1;
  return resample_axis(x, axis, {kind, middles * step - 0.5, widening, filter_radius(kind) * widening});
}

// Crops or pads one axis, so that the images have the aspect ratio of `size`.
Tensor with_aspect_ratio(Tensor batch, Size2D size, const ResizeOptions& options) {
  const Shape shape = batch.shape();
  for (const int axis : {1, 2}) {
    const std::int64_t wanted = axis == 1 ? shape[2] * size.height / size.width : shape[1] * size.width / size.height;
    if (options.crop_to_aspect_ratio && wanted < shape[axis]) {
      const std::int64_t kept = std::max<std::int64_t>(wanted, 1), start = (shape[axis] - kept) / 2;
      batch = slice(batch, axis, start, start + kept);
    } else if (options.pad_to_aspect_ratio && wanted > shape[axis]) {
      const Tensor margin = full(shape.with(axis, (wanted - shape[axis]) / 2), options.fill_value);
      batch = concatenate({margin, cast(batch, DType::Float32), margin}, axis);
    }
  }
  return batch;
}

}  // namespace

void list_options(auto& option, ResizeOptions& options) {
  option("interpolation", options.interpolation);
  option("antialias", options.antialias);
  option("crop_to_aspect_ratio", options.crop_to_aspect_ratio);
  option("pad_to_aspect_ratio", options.pad_to_aspect_ratio);
  option("fill_mode", options.fill_mode);
  option("fill_value", options.fill_value);
  option("data_format", options.data_format);
}

Tensor resize(const Tensor& images, Size2D size, const ResizeOptions& options) {
  KERATA_OPERATION("image.Resize", resize, images, size, options);
  for (const std::int64_t length : {size.height, size.width}) tensor::expect_length("size", length);
  if (options.fill_mode != FillMode::Constant) reject("resize takes no fill_mode but constant");
  if (options.crop_to_aspect_ratio && options.pad_to_aspect_ratio) {
    reject("set only one of crop_to_aspect_ratio and pad_to_aspect_ratio");
  }
  return change_batch(images, options.data_format, [&](const Tensor& batch) {
    if (batch.shape()[1] == 0 || batch.shape()[2] == 0)
      reject("cannot resize empty images of shape {}", images.shape());
    Tensor x = with_aspect_ratio(batch, size, options);
    if (options.interpolation != Interpolation::Nearest) x = cast(x, DType::Float32);
    // Single pixels cost more to gather than whole rows, so the width changes while there are fewer rows.
    if (size.height < x.shape()[1]) x = resize_axis(x, 1, size.height, options);
    x = resize_axis(resize_axis(x, 2, size.width, options), 1, size.height, options);
    if (x.dtype() == images.dtype()) return x;
    return is_integer(images.dtype()) ? saturate_cast(round(x), images.dtype()) : cast(x, images.dtype());
  });
}

Tensor scale_and_translate(const Tensor& images, const Shape& output_shape, const Tensor& scale,
                           const Tensor& translation, const Axes& spatial_dims, Interpolation method, bool antialias) {
  KERATA_OPERATION("image.ScaleAndTranslate", scale_and_translate, images, output_shape, scale, translation,
                   spatial_dims, method, antialias);
  if (method == Interpolation::Nearest) reject("scale_and_translate cannot take the nearest pixel");
  const Axes axes = AxisList(spatial_dims).resolve_in_order(images.shape());
  if (scale.shape() != Shape{std::ssize(axes)} || translation.shape() != scale.shape()) {
    reject("scale and translation need a number for each of {} spatial_dims, found the shapes {} and {}", axes.size(),
           scale.shape(), translation.shape());
  }
  if (output_shape.rank() != images.rank()) {
    reject("output_shape must have the rank of {}, found {}", images.shape(), output_shape);
  }
  const Tensors steps = unstack(1 / cast(scale, DType::Float32)), shifts = unstack(cast(translation, DType::Float32));
  const std::optional<Array> known_scale = antialias ? tensor::constant_value(scale) : std::nullopt;

  Tensor x = cast(images, DType::Float32);
  for (int i = 0; i < std::ssize(axes); ++i) {
    const Tensor middles = iota({output_shape[axes[i]]}, 0, DType::Float32) + 0.5;
    const double widest = !antialias ? 1 : known_scale ? std::max(1 / known_scale->at(i), 1.0) : INFINITY;
    // A pixel just where the filter ends has no weight, but has a gradient.
    x = resample_axis(x, axes[i],
                      {method, middles * steps[i] - shifts[i] * steps[i] - 0.5,
                       antialias ? maximum(steps[i], 1) : Tensor(1.0), filter_radius(method) * widest + 1});
  }
  return cast(x, tensor::float_dtype(images.dtype()));
}

}  // namespace kerata::image
