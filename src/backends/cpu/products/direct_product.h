#pragma once

#include "backends/cpu/products/epilogue.h"
#include "backends/cpu/products/operand.h"
#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {

// A dense product that reads its left operand where it lies, a few rows at a time, and hands each finished strip of
// the result to the epilogue. The part of the right operand that is in use stays in cache.
class DirectProduct {
 public:
  // Whether the product is small, shallow, narrow or has few rows, so that no other method would repay its packing.
  // A first convolution over one or three channels is, and so is its kernel's gradient.
  static bool is_unrivalled(const Factors& factors);
  // Whether this is the best of the dense methods for a larger product. A `fixed` right operand is packed only once.
  static bool suits_large(const Factors& factors, bool fixed);

  DirectProduct(StepBuilder& step, const Factors& factors, bool fixed);

  void run(const Frame& frame, const Epilogue& epilogue) const;

 private:
  // Where the right operand is packed, if it is: into panels of `panel_width_` columns, each of them contiguous.
  enum class Packed { Nowhere, InScratch, InArena, ForKeeps };

  struct Task {
    std::int64_t batch, part;
    simd::Block block;
  };

  void cut_small(int threads);
  void cut_large(int threads);
  Task task_at(std::int64_t number) const;
  float* panels(const Frame& frame, std::byte* scratch) const;
  void pack_panel(const Frame& frame, std::int64_t batch, std::int64_t column, std::byte* scratch) const;
  void prefetch(const Frame& frame, const Task& task, const Evaluator& evaluator, std::int64_t share,
                std::int64_t shares) const;
  void run_task(const Frame& frame, const Task& task, std::optional<Place> home, Evaluator& evaluator,
                std::byte* scratch) const;

  Factors factors_;
  simd::Direct direct_ = simd::direct();
  simd::Packing packing_ = simd::packing();
  std::vector<std::int32_t> row_offsets_, depth_offsets_;
  std::int64_t rows_, depth_, columns_;
  bool streams_;  // The operands or the result are too large to be in cache.
  bool tiny_;     // A second thread would lose more in moving them between caches than it saves.

  // Tasks go through a group of rows strip by strip, once for each tile of columns.
  std::int64_t strip_rows_ = 0, group_rows_ = 0, tile_columns_ = 0;
  std::int64_t strips_ = 0, groups_ = 0, column_tiles_ = 0;
  std::int64_t depth_at_once_ = 0, part_depth_ = 0, parts_ = 1;

  Packed packed_ = Packed::Nowhere;
  std::int64_t panel_width_ = direct_.pass_width;
  std::shared_ptr<std::byte> kept_panels_;
  Place panels_, partials_;
  std::int64_t sums_ = 0, own_panels_ = 0, stored_rows_ = 0;  // In the scratch.
};

}  // namespace kerata::backends::cpu
