#include "backends/cpu/recurrent/weights.h"

namespace kerata::backends::cpu::recurrent {
namespace {

// Sections of a GRU's record.
constexpr int kGruCandidate = 2, kGruTerm = 3;

}  // namespace

Weights::Weights(StepBuilder& step, const graph::Node& node, const Recurrence& r, const Shares& shares)
    : r_(r),
      columns_(r.gates() * r.units),
      bias_elements_(node.operands[kBias]->shape().elements()),
      bias_width_(place_of_bias(bias_elements_ - r.units) + r.section),
      has_single_rows_(shares.group_rows == 1) {
  const std::int64_t state = r.state_section(0) * r.section, term = kGruTerm * r.section;
  add_pieces(Stage::Input, {.weight = kKernel, .rows = r.features, .adds_back = r.has_term}, 0, r.gates());
  const bool is_gru = r.gates() == 3;
  const Piece gates{.rows = r.units, .from = state, .adds = true, .adds_back = is_gru};
  add_pieces(Stage::FirstPhase, gates, 0, is_gru ? kGruCandidate : r.gates());
  if (r.cell == simd::Cell::GruResetAfter) {
    add_pieces(Stage::FirstPhase, {.rows = r.units, .from = state, .to = term, .adds_back = true}, kGruCandidate, 1);
  } else if (is_gru) {
    const Piece candidate{.rows = r.units, .from = term, .to = kGruCandidate * r.section, .adds = true};
    add_pieces(Stage::SecondPhase, candidate, kGruCandidate, 1);
  }
  for (const Operand weight : {kKernel, kRecurrentKernel, kBias}) places_[weight] = step.read(node.operands[weight]);
  packed_ = step.write_bytes(floats() * 4);
}

void Weights::add_pieces(Stage stage, Piece block, int first_gate, int gates) {
  constexpr std::int64_t kLongestSide = 256;
  // A piece spans several gates only if no padding lies between them.
  const int gates_at_once = r_.units == r_.section ? gates : 1;
  const std::int64_t width = gates_at_once * r_.units;
  const std::int64_t rows = even_piece(block.rows, kLongestSide, simd::kWidestDirectPass);
  const std::int64_t columns = even_piece(width, kLongestSide, simd::kWidestDirectPass);
  for (std::int64_t row = 0; row < block.rows; row += rows) {
    for (int gate = 0; gate < gates; gate += gates_at_once) {
      for (std::int64_t column = 0; column < width; column += columns) {
        const Piece& piece = pieces_.emplace_back(Piece{.weight = block.weight,
                                                        .row = row,
                                                        .rows = std::min(rows, block.rows - row),
                                                        .column = (first_gate + gate) * r_.units + column,
                                                        .columns = std::min(columns, width - column),
                                                        .from = block.from + row,
                                                        .to = block.to + gate * r_.section + column,
                                                        .adds = block.adds || row > 0,
                                                        .adds_back = block.adds_back || gate + column > 0,
                                                        .offset = bias_offset_});
        bias_offset_ += padded(piece.rows) * padded(piece.columns);
      }
    }
  }
  std::fill(stage_starts_.begin() + static_cast<int>(stage) + 1, stage_starts_.end(), pieces_.size());
}

std::span<const Piece> Weights::pieces(Stage stage) const {
  const auto i = static_cast<std::size_t>(stage);
  return std::span(pieces_).first(stage_starts_[i + 1]).subspan(stage_starts_[i]);
}

template <class Work>
void Weights::for_each_piece(const Frame& frame, const Work& work) const {
  const std::int64_t count = std::ssize(pieces_);
  frame.for_each_range(count, floats() / count, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
    std::for_each(pieces_.begin() + begin, pieces_.begin() + end, work);
  });
}

const float* Weights::corner_of(const Frame& frame, const Piece& piece) const {
  return frame.at<float>(places_[piece.weight]) + piece.row * columns_ + piece.column;
}

// One row is multiplied fastest by the wide rows of the weight itself.
bool Weights::is_packed(const Piece& piece) const {
  if (r_.is_gradient) return piece.weight != kKernel || r_.gives_input_gradient;
  return !has_single_rows_ || (piece.weight == kKernel && r_.steps > simd::kDirectRows);
}

std::int64_t Weights::place_of_bias(std::int64_t i) const {
  const std::int64_t gate = i % columns_ / r_.units;
  return (i >= columns_ && gate == kGruCandidate ? kGruTerm : gate) * r_.section;
}

void Weights::pack(const Frame& frame) const {
  float* packed = frame.at<float>(packed_);
  const bool transposed = r_.is_gradient;
  for_each_piece(frame, [&](const Piece& piece) {
    if (!is_packed(piece)) return;
    direct_.pack(corner_of(frame, piece), columns_, transposed, transposed ? piece.columns : piece.rows,
                 transposed ? piece.rows : piece.columns, packed + piece.offset);
  });
  std::fill_n(packed + bias_offset_, bias_width_, 0.0F);
  for (std::int64_t i = 0; i < bias_elements_; i += r_.units) {
    move_({frame.at<float>(places_[kBias]) + i, 0, packed + bias_offset_ + place_of_bias(i), 0, 1, r_.units, true});
  }
}

void Weights::sum_gradients(const Frame& frame, const float* sets, std::int64_t count,
                            std::array<float*, kMask> out) const {
  for_each_piece(frame, [&](const Piece& piece) {
    float* corner = out[piece.weight] + piece.row * columns_ + piece.column;
    for (std::int64_t set = 0; set < count; ++set) {
      const float* sums = sets + set * floats() + piece.offset;
      move_({sums, padded(piece.columns), corner, columns_, piece.rows, piece.columns, set > 0});
    }
  });
  std::fill_n(out[kBias], bias_elements_, 0.0F);
  for (std::int64_t i = 0; i < bias_elements_; i += r_.units) {
    move_({sets + bias_offset_ + place_of_bias(i), floats(), out[kBias] + i, 0, count, r_.units, true});
  }
}

// The lanes beyond the units may hold anything. They never meet the others, since no product's depth includes them.
void Weights::multiply(const Frame& frame, Stage stage, Strided<const float> source, Records out) const {
  for (const Piece& piece : pieces(stage)) {
    const bool packed = is_packed(piece);
    direct_.multiply({.height = out.count,
                      .depth = piece.rows,
                      .width = packed ? padded(piece.columns) : piece.columns,
                      .lhs = source.first + piece.from,
                      .rhs = packed ? frame.at<float>(packed_) + piece.offset : corner_of(frame, piece),
                      .rhs_stride = columns_,
                      .out = out.first + piece.to,
                      .out_stride = r_.stride,
                      .accumulate = piece.adds,
                      .lhs_row_stride = source.stride,
                      .rhs_is_packed = packed,
                      .prefetches = out.prefetches(piece)});
  }
}

void Weights::multiply_back(const Frame& frame, Stage stage, Records gradients, Strided<float> of_source) const {
  for (const Piece& piece : pieces(stage)) {
    direct_.multiply({.height = gradients.count,
                      .depth = piece.columns,
                      .width = padded(piece.rows),
                      .lhs = gradients.first + piece.to,
                      .rhs = frame.at<float>(packed_) + piece.offset,
                      .out = of_source.first + piece.from,
                      .out_stride = of_source.stride,
                      .accumulate = piece.adds_back,
                      .lhs_row_stride = r_.stride,
                      .rhs_is_packed = true,
                      .prefetches = gradients.prefetches(piece)});
  }
}

void Weights::add_weight_gradients(Stage stage, Strided<const float> source, Records gradients, float* sums) const {
  for (const Piece& piece : pieces(stage)) {
    direct_.multiply({.height = piece.rows,
                      .depth = gradients.count,
                      .width = padded(piece.columns),
                      .lhs = source.first + piece.from,
                      .rhs = gradients.first + piece.to,
                      .rhs_stride = r_.stride,
                      .out = sums + piece.offset,
                      .out_stride = padded(piece.columns),
                      .accumulate = true,
                      .lhs_row_stride = 1,
                      .lhs_depth_stride = source.stride,
                      .prefetches = gradients.prefetches(piece)});
  }
}

void Weights::add_bias_gradient(Records gradients, float* sums) const {
  constexpr float kOne = 1;
  direct_.multiply({.height = 1,
                    .depth = gradients.count,
                    .width = bias_width_,
                    .lhs = &kOne,
                    .rhs = gradients.first,
                    .rhs_stride = r_.stride,
                    .out = sums + bias_offset_,
                    .accumulate = true,
                    .lhs_depth_stride = 0});
}

}  // namespace kerata::backends::cpu::recurrent
