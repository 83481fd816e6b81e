#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace kerata::tables {

// How the numbers of a row compare with the sums and the means of other rows.
struct Agreement {
  int sums = 0;
  int means = 0;
  int others = 0;       // Those that are neither.
  int near_means = 0;   // Whether or not they equal them.
  bool towers = false;  // One is far larger than any in its column.
  double chance = 1;    // Roughly, that a row of data would agree as well.

  int numbers() const { return sums + means + others; }
  bool adds_up() const { return sums > 0 && sums >= others; }
};

// Sums up rows of some columns of numbers.
class ColumnTotals {
 public:
  explicit ColumnTotals(const std::vector<std::span<const float>>& columns);

  void add(std::size_t row);
  std::int64_t rows() const { return rows_; }
  // A quick test that the total of several like rows passes.
  bool is_towered_over_by(std::size_t row) const;
  Agreement compare(std::size_t row) const;

 private:
  struct Totals {
    std::span<const float> values;
    double sum = 0, least = 0, most = 0;
    std::int64_t count = 0, nonzero = 0;

    double largest() const;
    bool is_towered_over_by(double value) const;
  };

  std::vector<Totals> columns_;
  std::int64_t rows_ = 0;
};

}  // namespace kerata::tables
