#pragma once

#include "backends/cpu/products/blocking.h"
#include "backends/cpu/products/epilogue.h"
#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu {

// A dense product of plain matrices that goes through its left operand a strip of rows at a time, and hands each
// finished strip of the result to the epilogue. While it multiplies one strip, it fetches all that the next will touch.
class DirectProduct {
 public:
  // Whether the product is small, shallow, narrow or has few rows, so that skipping zeros would not repay its packing.
  static bool is_unrivalled(const Factors& factors);
  // Whether this method can compute a larger product. A `fixed` right operand is packed only once, and kept.
  static bool suits_large(const Factors& factors, bool fixed);

  DirectProduct(StepBuilder& step, const Factors& factors, bool fixed);

  void run(const Frame& frame, const Epilogue& epilogue) const;

 private:
  // A tile of one matrix of the result, over one block of the depth.
  struct Piece {
    simd::Block of_lhs() const { return {tile.row, tile.rows, depth_begin, depth}; }
    simd::Block of_rhs() const { return {depth_begin, depth, tile.column, tile.columns}; }

    std::int64_t batch = 0, part = 0;
    simd::Block tile;
    std::int64_t depth_begin = 0, depth = 0;  // Not positive if the piece is beyond the end.
    bool is_first = false, is_last = false;   // Of its part.
  };
  class Worker;

  std::int64_t pieces() const { return factors_.batch * cut_.parts * cut_.column_tiles * cut_.row_tiles * cut_.blocks; }
  void run_in_one_call(const Frame& frame, const Expression& expression) const;
  Piece piece_at(std::int64_t number) const;
  std::int64_t strips_together(const Frame& frame, std::int64_t cost) const;
  void pack_rhs(const Frame& frame, const Piece& piece, float* panels) const;
  float* kept_panels(const Piece& piece) const;

  Factors factors_;
  simd::Direct direct_ = simd::direct();
  simd::Packing packing_ = simd::packing();
  bool tiny_;  // A second thread would lose more in moving the arrays between caches than it saves.
  Blocking cut_;
  std::shared_ptr<std::byte> kept_panels_;
  Place partials_;
  std::int64_t sums_ = 0, panels_ = 0, packed_piece_ = 0, turned_ = 0, stored_rows_ = 0;  // In the scratch.
};

}  // namespace kerata::backends::cpu
