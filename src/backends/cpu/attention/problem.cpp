#include "backends/cpu/attention/problem.h"

#include "graph/attention.h"
#include "graph/ops.h"

namespace kerata::backends::cpu::attention {

namespace at = graph::attention;

std::int64_t ByHeads::offset_of(std::int64_t batch, std::int64_t head) const {
  std::int64_t offset = view.offset + head * stride(-3);
  for (std::size_t axis = view.sizes.size() - 3; axis-- > 0; batch /= view.sizes[axis]) {
    offset += batch % view.sizes[axis] * view.strides[axis];
  }
  return offset;
}

// With an odd number of cache lines in a row, a column is spread over all sets of a cache.
ScratchMatrix::ScratchMatrix(StepBuilder& step, std::int64_t rows, std::int64_t columns)
    : columns(columns), stride((divide_up(columns, simd::kScoreAlignment) | 1) * simd::kScoreAlignment) {
  offset = step.reserve_scratch(round_up(rows, kBandRows) * stride * 4);
}

ByHeads read_by_heads(StepBuilder& step, const graph::Value& value) {
  const View& view = step.lowering().view(value);
  if (view.slot == kIndices || (view.strides.back() != 1 && view.sizes.back() > 1)) step.lowering().copy(value);
  return {step.read_view(value)};
}

ByHeads write_by_heads(StepBuilder& step, const graph::Type& type) {
  return {View::row_major(step.write_bytes(type.bytes()).slot, type.shape.sizes())};
}

ByHeads with_steps_first(ByHeads array) {
  for (graph::Sizes* list : {&array.view.sizes, &array.view.strides}) std::swap(list->end()[-3], list->end()[-2]);
  return array;
}

Problem::Problem(StepBuilder& step, const graph::CompositeSpec& spec, std::span<const graph::Value> operands)
    : is_causal(spec.options[at::kIsCausal] != 0),
      is_capped(spec.options[at::kIsCapped] != 0),
      gives_zeros(spec.options[at::kGivesZeros] != 0),
      key_heads(operands[at::kKey]->shape()[-2]),
      group(operands[at::kQuery]->shape()[-2] / key_heads),
      units(operands[at::kKey]->shape().slice(0, -3).elements() * key_heads),
      steps(operands[at::kQuery]->shape()[-3]),
      rows(steps * group),
      keys(operands[at::kKey]->shape()[-3]),
      depth(operands[at::kKey]->shape()[-1]),
      value_depth(operands[at::kValue]->shape()[-1]),
      query(with_steps_first(read_by_heads(step, operands[at::kQuery]))),
      key(with_steps_first(read_by_heads(step, operands[at::kKey]))),
      value(with_steps_first(read_by_heads(step, operands[at::kValue]))),
      scale(step.read(operands[at::kScale])),
      cap(step.read(operands[at::kCap])),
      kept_factor(step.read(operands[at::kKeptFactor])) {
  if (graph::splat_value(operands[at::kBias]) != 0.0) bias = read_by_heads(step, operands[at::kBias]);
  if (graph::splat_value(operands[at::kKept]) != 1.0 || graph::splat_value(operands[at::kKeptFactor]) != 1.0) {
    kept = read_by_heads(step, operands[at::kKept]);
  }
  for (const graph::Value& mask : operands.subspan(at::kFirstMask)) {
    if (step.lowering().view(mask).strides.back() == 0) {
      query_masks.push_back({step.read_view(mask)});
    } else {
      const ByHeads& added = key_masks.emplace_back(read_by_heads(step, mask));
      key_masks_differ |= added.stride(-2) != 0 || (group > 1 && added.stride(-3) != 0);
    }
  }
}

void Problem::cut(StepBuilder& step, std::int64_t least_tiles) {
  block_rows = even_piece(rows, kMostBlockRows, kBandRows);
  // The gradient keeps five matrices of a tile's size in the second-level cache.
  constexpr std::int64_t kTileFloats = 16384, kUnit = simd::kScoreAlignment;
  const std::int64_t most_keys =
      std::min(kTileFloats / std::max(depth, value_depth), round_up(keys, kUnit) / least_tiles);
  tile_keys = even_piece(keys, std::clamp(most_keys / kUnit * kUnit, 2 * kUnit, kMostTileKeys), kUnit);
  queries = {step, block_rows, depth};
  turned_keys = {step, depth, tile_keys};
  scores = {step, block_rows, round_up(tile_keys, kBandRows)};
  flags = step.reserve_scratch(block_rows * tile_keys);
}

double Problem::flops_of_depth() const {
  const std::int64_t side = std::min(steps, keys);
  const std::int64_t pairs = is_causal ? side * (side + 1) / 2 + (steps - side) * keys : steps * keys;
  return 2 * static_cast<double>(units * group * pairs);
}

}  // namespace kerata::backends::cpu::attention
