#include "backends/cpu/products/zeros.h"

#include <array>
#include <random>

namespace kerata::backends::cpu {
namespace {

double sample_share_of_nonzeros(const ProductPlan& plan, const Frame& frame) {
  constexpr std::int64_t kSamples = 96, kSampleWidth = 16;
  const Operand& operand = plan.factors.lhs;
  const simd::Block whole = operand.stored({0, operand.rows, 0, operand.columns});
  const std::int64_t width = std::min(kSampleWidth, whole.columns);
  std::minstd_rand random;
  const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random()) % limit; };

  std::array<float, 2 * kSampleWidth> spare{};
  std::int64_t nonzeros = 0;
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    const simd::Block block{below(whole.rows), 1, below(whole.columns / width) * width, width};
    const float* row = frame.at<float>(operand.place) + below(plan.factors.batch) * operand.batch_stride;
    if (operand.patches) {
      plan.packing.locate(*operand.patches, row, block, &row, spare.data(), 0);
    } else {
      row += block.row * operand.stride + block.column;
    }
    for (std::int64_t i = 0; i < width; ++i) nonzeros += row[i] != 0 ? 1 : 0;
  }
  return static_cast<double>(nonzeros) / static_cast<double>(kSamples * width);
}

}  // namespace

Method choose_method(const ProductPlan& plan, const Frame& frame) {
  // Fitted to timings with AVX2. The first three are for each vector packed.
  constexpr double kCopy = 3, kTranspose = 5, kCompress = 8, kPerNonzero = 10.5, kPerSparseRow = 50;
  constexpr double kLeastWorthSampling = 1 << 18;
  const auto& [lhs, rhs, batch] = plan.factors;
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  const std::int64_t lanes = plan.multiply.panel_width / simd::kPanelVectors;
  const double lhs_size = real(batch * lhs.rows * lhs.columns), rhs_size = real(batch * rhs.rows * rhs.columns);
  const double lhs_vectors = lhs_size * real(plan.tiling.column_tiles) / real(lanes);
  const double packing = rhs_size * real(plan.tiling.row_tiles) / real(lanes) * (rhs.transposed ? kTranspose : kCopy) +
                         lhs_vectors * (lhs.transposed ? kTranspose : 0);

  const Method dense{false, packing + lhs_size * real(divide_up(rhs.columns, lanes))};
  const auto sparse = [&](double nonzeros) {
    const double panels = real(divide_up(rhs.columns, plan.multiply.panel_width));
    const double per_element = nonzeros * kPerNonzero + kPerSparseRow / real(plan.tiling.panel_depth);
    return Method{true, packing + lhs_vectors * kCompress + lhs_size * panels * per_element};
  };
  if (dense.cost < kLeastWorthSampling || sparse(0).cost >= dense.cost) return dense;
  const Method skipping = sparse(sample_share_of_nonzeros(plan, frame));
  return skipping.cost < dense.cost ? skipping : dense;
}

}  // namespace kerata::backends::cpu
