#pragma once

#include <array>
#include <span>

#include "backends/cpu/recurrent/lookahead.h"
#include "backends/cpu/recurrent/recurrence.h"
#include "backends/cpu/simd/direct.h"

namespace kerata::backends::cpu::recurrent {

template <class Float>
struct Strided {
  Float* first = nullptr;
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

  // Some records, or their gradients.
  struct Records {
    simd::Prefetches prefetches(const Piece& piece) const { return ahead.take(count * piece.rows * piece.columns); }

    float* first;
    std::int64_t count;
    Lookahead& ahead;
  };
  // `source` is the inputs or the records, as the stage asks.
  void multiply(const Frame& frame, Stage stage, Strided<const float> source, Records out) const;
  void multiply_back(const Frame& frame, Stage stage, Records gradients, Strided<float> of_source) const;
  void add_weight_gradients(Stage stage, Strided<const float> source, Records gradients, float* sums) const;
  void add_bias_gradient(Records gradients, float* sums) const;

 private:
  // The columns of some gates, from the place in the source to the place in the record that `block` has.
  void add_pieces(Stage stage, Piece block, int first_gate, int gates);
  std::span<const Piece> pieces(Stage stage) const;
  template <class Work>
  void for_each_piece(const Frame& frame, const Work& work) const;
  const float* corner_of(const Frame& frame, const Piece& piece) const;
  bool is_packed(const Piece& piece) const;
  std::int64_t padded(std::int64_t floats) const { return round_up(floats, direct_.lanes); }
  // Where a record has the section that element i of the bias is added to.
  std::int64_t place_of_bias(std::int64_t i) const;

  Recurrence r_;
  simd::Direct direct_ = simd::direct();
  simd::MoveRows move_ = simd::row_mover();
  std::int64_t columns_, bias_elements_, bias_width_, bias_offset_ = 0;
  bool has_single_rows_;
  std::vector<Piece> pieces_;
  std::array<std::size_t, 4> stage_starts_{};
  std::array<Place, kMask> places_;
  Place packed_;
};

}  // namespace kerata::backends::cpu::recurrent
