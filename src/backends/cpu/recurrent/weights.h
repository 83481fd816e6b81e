#pragma once

#include <array>
#include <span>

#include "backends/cpu/recurrent/group.h"
#include "backends/cpu/recurrent/recurrence.h"
#include "backends/cpu/simd/direct.h"
#include "backends/cpu/simd/packing.h"

namespace kerata::backends::cpu::recurrent {

struct Strided {
  float* first = nullptr;
  std::int64_t stride = 0;
};

// When a product is due.
enum class Stage { Input, FirstPhase, SecondPhase };

// A part of a weight, which multiplies a stretch of the input or of a record into another stretch of the record.
struct Piece {
  Operand weight = kRecurrentKernel;
  std::int64_t row = 0, rows = 0, column = 0, columns = 0;
  std::int64_t from = 0, to = 0;
  bool adds = false, adds_back = false;  // Whether something is there already: at `to`, and in the gradient at `from`.
  std::optional<std::int64_t> factor{};  // Which of a row's factors of dropout its source has.
  std::int64_t offset = 0;               // Among the packed weights, and among their gradients.
};

// A recurrence's weights and their gradients, in the forms that its products want.
class Weights {
 public:
  Weights(StepBuilder& step, const graph::Node& node, const Recurrence& recurrence, const Shares& shares);

  // Of all pieces and the bias.
  std::int64_t floats() const { return bias_offset_ + round_up(bias_width_, kCacheLine / 4); }
  const float* bias(const Frame& frame) const { return frame.at<float>(packed_) + bias_offset_; }

  // For a gradient they are transposed.
  void pack(const Frame& frame) const;
  // Sums so many sets of gradients into an array for each weight.
  void sum_gradients(const Frame& frame, const float* sets, std::int64_t count, std::array<float*, kMask> out) const;

  // The products of a stage, for so many steps of a group. `source` is its inputs or its records, as the stage asks.
  void multiply(RowGroup& group, Stage stage, std::int64_t steps, Strided source, float* records) const;
  void multiply_back(RowGroup& group, Stage stage, std::int64_t steps, const float* gradients, Strided of_source) const;
  void add_gradients(RowGroup& group, Stage stage, std::int64_t steps, Strided source, const float* gradients,
                     float* sums) const;
  void add_bias_gradient(std::int64_t records, const float* gradients, float* sums) const;

 private:
  // The columns of some gates, from the place in the source to the place in the record that `block` has.
  void add_pieces(Stage stage, const Piece& block, int first_gate, int gates);
  std::span<const Piece> pieces(Stage stage) const;
  // The stretch of `source` that a piece multiplies, after dropout.
  Strided left_side(const RowGroup& group, const Piece& piece, std::int64_t steps, Strided source) const;
  void apply_dropout(const RowGroup& group, const Piece& piece, std::int64_t steps, Strided from, Strided to,
                     bool adds) const;
  Strided turned(const RowGroup& group, Strided matrix, std::int64_t rows, std::int64_t columns) const;
  std::int64_t factors_of(Operand weight) const { return weight == kKernel ? r_.input_factors : r_.state_factors; }
  const float* corner_of(const Frame& frame, const Piece& piece) const;
  bool is_packed(const Piece& piece) const;
  std::int64_t padded(std::int64_t floats) const { return round_up(floats, direct_.lanes); }
  // Where a record has the section that element i of the bias is added to.
  std::int64_t place_of_bias(std::int64_t i) const;

  Recurrence r_;
  simd::Direct direct_ = simd::direct();
  simd::Packing packing_ = simd::packing();
  simd::MoveRows move_ = simd::row_mover();
  std::int64_t columns_, bias_elements_, bias_width_, bias_offset_ = 0;
  bool has_single_rows_;
  std::vector<Piece> pieces_;
  std::array<std::size_t, 4> stage_starts_{};
  std::array<Place, kStates> places_;  // Of the weights and the factors.
  Place packed_;
  // In each worker's scratch.
  std::int64_t dropped_buffer_ = 0, dropped_stride_ = 0;
  bool packs_chunks_;  // For the weights' gradients.
  std::int64_t turned_buffer_ = 0, turned_stride_ = 0, panel_buffer_ = 0;
};

}  // namespace kerata::backends::cpu::recurrent
