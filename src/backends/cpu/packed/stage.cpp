#include "backends/cpu/packed/stage.h"

namespace kerata::backends::cpu::packed {

Interval rows_reached(Interval pixels, const Shape& source, const Shape& result, std::int64_t span, std::int64_t stride,
                      std::int64_t pad) {
  const auto start_of_row = [&](std::int64_t pixel, std::int64_t below) {
    const std::int64_t row = pixel / result[2], y = row % result[1] * stride - pad + below;
    return (row / result[1] * source[1] + std::clamp<std::int64_t>(y, 0, source[1])) * source[2];
  };
  return {start_of_row(pixels.begin, 0), start_of_row(pixels.end - 1, span)};
}

}  // namespace kerata::backends::cpu::packed
