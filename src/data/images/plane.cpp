#include "data/images/plane.h"

#include <zimg.h>

#include <array>

#include "core/format.h"
#include "core/memory.h"

namespace kerata::data {
namespace {

zimg_image_format plane_format(const ImageSize& size) {
  zimg_image_format format;
  zimg_image_format_default(&format, ZIMG_API_VERSION);
  format.width = size.width;
  format.height = size.height;
  format.pixel_type = ZIMG_PIXEL_BYTE;
  format.color_family = ZIMG_COLOR_GREY;
  format.pixel_range = ZIMG_RANGE_FULL;
  return format;
}

void expect_resized(bool succeeded) {
  if (succeeded) return;
  std::array<char, 256> message{};
  zimg_get_last_error(message.data(), message.size());
  reject("it could not be resized: {}", message.data());
}

}  // namespace

Plane::Plane(const ImageSize& size)
    : size_(size), stride_((size.width + 63) / 64 * 64), memory_(allocate(stride_ * size.height)) {}

Plane Plane::resized(const ImageSize& size) const {
  zimg_graph_builder_params parameters;
  zimg_graph_builder_params_default(&parameters, ZIMG_API_VERSION);
  parameters.resample_filter = ZIMG_RESIZE_BILINEAR;
  const zimg_image_format from = plane_format(size_);
  const zimg_image_format to = plane_format(size);
  const std::unique_ptr<zimg_filter_graph, void (*)(zimg_filter_graph*)> graph(
      zimg_filter_graph_build(&from, &to, &parameters), zimg_filter_graph_free);
  std::size_t scratch_bytes = 0;
  expect_resized(graph && zimg_filter_graph_get_tmp_size(graph.get(), &scratch_bytes) == ZIMG_ERROR_SUCCESS);

  Plane result(size);
  const zimg_image_buffer_const in{ZIMG_API_VERSION, {{memory_.get(), stride_, ZIMG_BUFFER_MAX}}};
  const zimg_image_buffer out{ZIMG_API_VERSION, {{result.memory_.get(), result.stride_, ZIMG_BUFFER_MAX}}};
  const std::shared_ptr<std::byte> scratch = allocate(scratch_bytes);
  expect_resized(zimg_filter_graph_process(graph.get(), &in, &out, scratch.get(), nullptr, nullptr, nullptr, nullptr) ==
                 ZIMG_ERROR_SUCCESS);
  return result;
}

}  // namespace kerata::data
