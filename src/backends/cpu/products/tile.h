#pragma once

#include "backends/cpu/products/tiling.h"
#include "backends/cpu/simd/bf16.h"

namespace kerata::backends::cpu {

// All that is known of a product before it runs.
struct ProductPlan {
  ProductPlan(const Factors& factors, const Settings& settings, bool has_mask = false);

  std::int64_t tasks() const { return factors.batch * tiling.tiles() * tiling.parts; }

  // The columns of the result that Tile::compute_masked() takes at once.
  // Their panel takes half of a first-level cache, unless it would then have fewer rows than a mask has bits.
  std::int64_t masked_span() const { return std::max(4096 / multiply.panel_width, simd::Nonzeros::kMaskBits); }

  // How many words hold so many elements along the depth.
  std::int64_t words(std::int64_t depth) const { return bf16 ? (depth + 1) / 2 : depth; }

  Factors factors;
  simd::Packing packing = simd::packing();
  simd::Multiply multiply = simd::multiply();
  std::optional<simd::Bf16> bf16;  // Only if the product is to use it.
  Tiling tiling;
  bool can_mask;

  // Where a Tile's buffers are in its scratch.
  struct Layout {
    std::int64_t sums, panel, lhs, spare, paired, nonzeros, lhs_rows, found_rows, partials, bytes;
  } layout{};
};

// One task of a product. Its sums are kept panel by panel, so that each kernel call passes over them in order.
class Tile {
 public:
  Tile(const ProductPlan& plan, const Frame& frame, std::int64_t task, std::byte* scratch);

  void compute(bool skip_zeros);
  // Computes the elements at which `mask`, an array like the result, is not zero. The others become zero.
  void compute_masked(const float* mask);

  // Copies `rows` rows of the tile, from its row `first`.
  void copy_rows(std::int64_t first, std::int64_t rows, float* out, std::int64_t stride) const;
  void copy_transposed(float* out, std::int64_t stride) const;

  std::int64_t batch, part;
  simd::Block block;  // Of the result.

 private:
  template <class T>
  T* buffer(std::int64_t offset) const {
    return reinterpret_cast<T*>(scratch_ + offset);
  }

  const float* data(const Operand& operand) const { return operand.matrix(*frame_, batch); }
  void list_for_prefetch(const Operand& operand, const float* data, const simd::Block& stored);

  bool try_compute(bool skip_zeros);
  simd::Block lhs_block(std::int64_t depth) const;
  simd::Block rhs_block(std::int64_t depth, std::int64_t column) const;
  simd::Rows locate(const Operand& operand, const simd::Block& stored, const float** rows) const;
  void pack(const Operand& operand, const simd::Block& block, float* out, std::int64_t stride) const;
  enum class Depth { AlongRows, AlongColumns };
  void pack_words(const Operand& operand, const simd::Block& block, Depth depth, float* out, std::int64_t stride) const;
  const float* prepare_panel(const simd::Block& rhs) const;
  simd::Rows prepare_rows(const simd::Block& lhs, bool mark_nonzeros) const;
  simd::Nonzeros nonzeros(std::int64_t width) const;
  simd::Prefetches upcoming(std::int64_t depth, std::int64_t column);
  float* sums(std::int64_t column) const;
  simd::Rows sum_rows(std::int64_t column, std::int64_t first, std::int64_t rows) const;

  const ProductPlan* plan_;
  const Frame* frame_;
  std::byte* scratch_;
  std::int64_t depth_begin_, depth_end_;
  simd::PrefetchList list_;
};

}  // namespace kerata::backends::cpu
