#pragma once

#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {

// For the groups that fuse_along_rows() makes.
extern const Kernel kRowKernel;

// One thread takes a whole row, so long rows must be many. What a row needs must also stay in a cache.
constexpr bool suits_row_kernel(std::int64_t rows, std::int64_t width) {
  return width > 0 && width <= (rows < 32 ? 8192 : kCachedBytes / 4);
}

// With sums over rows a thread takes several rows, and that must leave enough to share out.
constexpr bool suits_sums_in_row_kernel(std::int64_t rows, std::int64_t width) { return rows >= 256 || width <= 1024; }

}  // namespace kerata::backends::cpu
