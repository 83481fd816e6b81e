#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kerata/shape.h"

namespace kerata::data {

struct ImageSize {
  std::int64_t height = 0;
  std::int64_t width = 0;

  std::int64_t pixels() const { return height * width; }
  bool operator==(const ImageSize&) const = default;
};

struct RgbaImage {
  ImageSize size;
  bool is_grey = false;  // As it was stored.
  bool was_turned = false;
  std::vector<std::uint8_t> pixels;

  // Throws if the size is past the limit.
  void allocate(const ImageSize& wanted);
};

// Whether the bytes start as a PNG or a JPEG file does.
bool is_image(std::string_view file);

// The image, upright. If `target` is much smaller, the result may be anywhere between the two, where that saves time.
RgbaImage decode_image(std::string_view file, const ImageSize& target = {});
RgbaImage decode_png(std::string_view file);
RgbaImage decode_jpeg(std::string_view file, const ImageSize& target);

// Throws unless this is (height, width) or (height, width, channels), and within the limits.
void check_image_shape(const Shape& shape);
// Decodes the file into `out`, which has that shape. Returns whether it had to be turned upright.
bool read_image(std::string_view file, const Shape& shape, std::span<std::uint8_t> out);

}  // namespace kerata::data
