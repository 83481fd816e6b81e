#include "backends/cpu/recurrent/weights.h"

namespace kerata::backends::cpu::recurrent {
namespace {

// Sections of a GRU's record.
constexpr int kGruCandidate = 2, kGruTerm = 3;
// From here on, a chunk no longer fits a core's caches, and each of its elements is used often enough to repay a copy.
constexpr std::int64_t kLeastColumnsToPackChunks = 512;

}  // namespace

Weights::Weights(StepBuilder& step, const graph::Node& node, const Recurrence& r, const Shares& shares)
    : r_(r),
      columns_(r.gates() * r.units),
      bias_elements_(node.operands[kBias]->shape().elements()),
      bias_width_(place_of_bias(bias_elements_ - r.units) + r.section),
      has_single_rows_(shares.group_rows == 1),
      packs_chunks_(r.gives_weight_gradients && columns_ >= kLeastColumnsToPackChunks) {
  const std::int64_t state = r.state_offset(0), term = kGruTerm * r.section;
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

  const std::int64_t most_rows = std::ranges::max(pieces_, {}, &Piece::rows).rows;
  if (packs_chunks_) {
    const std::int64_t most_columns = std::ranges::max(pieces_, {}, &Piece::columns).columns;
    turned_stride_ = spread_stride(shares.chunk_records);
    turned_buffer_ = step.reserve_scratch(most_rows * turned_stride_ * 4);
    panel_buffer_ = step.reserve_scratch(shares.chunk_records * padded(most_columns) * 4);
  }
  if (r.input_factors + r.state_factors == 0) return;
  for (const Operand factors : {kInputFactors, kStateFactors}) {
    if (node.operands[factors]->type.bytes() > 0) places_[factors] = step.read(node.operands[factors]);
  }
  dropped_stride_ = spread_stride(most_rows);
  dropped_buffer_ = step.reserve_scratch(shares.chunk_records * dropped_stride_ * 4);
}

void Weights::add_pieces(Stage stage, const Piece& block, int first_gate, int gates) {
  constexpr std::int64_t kLongestSide = 256;
  // A piece spans several gates only if they have one source, and no padding lies between them.
  const std::int64_t factors = factors_of(block.weight);
  const int gates_at_once = factors <= 1 && r_.units == r_.section ? gates : 1;
  const std::int64_t width = gates_at_once * r_.units;
  const std::int64_t rows = even_piece(block.rows, kLongestSide, simd::kWidestDirectPass);
  const std::int64_t columns = even_piece(width, kLongestSide, simd::kWidestDirectPass);
  for (std::int64_t row = 0; row < block.rows; row += rows) {
    for (int gate = 0; gate < gates; gate += gates_at_once) {
      for (std::int64_t column = 0; column < width; column += columns) {
        Piece& piece = pieces_.emplace_back(block);
        piece.row = row;
        piece.rows = std::min(rows, block.rows - row);
        piece.column = (first_gate + gate) * r_.units + column;
        piece.columns = std::min(columns, width - column);
        piece.from += row;
        piece.to += gate * r_.section + column;
        piece.adds |= row > 0;
        piece.adds_back |= gate + column > 0;
        if (factors > 0) piece.factor = (first_gate + gate) % factors;
        piece.offset = bias_offset_;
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

const float* Weights::corner_of(const Frame& frame, const Piece& piece) const {
  return frame.at<float>(places_[piece.weight]) + piece.row * columns_ + piece.column;
}

// One row is multiplied fastest by the wide rows of the weight itself, unless a panel is as wide.
bool Weights::is_packed(const Piece& piece) const {
  if (r_.is_gradient) return piece.weight != kKernel || r_.gives_input_gradient;
  const bool has_wide_panels = direct_.pass_width == simd::kWidestDirectPass;
  return !has_single_rows_ || ((piece.weight == kKernel || has_wide_panels) && r_.steps > simd::kDirectRows);
}

std::int64_t Weights::place_of_bias(std::int64_t i) const {
  const std::int64_t gate = i % columns_ / r_.units;
  return (i >= columns_ && gate == kGruCandidate ? kGruTerm : gate) * r_.section;
}

void Weights::pack(const Frame& frame) const {
  float* packed = frame.at<float>(packed_);
  const bool transposed = r_.is_gradient;
  const std::int64_t count = std::ssize(pieces_);
  frame.for_each_range(count, floats() / count, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
    for (const Piece& piece : std::span(pieces_).first(end).subspan(begin)) {
      if (!is_packed(piece)) continue;
      direct_.pack(corner_of(frame, piece), columns_, transposed, transposed ? piece.columns : piece.rows,
                   transposed ? piece.rows : piece.columns, packed + piece.offset);
    }
  });
  std::fill_n(packed + bias_offset_, bias_width_, 0.0F);
  for (std::int64_t i = 0; i < bias_elements_; i += r_.units) {
    move_({frame.at<float>(places_[kBias]) + i, 0, packed + bias_offset_ + place_of_bias(i), 0, 1, r_.units, true});
  }
}

void Weights::sum_gradients(const Frame& frame, const float* sets, std::int64_t count,
                            std::array<float*, kMask> out) const {
  for (const Piece& piece : pieces_) {
    const std::int64_t stride = padded(piece.columns);
    frame.for_each_range(piece.rows, count * stride, 1, [&](std::int64_t begin, std::int64_t end, std::byte*) {
      float* corner = out[piece.weight] + (piece.row + begin) * columns_ + piece.column;
      for (std::int64_t set = 0; set < count; ++set) {
        const float* sums = sets + set * floats() + piece.offset + begin * stride;
        move_({sums, stride, corner, columns_, end - begin, piece.columns, set > 0});
      }
    });
  }
  std::fill_n(out[kBias], bias_elements_, 0.0F);
  for (std::int64_t i = 0; i < bias_elements_; i += r_.units) {
    move_({sets + bias_offset_ + place_of_bias(i), floats(), out[kBias] + i, 0, count, r_.units, true});
  }
}

}  // namespace kerata::backends::cpu::recurrent
