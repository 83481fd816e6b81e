#pragma once

#include <cstdint>
#include "backends/cpu/simd/finish.h"
#include "backends/cpu/simd/height_width.h"

namespace kerata::backends::cpu::simd {

// A window that takes each channel by itself: a depthwise convolution, or a maximum.
struct ChannelWindow {
  HeightWidth image{}, window{}, stride{}, dilation{}, pad{};
  std::int64_t channels = 0;
  float padding = 0;  // What lies around the image.
  // For each vector of channels: the bias, then each tap. Null for a maximum.
  const float* weights = nullptr;
};

// Pixels `begin` to `end` of row `y` of one image's result. `out` and the residual point at the start of that row.
struct WindowRow {
  const float* image;
  std::int64_t y, begin, end;
  float* out;
  Finish finish;
};

struct ChannelWindows {
  std::int64_t lanes;
  void (*slide)(const ChannelWindow& window, const WindowRow& row);
};

ChannelWindows channel_windows();

}  // namespace kerata::backends::cpu::simd
