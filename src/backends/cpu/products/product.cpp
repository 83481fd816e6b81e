#include <numeric>

#include "backends/cpu/products/mask.h"
#include "backends/cpu/products/zeros.h"
#include "backends/cpu/simd/reduce.h"
#include "backends/cpu/steps/expression.h"
#include "backends/cpu/steps/steps.h"

namespace kerata::backends::cpu {
namespace {

// The product itself is never stored: the group's elementwise ops take each tile while it is in cache. For a weight's
// gradient, those ops are the optimizer.
class Product {
 public:
  Product(StepBuilder& step, const Group& group, const graph::Value& mask)
      : plan_(read_factors(step, *group.anchor), step.lowering().threads(), mask != nullptr),
        epilogue_(step, group),
        rows_(plan_.factors.lhs.rows),
        columns_(plan_.factors.rhs.columns),
        size_(group.anchor->shape().elements()),
        rows_at_once_(rows_to_stage(columns_)),
        staging_(step.reserve_scratch((kStagedFloats + simd::kGranule) * 4)) {
    if (plan_.can_mask) mask_ = step.read_in_order(mask);
    const std::int64_t depth = plan_.factors.lhs.columns;
    step.count_flops(2.0 * static_cast<double>(size_) * static_cast<double>(depth));
    // Only the left operand's zeros can be skipped. A result that is small beside its operands is cheap to transpose,
    // and then either can be the left one.
    if (depth >= 4 * std::max(rows_, columns_)) swapped_.emplace(plan_.factors.swapped(), step.lowering().threads());
    if (swapped_) partials_ = step.write_bytes(std::max(plan_.tiling.parts, swapped_->tiling.parts) * size_ * 4);
    tile_ = step.reserve_scratch(std::max(plan_.layout.bytes, swapped_ ? swapped_->layout.bytes : 0));
  }

  void operator()(const Frame& frame) const {
    const Method method = choose_method(plan_, frame, mask_);
    if (swapped_) {
      const Method other = choose_method(*swapped_, frame, mask_);
      if (other.cost < kWorthSwapping * method.cost) return run_in_parts(frame, *swapped_, other.skip);
    }
    if (plan_.tiling.parts > 1) return run_in_parts(frame, plan_, method.skip);
    for_each_tile(frame, plan_, method.skip,
                  [&](const Tile& tile, std::byte* scratch) { finish(frame, tile, scratch); });
  }

 private:
  static constexpr std::int64_t kStagedFloats = 2048;
  static constexpr double kWorthSwapping = 0.9;

  // If possible, a whole number of granules.
  static std::int64_t rows_to_stage(std::int64_t columns) {
    const std::int64_t most = std::max<std::int64_t>(kStagedFloats / columns, 1),
                       unit = simd::kGranule / std::gcd(columns, simd::kGranule);
    return most < unit ? most : most - most % unit;
  }

  template <class Use>
  void for_each_tile(const Frame& frame, const ProductPlan& plan, Skip skip, const Use& use) const {
    const Tiling& tiling = plan.tiling;
    const std::int64_t cost = tiling.tile_rows * tiling.tile_columns * (1 + tiling.part_depth / 16);
    frame.for_each_range(plan.tasks(), cost, 1, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
      for (std::int64_t task = begin; task < end; ++task) {
        Tile tile(plan, frame, task, scratch + tile_);
        skip == Skip::ZerosOfMask ? tile.compute_masked(frame.at<float>(mask_))
                                  : tile.compute(skip == Skip::ZerosOfLhs);
        use(tile, scratch);
      }
    });
  }

  void finish(const Frame& frame, const Tile& tile, std::byte* scratch) const {
    const simd::Block& block = tile.block;
    const std::int64_t first = (tile.batch * rows_ + block.row) * columns_ + block.column;
    if (const std::optional<Place> out = epilogue_.only_stores_to()) {
      for (std::int64_t row = 0; row < block.rows; row += rows_at_once_) {
        tile.copy_rows(row, std::min(rows_at_once_, block.rows - row), frame.at<float>(*out) + first + row * columns_,
                       columns_);
      }
      return;
    }
    const bool whole_rows = block.columns == columns_;
    Evaluator evaluator(epilogue_, frame, scratch, whole_rows ? Expression::kBlock : columns_);
    auto* staged = reinterpret_cast<float*>(scratch + staging_);
    const std::int64_t at_once = whole_rows ? rows_at_once_ : 1;
    for (std::int64_t row = 0; row < block.rows; row += at_once) {
      const std::int64_t rows = std::min(at_once, block.rows - row);
      tile.copy_rows(row, rows, staged, block.columns);
      evaluator.run(first + row * columns_, rows * block.columns, staged);
    }
  }

  void run_in_parts(const Frame& frame, const ProductPlan& plan, Skip skip) const {
    auto* partials = frame.at<float>(partials_);
    for_each_tile(frame, plan, skip, [&](const Tile& tile, std::byte*) {
      float* matrix = partials + tile.part * size_ + tile.batch * rows_ * columns_;
      if (&plan == &plan_) {
        tile.copy_rows(0, tile.block.rows, matrix + tile.block.row * columns_ + tile.block.column, columns_);
      } else {
        tile.copy_transposed(matrix + tile.block.column * columns_ + tile.block.row, columns_);
      }
    });
    const std::int64_t parts = plan.tiling.parts;
    frame.for_each_range(size_, parts, kStagedFloats, [&](std::int64_t begin, std::int64_t end, std::byte* scratch) {
      Evaluator evaluator(epilogue_, frame, scratch);
      auto* staged = reinterpret_cast<float*>(scratch + staging_);
      for (std::int64_t at = begin; at < end; at += kStagedFloats) {
        const std::int64_t count = std::min(kStagedFloats, end - at);
        std::copy_n(partials + at, count, staged);
        for (std::int64_t part = 1; part < parts; ++part) sum_.columns(partials + part * size_ + at, 1, count, staged);
        evaluator.run(at, count, staged);
      }
    });
  }

  ProductPlan plan_;
  std::optional<ProductPlan> swapped_;
  Expression epilogue_;
  simd::Fold sum_ = simd::fold(graph::Reduction::Sum, DType::Float32);
  std::int64_t rows_, columns_, size_, rows_at_once_;
  std::int64_t staging_, tile_ = 0;  // In the scratch.
  Place mask_, partials_;
};

}  // namespace

void lower_product(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, *group.anchor, group.elementwise.size());
  step.finish(Product(step, group, find_mask(group)));
}

}  // namespace kerata::backends::cpu
