#pragma once

#include <string_view>

#include "data/images/decode.h"

namespace kerata::data {

// What EXIF data starts with in a JPEG file.
inline constexpr std::string_view kExifHeader{"Exif\0\0", 6};

// How a camera was held: EXIF's number from 1, for upright, to 8.
class Orientation {
 public:
  // From EXIF data, or else from XMP. Either may be empty, and what is damaged counts as upright.
  Orientation(std::string_view exif, std::string_view xmp);

  // Turns a stored size into the upright one, and back.
  ImageSize turned(const ImageSize& size) const { return swaps_axes() ? ImageSize{size.width, size.height} : size; }
  RgbaImage upright(RgbaImage stored) const;

 private:
  bool swaps_axes() const { return number_ >= 5; }

  int number_ = 1;
};

}  // namespace kerata::data
