#include "tensor/ops/spatial.h"

#include <algorithm>

#include "core/format.h"
#include "kerata/ops.h"

namespace kerata {

std::vector<std::int64_t> SpatialSizes::resolve(int axes, std::string_view option, std::int64_t least) const {
  constexpr std::int64_t kLargest = 1 << 30;  // Sizes are multiplied with each other, and must not overflow.
  if (given.size() != 1 && std::ssize(given) != axes) {
    reject("{}: expected one number, or one for each of {} spatial axes, found {}", option, axes, given.size());
  }
  for (const std::int64_t size : given) {
    if (size < least) reject("{} must be at least {}, found {}", option, least, size);
    if (size > kLargest) reject("{} must be at most {}, found {}", option, kLargest, size);
  }
  return given.size() == 1 ? std::vector(axes, given[0]) : given;
}

Config encode(tensor::Values& values, const SpatialSizes& sizes) {
  if (sizes.given.empty()) return {};
  return sizes.given.size() == 1 ? encode(values, sizes.given[0]) : encode(values, sizes.given);
}

void decode(const tensor::Values& values, const Config& config, SpatialSizes& sizes) {
  sizes = {};
  if (!config.is_null()) decode(values, config, sizes.given);
}

namespace tensor {

Tensor to_channels_last(const Tensor& x, DataFormat format) {
  return format == DataFormat::ChannelsLast ? x : moveaxis(x, 1, -1);
}

Tensor from_channels_last(const Tensor& x, DataFormat format) {
  return format == DataFormat::ChannelsLast ? x : moveaxis(x, -1, 1);
}

int spatial_rank(const Tensor& inputs) {
  if (inputs.rank() < 3 || inputs.rank() > 5) {
    reject("expected inputs with a batch, 1 to 3 spatial axes and channels, found the shape {}", inputs.shape());
  }
  return inputs.rank() - 2;
}

// Keras's "same": one output for each stride that starts in the input, with the odd element of padding at the end.
WindowPadding window_padding(Padding padding, const Shape& inputs, const graph::Sizes& spans,
                             const graph::Sizes& strides) {
  WindowPadding found{graph::Sizes(spans.size()), graph::Sizes(spans.size())};
  for (int i = 0; padding == Padding::Same && i < std::ssize(spans); ++i) {
    const std::int64_t size = inputs[i + 1], last_start = (size - 1) / strides[i] * strides[i];
    const std::int64_t total = std::max<std::int64_t>(last_start + spans[i] - size, 0);
    found.low[i] = total / 2;
    found.high[i] = total - total / 2;
  }
  return found;
}

}  // namespace tensor
}  // namespace kerata
