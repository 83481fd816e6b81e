#pragma once

#include <array>
#include <optional>
#include "backends/cpu/packed/stage.h"

namespace kerata::backends::cpu::packed {

// A convolution as a sum of convolutions with three taps a side and no stride, each of its own pixels, whose channels
// are put side by side. A window that is one row high has tiles of one row.
struct WinogradPlan {
  WinogradPlan(const Layer& layer, std::int64_t size);

  bool has_large_weights() const { return places * depth * filters * 4 > kCachedBytes / 2; }
  // The squares of a block should stay in the cache, but each block reads all the weights.
  std::int64_t tiles_at_once() const { return has_large_weights() ? 48 : 24; }

  bool is_line;
  std::array<std::int64_t, 2> tile, stride;
  std::vector<std::array<std::int64_t, 2>> corners;  // The first tap of each part. Its others are a stride apart.
  std::int64_t tiles, places, filters;
  std::int64_t padded_channels = 0, depth = 0;
};

// The cheapest, if it costs less than the plain product.
std::optional<WinogradPlan> plan_winograd(const Layer& layer, const Context& context);

}  // namespace kerata::backends::cpu::packed
