#include "core/format.h"
#include "kerata/ops.h"
#include "tensor/operation.h"
#include "tensor/ops/frames.h"
#include "tensor/ops/images.h"

namespace kerata::image {
namespace {

// What is added to, or cut from, the two ends of an axis.
struct Margins {
  std::optional<std::int64_t> before, after, target;

  // Works out the one that is missing. `sign` is 1 to add, and -1 to cut.
  PadWidth::Pair resolve(std::int64_t size, int sign, std::string_view names) const {
    if (before.has_value() + after.has_value() + target.has_value() != 2) reject("give exactly two of {}", names);
    for (const auto& given : {before, after, target}) tensor::expect_length(names, given.value_or(0), 0);
    const std::int64_t both = target ? sign * (*target - size) : *before + *after;
    const std::int64_t first = before ? *before : both - *after;
    if (first < 0 || first > both || size + sign * both < 0) reject("{} do not suit a size of {}", names, size);
    return {first, both - first};
  }
};

}  // namespace

void list_options(auto& option, PadImagesOptions& options) {
  option("top_padding", options.top_padding);
  option("left_padding", options.left_padding);
  option("bottom_padding", options.bottom_padding);
  option("right_padding", options.right_padding);
  option("target_height", options.target_height);
  option("target_width", options.target_width);
  option("data_format", options.data_format);
}

void list_options(auto& option, CropImagesOptions& options) {
  option("top_cropping", options.top_cropping);
  option("left_cropping", options.left_cropping);
  option("bottom_cropping", options.bottom_cropping);
  option("right_cropping", options.right_cropping);
  option("target_height", options.target_height);
  option("target_width", options.target_width);
  option("data_format", options.data_format);
}

Tensor pad_images(const Tensor& images, const PadImagesOptions& options) {
  KERATA_OPERATION("image.PadImages", pad_images, images, options);
  const Margins rows{options.top_padding, options.bottom_padding, options.target_height};
  const Margins columns{options.left_padding, options.right_padding, options.target_width};
  return change_batch(images, options.data_format, [&](const Tensor& batch) {
    const auto vertical = rows.resolve(batch.shape()[1], 1, "top_padding, bottom_padding and target_height");
    const auto horizontal = columns.resolve(batch.shape()[2], 1, "left_padding, right_padding and target_width");
    return pad(batch, {{0, 0}, vertical, horizontal, {0, 0}});
  });
}

Tensor crop_images(const Tensor& images, const CropImagesOptions& options) {
  KERATA_OPERATION("image.CropImages", crop_images, images, options);
  const Margins rows{options.top_cropping, options.bottom_cropping, options.target_height};
  const Margins columns{options.left_cropping, options.right_cropping, options.target_width};
  return change_batch(images, options.data_format, [&](const Tensor& batch) {
    const std::int64_t height = batch.shape()[1], width = batch.shape()[2];
    const auto [top, bottom] = rows.resolve(height, -1, "top_cropping, bottom_cropping and target_height");
    const auto [left, right] = columns.resolve(width, -1, "left_cropping, right_cropping and target_width");
    return slice(slice(batch, 1, top, height - bottom), 2, left, width - right);
  });
}

}  // namespace kerata::image
