#pragma once

#include "backends/cpu/compiler/lowering.h"
#include "backends/cpu/simd/attention.h"
#include "backends/cpu/simd/banded.h"
#include "backends/cpu/simd/packing.h"

// Attention in blocks. A unit is one head of the keys in one place of the batch. Its queries are those of all the heads
// that share these keys, step by step. A block of queries meets a tile of keys at a time.
namespace kerata::backends::cpu::attention {

using simd::kBandRows;
using simd::Span;

// An array of (batch..., heads, steps, any), with any strides.
struct ByHeads {
  // In elements: where a head starts.
  std::int64_t offset_of(std::int64_t batch, std::int64_t head) const;
  std::int64_t stride(int axis_from_end) const { return view.strides[view.strides.size() + axis_from_end]; }

  View view;
};

// Each worker's own copy of a matrix, with room for whole bands and vectors.
struct ScratchMatrix {
  ScratchMatrix() = default;
  ScratchMatrix(StepBuilder& step, std::int64_t rows, std::int64_t columns);

  std::int64_t offset = 0, columns = 0, stride = 0;
};

// What both directions know when they are compiled.
struct Problem {
  static constexpr std::int64_t kMostMasks = 6, kMostTileKeys = 256, kMostBlockRows = 48;

  // `operands` are those of the forward composite.
  Problem(StepBuilder& step, const graph::CompositeSpec& spec, std::span<const graph::Value> operands);

  // Settles the sizes of a block and a tile, and reserves their scratch. Few keys may make fewer tiles than asked.
  void cut(StepBuilder& step, std::int64_t least_tiles);

  bool can_hide() const { return is_causal || !query_masks.empty() || !key_masks.empty(); }
  // The blocks of so many rows share the fetching of a tile. These are the keys of the block that starts at `row`.
  Span share_of_tile(std::int64_t first_key, std::int64_t row, std::int64_t all_rows) const {
    return {first_key + row * tile_keys / all_rows,
            first_key + std::min(row + block_rows, all_rows) * tile_keys / all_rows};
  }
  // Of one product over the pairs that are not hidden for certain, for each element of its depth.
  double flops_of_depth() const;
  // As Frame::for_each_range() counts it.
  std::int64_t cost_of_unit() const { return rows * keys * (1 + (depth + value_depth) / 16); }

  bool is_causal, is_capped, gives_zeros;
  std::int64_t key_heads, group, units, steps, rows, keys, depth, value_depth;
  ByHeads query, key, value;
  Place scale, cap, kept_factor;
  std::optional<ByHeads> bias, kept;
  // Those that hide a query from all keys at once, and the others.
  std::vector<ByHeads> query_masks, key_masks;
  bool key_masks_differ = false;  // From one query of a unit to the next.

  std::int64_t block_rows = 0, tile_keys = 0;
  ScratchMatrix queries, turned_keys, scores;
  std::int64_t flags = 0;  // Where the scratch has a byte for each score.

  simd::Banded products = simd::banded();
  simd::Packing packing = simd::packing();
  simd::AttentionRows kernels = simd::attention_rows();
};

// For an array of (batch..., heads, steps, any) whose rows are contiguous, or are made so.
ByHeads read_by_heads(StepBuilder& step, const graph::Value& value);
// For a new array of (batch..., heads, steps, any).
ByHeads write_by_heads(StepBuilder& step, const graph::Type& type);
// For an array that is really (batch..., steps, heads, depth).
ByHeads with_steps_first(ByHeads array);

void lower_forward(StepBuilder& step, const graph::Value& node);
void lower_backward(StepBuilder& step, const graph::Value& node);

}  // namespace kerata::backends::cpu::attention
