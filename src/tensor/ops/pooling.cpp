#include "core/format.h"
#include "graph/ops.h"
#include "kerata/ops.h"
#include "tensor/lowering.h"
#include "tensor/ops/gathers.h"
#include "tensor/ops/spatial.h"

namespace kerata {
namespace {

using graph::Reduction;

Tensor reduce_windows(const Tensor& x, const graph::PoolSpec& spec) {
  return tensor::build([&] { return graph::reduce_window(tensor::node(x), spec); });
}

// `x` is float32, with its channels last. A sum is divided by the number of its elements.
Tensor pooled(const Tensor& x, Reduction reduction, const graph::Sizes& window, const graph::Sizes& strides,
              Padding padding) {
  const auto [low, high] = tensor::window_padding(padding, x.shape(), window, strides);
  const graph::PoolSpec spec{reduction, window, strides, low, high};
  Tensor y = reduce_windows(x, spec);
  if (reduction == Reduction::Max) return y;
  if (padding == Padding::Valid) return y / static_cast<double>(Shape(window).elements());
  return y / reduce_windows(ones(x.shape().with(0, 1).with(-1, 1)), spec);
}

Tensor pool(Reduction reduction, const Tensor& inputs, const SpatialSizes& pool_size, const SpatialSizes& strides,
            Padding padding, DataFormat format) {
  const int rank = tensor::spatial_rank(inputs);
  const graph::Sizes window = pool_size.resolve(rank, "pool_size");
  const graph::Sizes steps = strides.given.empty() ? window : strides.resolve(rank, "strides");
  return tensor::in_float32(inputs, [&](const Tensor& x) {
    return tensor::from_channels_last(pooled(tensor::to_channels_last(x, format), reduction, window, steps, padding),
                                      format);
  });
}

// Pools `parts` windows along one axis. Where they differ or overlap, they are first laid side by side at one width.
Tensor pooled_in_parts(const Tensor& x, Reduction reduction, int axis, std::int64_t parts) {
  const std::int64_t size = x.shape()[axis];
  if (size == 0) reject("cannot pool the empty axis {} of {}", axis, x.shape());
  graph::Sizes window(x.rank() - 2, 1);
  const std::int64_t width = window[axis - 1] = size / parts + (size % parts == 0 ? 0 : 2);
  if (size % parts == 0) return pooled(x, reduction, window, window, Padding::Valid);

  if (size > INT32_MAX / (parts + 1)) reject("cannot pool {} elements in {} parts: they are too many", size, parts);
  const Tensor part = iota({parts, 1}, 0), start = floor_divide(part * size, parts);
  const Tensor last = floor_divide((part + 1) * size - 1, parts), places = start + iota({1, width}, 1);
  const Tensor spread = tensor::take_clamped(x, ravel(minimum(places, last)), axis);
  if (reduction == Reduction::Max) return reduce_windows(spread, {reduction, window, window});
  const Shape along = Shape(graph::Sizes(x.rank(), 1)).with(axis, -1);
  return reduce_windows(where(reshape(places <= last, along), spread, 0), {reduction, window, window}) /
         reshape(last - start + 1, along);
}

Tensor adaptive_pool(Reduction reduction, const Tensor& inputs, const SpatialSizes& output_size, DataFormat format) {
  const graph::Sizes parts = output_size.resolve(tensor::spatial_rank(inputs), "output_size");
  return tensor::in_float32(inputs, [&](const Tensor& x) {
    Tensor y = tensor::to_channels_last(x, format);
    for (int i = 0; i < std::ssize(parts); ++i) y = pooled_in_parts(y, reduction, i + 1, parts[i]);
    return tensor::from_channels_last(y, format);
  });
}

// Keras cannot run a pool from a file that gives a list, or that leaves the strides out.
std::pair<SpatialSizes, SpatialSizes> in_form_for_files(const Tensor& inputs, const SpatialSizes& pool_size,
                                                        const SpatialSizes& strides) {
  const auto shortest = [&](SpatialSizes sizes) {
    const auto count = std::ssize(sizes.given);
    if (count > 1 && count == inputs.rank() - 2 && std::ranges::count(sizes.given, sizes.given[0]) == count) {
      sizes.given.resize(1);
    }
    return sizes;
  };
  return {shortest(pool_size), shortest(strides.given.empty() ? pool_size : strides)};
}

}  // namespace

Tensor max_pool(const Tensor& inputs, const SpatialSizes& pool_size, const SpatialSizes& strides, Padding padding,
                DataFormat data_format) {
  if (const auto [size, step] = in_form_for_files(inputs, pool_size, strides);
      size.given != pool_size.given || step.given != strides.given) {
    return max_pool(inputs, size, step, padding, data_format);
  }
  KERATA_OPERATION("nn.MaxPool", max_pool, inputs, pool_size, strides, padding, data_format);
  return pool(Reduction::Max, inputs, pool_size, strides, padding, data_format);
}

Tensor average_pool(const Tensor& inputs, const SpatialSizes& pool_size, const SpatialSizes& strides, Padding padding,
                    DataFormat data_format) {
  if (const auto [size, step] = in_form_for_files(inputs, pool_size, strides);
      size.given != pool_size.given || step.given != strides.given) {
    return average_pool(inputs, size, step, padding, data_format);
  }
  KERATA_OPERATION("nn.AveragePool", average_pool, inputs, pool_size, strides, padding, data_format);
  return pool(Reduction::Sum, inputs, pool_size, strides, padding, data_format);
}

Tensor adaptive_max_pool(const Tensor& inputs, const SpatialSizes& output_size, DataFormat data_format) {
  KERATA_OPERATION("nn.AdaptiveMaxPool", adaptive_max_pool, inputs, output_size, data_format);
  return adaptive_pool(Reduction::Max, inputs, output_size, data_format);
}

Tensor adaptive_average_pool(const Tensor& inputs, const SpatialSizes& output_size, DataFormat data_format) {
  KERATA_OPERATION("nn.AdaptiveAveragePool", adaptive_average_pool, inputs, output_size, data_format);
  return adaptive_pool(Reduction::Sum, inputs, output_size, data_format);
}

Tensor max_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding) {
  return max_pool(x, pool_size, strides, padding);
}

Tensor average_pool2d(const Tensor& x, Size2D pool_size, Size2D strides, Padding padding) {
  return average_pool(x, pool_size, strides, padding);
}

}  // namespace kerata
