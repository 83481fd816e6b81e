#include "backends/cpu/products/tiled_product.h"

#include <numeric>

#include "backends/cpu/products/direct_product.h"
#include "backends/cpu/products/mask.h"
#include "backends/cpu/products/winograd.h"
#include "backends/cpu/products/zeros.h"

namespace kerata::backends::cpu {
namespace {

class TiledStep {
 public:
  TiledStep(StepBuilder& step, const Group& group, const graph::Value& mask)
      : plan_(read_factors(step, *group.anchor), step.lowering().settings(), mask != nullptr),
        winograd_(suits_winograd(*group.anchor) ? std::optional(plan_winograd(step, group)) : std::nullopt),
        epilogue_(step, group),
        rows_(plan_.factors.lhs.rows),
        columns_(plan_.factors.rhs.columns),
        size_(group.anchor->shape().elements()),
        rows_at_once_(rows_to_stage(columns_)) {
    const Settings& settings = step.lowering().settings();
    if (plan_.can_mask) mask_ = step.read_in_order(mask);
    step.count_flops(plan_.factors.flops());
    if (!plan_.bf16 && DirectProduct::suits_large(plan_.factors, false)) dense_.emplace(step, plan_.factors, false);
    // Only the left operand's zeros can be skipped. A result that is small beside its operands is cheap to transpose,
    // and then either can be the left one.
    if (plan_.factors.lhs.columns >= 4 * std::max(rows_, columns_)) swapped_.emplace(plan_.factors.swapped(), settings);
    if (swapped_) partials_ = step.write_bytes(std::max(plan_.tiling.parts, swapped_->tiling.parts) * size_ * 4);
    tile_ = step.reserve_scratch(std::max(plan_.layout.bytes, swapped_ ? swapped_->layout.bytes : 0));
  }

  void operator()(const Frame& frame) const {
    const Method method = choose_method(plan_, frame, mask_);
    const Method other = swapped_ ? choose_method(*swapped_, frame, mask_) : method;
    if (winograd_ && winograd_->cost < std::min(method.cost, other.cost)) return winograd_->run(frame, epilogue_);
    const bool swaps = other.cost < kWorthSwapping * method.cost;
    if (dense_ && (swaps ? other : method).skip == Skip::Nothing) return dense_->run(frame, epilogue_);
    if (swaps) return run_in_parts(frame, *swapped_, other.skip);
    if (plan_.tiling.parts > 1) return run_in_parts(frame, plan_, method.skip);
    for_each_tile(frame, plan_, method.skip, [&](const Tile& tile, Evaluator& evaluator, std::byte* scratch) {
      finish(frame, tile, evaluator, scratch);
    });
  }

 private:
  static constexpr double kWorthSwapping = 0.9;

  // If possible, a whole number of granules.
  static std::int64_t rows_to_stage(std::int64_t columns) {
    const std::int64_t most = std::max<std::int64_t>(Epilogue::kStagedFloats / columns, 1),
                       unit = simd::kGranule / std::gcd(columns, simd::kGranule);
    return most < unit ? most : most - most % unit;
  }

  template <class Use>
  void for_each_tile(const Frame& frame, const ProductPlan& plan, Skip skip, const Use& use) const {
    const Tiling& tiling = plan.tiling;
    const std::int64_t cost = tiling.tile_rows * tiling.tile_columns * (1 + tiling.part_depth / 16);
    epilogue_.expression().for_each_range(
        frame, plan.tasks(), cost, 1,
        [&](Evaluator& evaluator, std::int64_t begin, std::int64_t end, std::byte* scratch) {
          for (std::int64_t task = begin; task < end; ++task) {
            Tile tile(plan, frame, task, scratch + tile_);
            skip == Skip::ZerosOfMask ? tile.compute_masked(frame.at<float>(mask_))
                                      : tile.compute(skip == Skip::ZerosOfLhs);
            use(tile, evaluator, scratch);
          }
        });
  }

  void finish(const Frame& frame, const Tile& tile, Evaluator& evaluator, std::byte* scratch) const {
    const simd::Block& block = tile.block;
    const std::int64_t first = (tile.batch * rows_ + block.row) * columns_ + block.column;
    if (const std::optional<Place> home = epilogue_.expression().passes_through_to()) {
      // A few rows at a time, so that they are still in cache if their sums are wanted.
      constexpr std::int64_t kRowsAtOnce = 16;
      const bool adds_up = !epilogue_.expression().only_stores_to();
      for (std::int64_t row = 0, at_once = std::max(rows_at_once_, kRowsAtOnce); row < block.rows; row += at_once) {
        const std::int64_t rows = std::min(at_once, block.rows - row), at = first + row * columns_;
        float* out = frame.at<float>(*home) + at;
        tile.copy_rows(row, rows, out, columns_);
        if (adds_up) evaluator.run_rows(at, rows, block.columns, columns_, out, columns_);
      }
      return;
    }
    const bool whole_rows = block.columns == columns_;
    if (!whole_rows) evaluator.set_lookahead(columns_);
    float* staged = epilogue_.staging(scratch);
    const std::int64_t at_once = whole_rows ? rows_at_once_ : rows_to_stage(block.columns);
    for (std::int64_t row = 0; row < block.rows; row += at_once) {
      const std::int64_t rows = std::min(at_once, block.rows - row);
      tile.copy_rows(row, rows, staged, block.columns);
      evaluator.run_rows(first + row * columns_, rows, block.columns, columns_, staged, block.columns);
    }
  }

  void run_in_parts(const Frame& frame, const ProductPlan& plan, Skip skip) const {
    auto* partials = frame.at<float>(partials_);
    for_each_tile(frame, plan, skip, [&](const Tile& tile, Evaluator&, std::byte*) {
      float* matrix = partials + tile.part * size_ + tile.batch * rows_ * columns_;
      if (&plan == &plan_) {
        tile.copy_rows(0, tile.block.rows, matrix + tile.block.row * columns_ + tile.block.column, columns_);
      } else {
        tile.copy_transposed(matrix + tile.block.column * columns_ + tile.block.row, columns_);
      }
    });
    epilogue_.run_on_sum(frame, partials, plan.tiling.parts);
  }

  ProductPlan plan_;
  std::optional<ProductPlan> swapped_;
  std::optional<Winograd> winograd_;
  std::optional<DirectProduct> dense_;
  Epilogue epilogue_;
  std::int64_t rows_, columns_, size_, rows_at_once_;
  std::int64_t tile_ = 0;  // In the scratch.
  Place mask_, partials_;
};

}  // namespace

void lower_tiled_product(Lowering& lowering, const Group& group) {
  StepBuilder step(lowering, group);
  step.finish(TiledStep(step, group, find_mask(group)));
}

}  // namespace kerata::backends::cpu
