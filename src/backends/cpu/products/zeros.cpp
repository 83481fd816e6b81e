#include "backends/cpu/products/zeros.h"

#include <array>
#include <random>

namespace kerata::backends::cpu {
namespace {

// Each sample is a cache miss, so it takes only a few if they show a share well above `most_wanted`.
double sample_share_of_nonzeros(const Operand& operand, const ProductPlan& plan, const Frame& frame,
                                double most_wanted) {
  constexpr std::int64_t kSamples = 96, kFirstSamples = 16, kSampleWidth = 16;
  constexpr double kWellAbove = 0.15;

  const simd::Block whole = operand.stored({0, operand.rows, 0, operand.columns});
  const std::int64_t width = std::min(kSampleWidth, whole.columns);
  std::minstd_rand random;
  const auto below = [&](std::int64_t limit) { return static_cast<std::int64_t>(random()) % limit; };

  std::array<float, 2 * kSampleWidth> spare{};
  std::int64_t nonzeros = 0;
  const auto share_after = [&](std::int64_t samples) {
    return static_cast<double>(nonzeros) / static_cast<double>(samples * width);
  };
  for (std::int64_t sample = 0; sample < kSamples; ++sample) {
    if (sample == kFirstSamples && share_after(sample) > most_wanted + kWellAbove) return share_after(sample);
    const simd::Block block{below(whole.rows), 1, below(whole.columns / width) * width, width};
    const float* row = operand.matrix(frame, below(plan.factors.batch));
    if (operand.patches) {
      plan.packing.locate(*operand.patches, row, block, &row, spare.data(), 0);
    } else {
      row += block.row * operand.stride + block.column;
    }
    for (std::int64_t i = 0; i < width; ++i) nonzeros += row[i] != 0 ? 1 : 0;
  }
  return share_after(kSamples);
}

}  // namespace

Method choose_method(const ProductPlan& plan, const Frame& frame, Place mask) {
  // Estimated from timings. The first four are for each vector.
  constexpr double kCopy = 3, kTranspose = 5, kMark = 4, kPerResult = 16, kPerNonzero = 10.5, kPerSparseRow = 50;
  // Two rows at once have two chains of multiply-adds, and one has not enough to keep the multipliers busy.
  const double per_wanted = plan.multiply.pairs_rows ? 13 : 19;
  const double saved_if_paired = plan.multiply.pairs_rows ? 0.2 : 0;
  constexpr double kLeastWorthSampling = 1 << 18;
  const Operand &lhs = plan.factors.lhs, &rhs = plan.factors.rhs;
  const auto real = [](std::int64_t value) { return static_cast<double>(value); };
  const std::int64_t width = plan.multiply.panel_width, lanes = width / simd::kPanelVectors, batch = plan.factors.batch;
  const double lhs_size = real(batch * lhs.rows * plan.words(lhs.columns)),
               result_size = real(batch * lhs.rows * rhs.columns);
  const double lhs_vectors = lhs_size * real(plan.tiling.column_tiles) / real(lanes);
  const double rhs_vectors = real(batch * rhs.rows * rhs.columns) * real(plan.tiling.row_tiles) / real(lanes);
  const double packing = rhs_vectors * (rhs.transposed ? kTranspose : kCopy) +
                         lhs_vectors * ((lhs.transposed ? kTranspose : 0) + (plan.bf16 ? 2 * kCopy : 0));

  Method best{Skip::Nothing, packing + lhs_size * real(divide_up(rhs.columns, lanes))};
  if (best.cost < kLeastWorthSampling) return best;
  // A method costs `fixed`, and `variable` times the share of `operand` that is not zero.
  const auto consider = [&](Skip skip, const Operand& operand, double fixed, double variable) {
    if (fixed >= best.cost) return;
    double share =
        sample_share_of_nonzeros(operand, plan, frame, (best.cost - fixed) / (variable * (1 - saved_if_paired)));
    if (plan.bf16 && skip == Skip::ZerosOfLhs) share *= 2 - share;  // A pair is skipped only if both are zero.
    const double cost = fixed + variable * share * (1 - saved_if_paired * share);
    if (cost < best.cost) best = {skip, cost};
  };

  // Only a direct product stores its results without a copy, and behind its arithmetic.
  const bool is_direct = !plan.bf16 && !lhs.patches && !rhs.patches;
  const double storing = is_direct ? result_size * kPerResult / real(lanes) : 0;
  const double visits = lhs_size * real(divide_up(rhs.columns, width));
  consider(Skip::ZerosOfLhs, lhs,
           packing + storing + lhs_vectors * kMark + visits * kPerSparseRow / real(plan.words(plan.tiling.panel_depth)),
           visits * kPerNonzero);
  if (plan.can_mask) {
    const double passes = real(divide_up(lhs.columns, width));
    consider(Skip::ZerosOfMask, {mask, lhs.rows, rhs.columns, false, lhs.rows * rhs.columns, rhs.columns},
             rhs_vectors * kCopy +
                 result_size * ((kMark + kCopy) / real(lanes) + passes * kPerSparseRow / real(plan.masked_span())),
             result_size * (passes + 1) * per_wanted);
  }
  return best;
}

}  // namespace kerata::backends::cpu
