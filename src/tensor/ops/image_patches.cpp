#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/frames.h"
#include "tensor/ops/images.h"

namespace kerata::image {
namespace {

int patch_axes(const SpatialSizes& size) { return size.given.size() == 3 ? 3 : 2; }

graph::Sizes patch_strides(const SpatialSizes& strides, const graph::Sizes& size) {
  return strides.given.empty() ? size : strides.resolve(static_cast<int>(size.size()), "strides");
}

Tensor patches_of(const Tensor& batch, const graph::Sizes& size, const ExtractPatchesOptions& options) {
  const int axes = batch.rank() - 2;
  const graph::Sizes strides = patch_strides(options.strides, size);
  const graph::Sizes dilation = options.dilation_rate.resolve(axes, "dilation_rate");
  graph::Sizes spans(axes);
  std::ranges::transform(size, dilation, spans.begin(), tensor::dilated);
  const tensor::WindowPadding padding = tensor::window_padding(options.padding, batch.shape(), spans, strides);

  Tensor x = batch;
  for (int i = 0; i < axes; ++i) x = tensor::zeros_around(x, i + 1, padding.low[i], padding.high[i]);
  for (int i = axes - 1; i >= 0; --i) {
    if (x.shape()[i + 1] < spans[i]) reject("patches that span {} do not fit into {}", Shape(spans), batch.shape());
    x = moveaxis(tensor::split_into_frames(x, i + 1, size[i], strides[i], dilation[i]), i + 2, axes + 1);
  }
  return reshape(x, x.shape().slice(0, axes + 1) + Shape{x.shape().slice(axes + 1).elements()});
}

// Adds patches of (batch, grid..., size..., channels) into images of `output` size.
Tensor lay_patches(Tensor x, const graph::Sizes& strides, const graph::Sizes& output) {
  const int axes = static_cast<int>(output.size());
  for (int i = 0; i < axes; ++i) {
    x = tensor::overlap_frames(moveaxis(x, axes + 1, i + 2), i + 1, strides[i]);
    const std::int64_t excess = x.shape()[i + 1] - output[i];
    x = excess < 0 ? tensor::zeros_around(x, i + 1, 0, -excess) : slice(x, i + 1, excess / 2, excess / 2 + output[i]);
  }
  return x;
}

// The size of the images that `grid` patches came from.
graph::Sizes patched_size(const Shape& grid, const graph::Sizes& size, const graph::Sizes& strides,
                          const ReconstructPatchesOptions& options) {
  const bool is_valid = options.padding == Padding::Valid;
  graph::Sizes covered(grid.rank());
  for (int i = 0; i < grid.rank(); ++i) covered[i] = (grid[i] - 1) * strides[i] + size[i];
  if (options.output_size.given.empty()) {
    if (!is_valid) reject("with same padding the patches do not tell the images' size; pass output_size");
    return covered;
  }
  if (options.output_size.given.size() == 1) reject("output_size must have a number for each axis");
  graph::Sizes output = options.output_size.resolve(grid.rank(), "output_size");
  for (int i = 0; i < grid.rank(); ++i) {
    if (is_valid ? output[i] == covered[i] : (output[i] - 1) / strides[i] + 1 == grid[i]) continue;
    reject("an output_size of {} does not suit {} patches of {} with strides of {}", Shape(output), grid, Shape(size),
           Shape(strides));
  }
  return output;
}

Tensor images_of(const Tensor& batch, const graph::Sizes& size, const ReconstructPatchesOptions& options) {
  const Shape grid = batch.shape().slice(1, batch.rank() - 1), patch(size);
  const std::int64_t values = batch.shape()[-1];
  if (values % patch.elements() != 0)
    reject("{} values are no whole number of channels for patches of {}", values, patch);
  const graph::Sizes strides = patch_strides(options.strides, size);
  const graph::Sizes output = patched_size(grid, size, strides, options);
  const Tensor patches = reshape(batch, Shape{batch.shape()[0]} + grid + patch + Shape{values / patch.elements()});
  if (strides == size) return lay_patches(patches, strides, output);

  Tensor images = lay_patches(cast(patches, DType::Float32), strides, output);
  if (options.reduction == PatchReduction::Mean) {
    images = images / maximum(lay_patches(ones(Shape{1} + grid + patch + Shape{1}), strides, output), 1);
  }
  return cast(is_float(batch.dtype()) ? images : round(images), batch.dtype());
}

}  // namespace

constexpr auto keras_names(PatchReduction /*reduction*/) { return std::array{"mean", "sum"}; }

void list_options(auto& option, ExtractPatchesOptions& options) {
  option("strides", options.strides);
  option("dilation_rate", options.dilation_rate);
  option("padding", options.padding);
  option("data_format", options.data_format);
}

void list_options(auto& option, ReconstructPatchesOptions& options) {
  option("output_size", options.output_size);
  option("strides", options.strides);
  option("padding", options.padding);
  option("data_format", options.data_format);
  option("reduction", options.reduction);
}

Tensor extract_patches(const Tensor& images, const SpatialSizes& size, const ExtractPatchesOptions& options) {
  KERATA_OPERATION("image.ExtractPatches", extract_patches, images, size, options);
  const int axes = patch_axes(size);
  const auto extract = [&](const Tensor& batch) { return patches_of(batch, size.resolve(axes, "size"), options); };
  return change_batch(images, options.data_format, extract, axes);
}

Tensor extract_patches_3d(const Tensor& volumes, const SpatialSizes& size, const ExtractPatchesOptions& options) {
  // Keras records this as an extract_patches.
  if (!tensor::holds_symbol(volumes)) {
    KERATA_OPERATION("image", extract_patches_3d, volumes, size, options);
  }
  return extract_patches(volumes, size.resolve(3, "size"), options);
}

Tensor reconstruct_patches(const Tensor& patches, const SpatialSizes& size, const ReconstructPatchesOptions& options) {
  KERATA_OPERATION("image.ReconstructPatches", reconstruct_patches, patches, size, options);
  const int axes = patch_axes(size);
  const auto join = [&](const Tensor& batch) { return images_of(batch, size.resolve(axes, "size"), options); };
  return change_batch(patches, options.data_format, join, axes);
}

}  // namespace kerata::image
