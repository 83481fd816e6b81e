#pragma once

#include <array>

#include "backends/cpu/attention/problem.h"

namespace kerata::backends::cpu::attention {

// A query of a unit. `head` counts from the first that shares the unit's keys.
struct Query {
  std::int64_t step, head;
};

// A unit's part of an array.
template <class T>
struct UnitRows {
  T* operator[](const Query& query) const { return first + query.step * step_stride + query.head * head_stride; }
  T* operator[](std::int64_t key) const { return first + key * step_stride; }

  T* first = nullptr;
  std::int64_t columns = 0, step_stride = 0, head_stride = 0;
};

struct Matrix {
  float* operator[](std::int64_t row) const { return data + row * stride; }
  Matrix from(std::int64_t row) const { return {(*this)[row], columns, stride}; }
  void clear(std::int64_t rows) const { std::fill_n(data, rows * stride, 0.0F); }

  float* data;
  std::int64_t columns, stride;
};

// Skipping is exact unless a hidden pair meets a number that is not finite, or outscores all those that count. A task
// that finds either starts again, and computes every pair.
enum class Hidden { Skipped, Computed };

// One worker's way through a unit: which pairs count in the current block and tile, and the products over those.
class Unit {
 public:
  Unit(const Problem& problem, const Frame& frame, std::int64_t number, std::byte* scratch);

  template <class T = float>
  UnitRows<T> by_query(const ByHeads& array) const {
    return rows_of<T>(array, number_, problem_.group);
  }
  UnitRows<float> by_key(const ByHeads& array) const { return rows_of<float>(array, number_, 1); }
  Matrix own(const ScratchMatrix& matrix) const {
    return {reinterpret_cast<float*>(scratch_ + matrix.offset), matrix.columns, matrix.stride};
  }
  Query query_at(std::int64_t row) const {
    return problem_.group == 1 ? Query{row, 0} : Query{row / problem_.group, row % problem_.group};
  }

  // Copies of a tile's rows. The first returns whether they are finite.
  bool copy(const UnitRows<float>& rows, Span tile, const Matrix& to) const;
  void transpose(const UnitRows<float>& rows, Span tile, const Matrix& to) const;
  // Copies the block's queries, scaled, and returns whether they are finite.
  bool copy_queries(Span block) const;

  // Finds the pairs that count, which the rest then work on. Keys count from the tile's first from here on.
  void look(Span block, Span tile, Hidden hidden);
  void find_key_bands();
  bool sees_nothing() const { return seen_.empty(); }
  simd::ScoreRow& row(std::int64_t in_block) { return rows_[in_block]; }
  simd::ScoreBlock score_block() const;

  // (queries, any) times (any, keys).
  void multiply_pairs(const Matrix& left, const Matrix& right, const Matrix& out);
  // Adds (queries, keys) times (keys, any).
  void add_over_keys(const Matrix& pairs, const Matrix& right, const Matrix& sums);
  // Adds the transpose of (queries, keys) times (queries, any), after find_key_bands().
  void add_over_queries(const Matrix& pairs, const Matrix& right, const Matrix& sums);

  // The next product fetches these rows while it multiplies.
  // Rows beyond the unit's last are the first of the next unit.
  void prefetch_queries(const ByHeads& array, Span rows);
  void prefetch_keys(const ByHeads& array, Span keys);

 private:
  // What the masks of keys leave of a tile.
  struct Flagged {
    const std::uint8_t* flags = nullptr;
    Span keys;
    std::int64_t first_hole = 0;  // From the aligned start of `keys` on.
  };

  template <class T>
  UnitRows<T> rows_of(const ByHeads& array, std::int64_t unit, std::int64_t heads) const {
    return {
        frame_.at<T>({array.view.slot}) + array.offset_of(unit / problem_.key_heads, unit % problem_.key_heads * heads),
        array.view.sizes.back(), array.stride(-2), array.stride(-3)};
  }

  std::uint8_t* flag_keys(const Query& query, Span tile, std::int64_t in_block) const;
  Flagged find_flagged(const Query& query, Span tile, std::int64_t in_block) const;
  std::int64_t keys_within_reach(const Query& query, Span tile) const;
  simd::BandedProduct product_of(std::span<const Span> bands, std::int64_t size, const Matrix& left,
                                 const Matrix& right, const Matrix& out);
  std::span<const Span> query_bands() const { return std::span(bands_).first(divide_up(height_, kBandRows)); }

  const Problem& problem_;
  const Frame& frame_;
  std::byte* scratch_;
  std::int64_t number_;
  UnitRows<float> query_, bias_;
  UnitRows<std::uint8_t> kept_;
  std::array<UnitRows<std::uint8_t>, Problem::kMostMasks> query_masks_, key_masks_;

  simd::PrefetchList upcoming_;
  std::int64_t height_ = 0;
  Span seen_;
  std::array<simd::ScoreRow, Problem::kMostBlockRows> rows_;
  std::array<Span, Problem::kMostBlockRows / kBandRows> bands_;  // The keys that each band of queries sees.
  std::array<Span, divide_up(Problem::kMostTileKeys, kBandRows)> key_bands_;  // The reverse.
};

}  // namespace kerata::backends::cpu::attention
