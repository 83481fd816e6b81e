#pragma once

#include <cstdint>

#include "kerata/ops/windows.h"

namespace kerata {

/// A depth, a height and a width. One number stands for all three.
struct Size3D {
  Size3D(std::int64_t all) : Size3D(all, all, all) {}
  Size3D(std::int64_t depth, std::int64_t height, std::int64_t width) : depth(depth), height(height), width(width) {}
  bool operator==(const Size3D&) const = default;
  operator SpatialSizes() const { return {depth, height, width}; }

  std::int64_t depth;
  std::int64_t height;
  std::int64_t width;
};

}  // namespace kerata
