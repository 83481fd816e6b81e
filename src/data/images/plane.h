#pragma once

#include <memory>

#include "data/images/decode.h"

namespace kerata::data {

// One channel of an image, with its rows aligned as zimg needs them.
class Plane {
 public:
  explicit Plane(const ImageSize& size);

  std::span<std::uint8_t> row(std::int64_t y) {
    return {reinterpret_cast<std::uint8_t*>(memory_.get()) + y * stride_, static_cast<std::size_t>(size_.width)};
  }
  // Bilinear, with a filter that widens as the image shrinks, so that every pixel counts.
  Plane resized(const ImageSize& size) const;

 private:
  ImageSize size_;
  std::int64_t stride_;
  std::shared_ptr<std::byte> memory_;
};

}  // namespace kerata::data
