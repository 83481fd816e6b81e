#pragma once

#include <array>
#include <cstdint>

#include "data/table/layout.h"

namespace kerata::tables {

// A few rows, to be worked through a column at a time: a column's state stays in the cache, and its branches repeat.
class RowBlock {
 public:
  static constexpr std::size_t kMaxRows = 32;

  // False at the end.
  bool fill_from(BodyRows& body) {
    for (rows_ = 0; rows_ < kMaxRows && body.next(cells_[rows_]); ++rows_) lines_[rows_] = body.line();
    return rows_ > 0;
  }

  std::size_t rows() const { return rows_; }
  std::string_view cell(std::size_t row, std::size_t column) const { return cells_[row][column]; }
  std::int64_t line(std::size_t row) const { return lines_[row]; }

 private:
  std::array<Cells, kMaxRows> cells_;
  std::array<std::int64_t, kMaxRows> lines_{};
  std::size_t rows_ = 0;
};

}  // namespace kerata::tables
