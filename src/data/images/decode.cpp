#include "data/images/decode.h"

#include <algorithm>
#include <utility>

#include "core/format.h"
#include "core/memory.h"
#include "data/images/plane.h"

namespace kerata::data {
namespace {

constexpr std::int64_t kMostImageSide = 65'535;
constexpr std::int64_t kMostPixels = 200'000'000;
constexpr std::string_view kPngSignature = "\x89PNG\r\n\x1a\n";
constexpr std::string_view kJpegSignature = "\xff\xd8\xff";

void check_image_size(const ImageSize& size) {
  if (std::min(size.height, size.width) < 1 || std::max(size.height, size.width) > kMostImageSide ||
      size.pixels() > kMostPixels) {
    reject("an image of {}x{} pixels is outside the limits: from 1 to {} a side, and {} in all", size.height,
           size.width, kMostImageSide, kMostPixels);
  }
}

// ITU-R 601's weights, in 65536ths.
std::uint8_t luma(const std::uint8_t* rgb) { return (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 32768) >> 16; }

template <class Value>
Plane plane_of(const RgbaImage& image, const Value& value) {
  Plane plane(image.size);
  const std::uint8_t* pixel = image.pixels.data();
  for (std::int64_t y = 0; y < image.size.height; ++y) {
    for (std::uint8_t& out : plane.row(y)) out = value(std::exchange(pixel, pixel + 4));
  }
  return plane;
}

}  // namespace

void RgbaImage::allocate(const ImageSize& wanted) {
  check_image_size(wanted);
  require_memory(wanted.pixels() * 4, "the image");
  size = wanted;
  pixels.resize(size.pixels() * 4);
}

bool is_image(std::string_view file) { return file.starts_with(kPngSignature) || file.starts_with(kJpegSignature); }

RgbaImage decode_image(std::string_view file, const ImageSize& target) {
  if (file.empty()) reject("it is empty");
  if (!is_image(file)) reject("it is neither a PNG nor a JPEG image");
  return file.starts_with(kPngSignature) ? decode_png(file) : decode_jpeg(file, target);
}

void check_image_shape(const Shape& shape) {
  if (shape.rank() != 2 && (shape.rank() != 3 || (shape[2] != 1 && shape[2] != 3 && shape[2] != 4))) {
    reject("an image has a height, a width and 1, 3 or 4 channels, so it cannot have the shape {}", shape);
  }
  check_image_size({shape[0], shape[1]});
}

bool read_image(std::string_view file, const Shape& shape, std::span<std::uint8_t> out) {
  const ImageSize size{shape[0], shape[1]};
  const std::int64_t channels = shape.rank() == 3 ? shape[2] : 1;
  const RgbaImage image = decode_image(file, size);
  for (std::int64_t channel = 0; channel < channels; ++channel) {
    Plane plane = channels == 1 ? plane_of(image, luma)
                                : plane_of(image, [&](const std::uint8_t* rgba) { return rgba[channel]; });
    if (image.size != size) plane = plane.resized(size);
    std::int64_t next = channel;
    for (std::int64_t y = 0; y < size.height; ++y) {
      for (const std::uint8_t value : plane.row(y)) out[std::exchange(next, next + channels)] = value;
    }
  }
  return image.was_turned;
}

}  // namespace kerata::data
