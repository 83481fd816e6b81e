#include "backends/cpu/products/convolution.h"

#include <random>

namespace kerata::backends::cpu {

double TapKernels::sparse_cost(std::span<const float> left, std::int64_t columns, double preparing) const {
  constexpr std::int64_t kSamples = 64, kSampleWidth = 16;
  constexpr double kPerNonzero = 11, kPerElement = 0.6, kPerDenseVector = 1.08;
  const std::int64_t width = std::min(kSampleWidth, std::ssize(left));
  std::minstd_rand random;
  std::int64_t nonzeros = 0;
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    for (const float value : left.subspan(random() % (left.size() / width) * width, width))
      nonzeros += value != 0 ? 1 : 0;
  }
  const double share = static_cast<double>(nonzeros) / static_cast<double>(kSamples * width);
  const auto panels = static_cast<double>(divide_up(columns, multiply.panel_width));
  return (preparing + panels * (share * kPerNonzero + kPerElement)) /
         (static_cast<double>(divide_up(columns, direct.lanes)) * kPerDenseVector);
}

std::int64_t tasks_for(double work, int threads) {
  constexpr double kLeastWork = 1 << 19, kTasksPerThread = 4;
  return threads == 1 ? 1 : static_cast<std::int64_t>(std::clamp(work / kLeastWork, 1.0, threads * kTasksPerThread));
}

}  // namespace kerata::backends::cpu
