// The products with a recurrence's weights. The lanes beyond the units may hold anything: they never meet the others,
// since no product's depth includes them.

#include "backends/cpu/recurrent/weights.h"

namespace kerata::backends::cpu::recurrent {
namespace {

simd::Prefetches prefetches_for(RowGroup& group, const Piece& piece, std::int64_t steps) {
  return group.ahead.take(steps * group.rows * piece.rows * piece.columns);
}

}  // namespace

void Weights::apply_dropout(const RowGroup& group, const Piece& piece, std::int64_t steps, Strided from, Strided to,
                            bool adds) const {
  const bool is_input = piece.weight == kKernel;
  const std::int64_t width = is_input ? r_.features : r_.units, stride = factors_of(piece.weight) * width;
  const float* factors = group.frame.at<float>(places_[is_input ? kInputFactors : kStateFactors]) + group.row * stride +
                         *piece.factor * width + piece.row;
  for (std::int64_t first = 0; first < steps * group.rows; first += group.rows) {
    move_({from.first + first * from.stride, from.stride, to.first + first * to.stride, to.stride, group.rows,
           piece.rows, adds, factors, stride});
  }
}

Strided Weights::left_side(const RowGroup& group, const Piece& piece, std::int64_t steps, Strided source) const {
  source.first += piece.from;
  if (!piece.factor) return source;
  const Strided dropped{group.buffer(dropped_buffer_), dropped_stride_};
  apply_dropout(group, piece, steps, source, dropped, false);
  return dropped;
}

void Weights::multiply(RowGroup& group, Stage stage, std::int64_t steps, Strided source, float* records) const {
  for (const Piece& piece : pieces(stage)) {
    const Strided left = left_side(group, piece, steps, source);
    const bool packed = is_packed(piece);
    direct_.multiply({.height = steps * group.rows,
                      .depth = piece.rows,
                      .width = packed ? padded(piece.columns) : piece.columns,
                      .lhs = left.first,
                      .rhs = packed ? group.frame.at<float>(packed_) + piece.offset : corner_of(group.frame, piece),
                      .rhs_stride = columns_,
                      .out = records + piece.to,
                      .out_stride = r_.stride,
                      .accumulate = piece.adds,
                      .lhs_row_stride = left.stride,
                      .rhs_is_packed = packed,
                      .prefetches = prefetches_for(group, piece, steps)});
  }
}

void Weights::multiply_back(RowGroup& group, Stage stage, std::int64_t steps, const float* gradients,
                            Strided of_source) const {
  for (const Piece& piece : pieces(stage)) {
    const Strided target{of_source.first + piece.from, of_source.stride};
    const Strided out = piece.factor ? Strided{group.buffer(dropped_buffer_), dropped_stride_} : target;
    direct_.multiply({.height = steps * group.rows,
                      .depth = piece.columns,
                      .width = padded(piece.rows),
                      .lhs = gradients + piece.to,
                      .rhs = group.frame.at<float>(packed_) + piece.offset,
                      .out = out.first,
                      .out_stride = out.stride,
                      .accumulate = piece.adds_back && !piece.factor,
                      .lhs_row_stride = r_.stride,
                      .rhs_is_packed = true,
                      .prefetches = prefetches_for(group, piece, steps)});
    if (piece.factor) apply_dropout(group, piece, steps, out, target, piece.adds_back);
  }
}

Strided Weights::turned(const RowGroup& group, Strided matrix, std::int64_t rows, std::int64_t columns) const {
  std::array<const float*, Shares::kMostChunkRecords> starts{};
  for (std::int64_t i = 0; i < rows; ++i) starts[i] = matrix.first + i * matrix.stride;
  packing_.transpose(starts.data(), rows, columns, group.buffer(turned_buffer_), turned_stride_);
  return {group.buffer(turned_buffer_), turned_stride_};
}

void Weights::add_gradients(RowGroup& group, Stage stage, std::int64_t steps, Strided source, const float* gradients,
                            float* sums) const {
  const std::int64_t records = steps * group.rows;
  const Piece* before = nullptr;
  Strided left;
  for (const Piece& piece : pieces(stage)) {
    if (before == nullptr || before->from != piece.from || before->factor != piece.factor) {
      left = left_side(group, piece, steps, source);
      if (packs_chunks_) left = turned(group, left, records, piece.rows);
    }
    before = &piece;
    float* panels = group.buffer(panel_buffer_);
    if (packs_chunks_) direct_.pack(gradients + piece.to, r_.stride, false, records, padded(piece.columns), panels);
    direct_.multiply({.height = piece.rows,
                      .depth = records,
                      .width = padded(piece.columns),
                      .lhs = left.first,
                      .rhs = packs_chunks_ ? panels : gradients + piece.to,
                      .rhs_stride = r_.stride,
                      .out = sums + piece.offset,
                      .out_stride = padded(piece.columns),
                      .accumulate = true,
                      .lhs_row_stride = packs_chunks_ ? left.stride : 1,
                      .lhs_depth_stride = packs_chunks_ ? 1 : left.stride,
                      .rhs_is_packed = packs_chunks_,
                      .prefetches = prefetches_for(group, piece, steps)});
  }
}

void Weights::add_bias_gradient(std::int64_t records, const float* gradients, float* sums) const {
  constexpr float kOne = 1;
  direct_.multiply({.height = 1,
                    .depth = records,
                    .width = bias_width_,
                    .lhs = &kOne,
                    .rhs = gradients,
                    .rhs_stride = r_.stride,
                    .out = sums + bias_offset_,
                    .accumulate = true,
                    .lhs_depth_stride = 0});
}

}  // namespace kerata::backends::cpu::recurrent
