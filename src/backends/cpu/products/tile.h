#pragma once

#include "backends/cpu/products/tiling.h"
#include "backends/cpu/simd/multiply.h"

namespace kerata::backends::cpu {

// All that is known of a product before it runs.
struct ProductPlan {
  ProductPlan(const Factors& factors, int threads, bool has_mask = false);

  std::int64_t tasks() const { return factors.batch * tiling.tiles() * tiling.parts; }

  // The columns of the result that Tile::compute_masked() takes at once.
  std::int64_t masked_span() const { return std::min<std::int64_t>(kPanelFloats / multiply.panel_width, 128); }

  Factors factors;
  simd::Packing packing = simd::packing();
  simd::Multiply multiply = simd::multiply();
  Tiling tiling;
  bool can_mask;

  // Where a Tile's buffers are in its scratch.
  struct Layout {
    std::int64_t sums, panel, lhs, spare, values, offsets, ends, lhs_rows, found_rows, upcoming, partials, bytes;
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

  const float* data(const Operand& operand) const {
    return frame_->at<float>(operand.place) + batch * operand.batch_stride;
  }
  static const float** list_for_prefetch(const Operand& operand, const float* data, const simd::Block& stored,
                                         const float** list);

  bool try_compute(bool skip_zeros);
  simd::Block lhs_block(std::int64_t depth) const;
  simd::Block rhs_block(std::int64_t depth, std::int64_t column) const;
  simd::Rows locate(const Operand& operand, const simd::Block& stored, const float** rows) const;
  void pack(const Operand& operand, const simd::Block& block, float* out, std::int64_t stride) const;
  void prepare_dense(const simd::Block& lhs) const;
  void prepare_sparse(const simd::Block& lhs) const;
  simd::SparseRows sparse_rows() const;
  std::span<const float* const> upcoming(std::int64_t depth, std::int64_t column) const;
  float* sums(std::int64_t column) const;
  simd::Rows sum_rows(std::int64_t column, std::int64_t first, std::int64_t rows) const;

  const ProductPlan* plan_;
  const Frame* frame_;
  std::byte* scratch_;
  std::int64_t depth_begin_, depth_end_;
};

}  // namespace kerata::backends::cpu
