#include "backends/cpu/products/offsets.h"

namespace kerata::backends::cpu {
namespace {

// No offset into the operand is larger.
double reach(const Operand& operand) {
  const auto pixels_or_rows = static_cast<double>(operand.transposed ? operand.columns : operand.rows);
  if (!operand.patches) return pixels_or_rows * std::abs(static_cast<double>(operand.stride));
  const simd::Patches& patches = *operand.patches;
  double elements = pixels_or_rows * static_cast<double>(patches.channels);
  for (int axis = 0; axis < 2; ++axis) {
    const std::int64_t padded =
        patches.output[axis] * patches.stride[axis] + patches.window[axis] * patches.dilation[axis];
    elements *= static_cast<double>(padded) / static_cast<double>(patches.output[axis]);
  }
  return elements;
}

}  // namespace

std::vector<std::int32_t> multiples(std::int64_t step, std::int64_t count) {
  std::vector<std::int32_t> values(count);
  for (std::int64_t i = 0; i < count; ++i) values[i] = static_cast<std::int32_t>(i * step);
  return values;
}

std::vector<std::int32_t> row_offsets(const Operand& operand) {
  if (!operand.patches) return multiples(operand.transposed ? 1 : operand.stride, operand.rows);
  const simd::Patches& patches = *operand.patches;
  const std::int64_t pixel = patches.channels, line = patches.image[1] * pixel;
  using Three = std::array<std::int64_t, 3>;
  const auto [sizes, strides] =
      operand.transposed
          ? std::pair(Three{patches.window[0], patches.window[1], pixel},
                      Three{patches.dilation[0] * line, patches.dilation[1] * pixel, 1})
          : std::pair(Three{operand.rows / patches.output[0] / patches.output[1], patches.output[0], patches.output[1]},
                      Three{patches.image[0] * line, patches.stride[0] * line, patches.stride[1] * pixel});
  std::vector<std::int32_t> offsets;
  offsets.reserve(operand.rows);
  for (std::int64_t i = 0; i < sizes[0]; ++i) {
    for (std::int64_t j = 0; j < sizes[1]; ++j) {
      for (std::int64_t k = 0; k < sizes[2]; ++k) {
        offsets.push_back(static_cast<std::int32_t>(i * strides[0] + j * strides[1] + k * strides[2]));
      }
    }
  }
  return offsets;
}

bool can_have_offsets(const Operand& operand) {
  constexpr std::int64_t kMostOffsets = 1 << 22;
  return std::max(operand.rows, operand.columns) <= kMostOffsets && reach(operand) <= INT32_MAX;
}

}  // namespace kerata::backends::cpu
