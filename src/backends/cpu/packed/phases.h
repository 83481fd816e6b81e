#pragma once

#include <array>
#include <vector>
#include "backends/cpu/packed/layer.h"

namespace kerata::backends::cpu::packed {

// A product as windows over a grid. Along each axis, place g of the grid reads the source at g * source_step plus each
// tap's offset, and makes the result at g * result_step plus a phase's `first`. A transposed convolution has a phase
// for each remainder by its stride, with the taps that land there. Any other product has one.
struct PhaseAxis {
  struct Tap {
    std::int64_t index, offset;
  };
  struct Phase {
    std::int64_t first = 0;
    std::vector<Tap> taps{};
  };

  std::int64_t source = 1, result = 1, grid = 1;  // Their sizes.
  std::int64_t source_step = 1, result_step = 1;
  std::vector<Phase> phases{};
};

// Down, and across.
std::array<PhaseAxis, 2> phase_axes(const Layer& layer);

// A layer's weights as a matrix of channels by filters for each tap.
class TapMatrices {
 public:
  explicit TapMatrices(const Layer& layer);

  float at(std::int64_t tap, std::int64_t channel, std::int64_t filter) const {
    return data_[tap * channels * filters + (is_transposed ? filter * channels + channel : channel * filters + filter)];
  }

  std::int64_t channels, filters, taps_across;
  bool is_transposed;

 private:
  const float* data_;
};

}  // namespace kerata::backends::cpu::packed
