#include "cli/value_ranges.h"

#include <algorithm>
#include <cmath>

#include "cli/output.h"
#include "kerata/input_scale.h"

namespace kerata::cli {
namespace {

constexpr double kLargestByte = 255;

// Of rows from all over a part, so that a few outliers count for nothing.
struct TypicalValues {
  double largest_in_row = 0;  // The median.
  bool are_whole = true;
};

TypicalValues typical_values(const Array& x, double divisor) {
  constexpr std::int64_t kMostRows = 101;
  const std::int64_t rows = std::min(x.rows(), kMostRows);
  if (!is_integer(x.dtype())) divisor = 1;
  TypicalValues typical{.are_whole = divisor == 1};
  std::vector<float> largest(rows);
  for (std::int64_t i = 0; i < rows; ++i) {
    const std::int64_t row = i * x.rows() / rows;
    for (const float value : x.slice(row, row + 1).to_vector()) {
      largest[i] = std::max(largest[i], std::abs(value));
      typical.are_whole &= value == std::floor(value);
    }
  }
  std::ranges::sort(largest);
  typical.largest_in_row = largest[rows / 2] / divisor;
  return typical;
}

}  // namespace

bool fit_in_bytes(const Array& x) {
  const InputScale range = InputScale::of(x, 1);
  return !range.has_negatives && range.largest <= kLargestByte;
}

// Counts and codes may happen to stay below 256, so the samples must be shaped as pictures and use the range, or be as
// long as a flattened picture and end just where bytes do.
bool are_wide_pixels(const Array& x) {
  constexpr std::int64_t kLeastSide = 8, kLeastFlatSize = 256;
  if (!is_integer(x.dtype()) || x.dtype() == DType::UInt8) return false;
  const Shape sample = x.shape().slice(1);
  const bool has_sides = std::ranges::count_if(sample, [](std::int64_t size) { return size >= kLeastSide; }) >= 2;
  if (!has_sides && sample.elements() < kLeastFlatSize) return false;
  const InputScale range = InputScale::of(x, 1);
  if (range.has_negatives || range.largest > kLargestByte) return false;
  return has_sides ? range.largest > kLargestByte / 2 : range.largest == kLargestByte;
}

bool are_fractions(const Array& x) {
  return is_float(x.dtype()) && InputScale::of(x, 1).largest == 1 && !typical_values(x, 1).are_whole;
}

// A few rows may differ by chance, so they count only if one part has whole numbers and the other has not.
void expect_one_scale(const Array& training, const Array& x, double divisor) {
  constexpr double kMostRatio = 16;
  constexpr std::int64_t kTellingRows = 30;
  if (training.size() == 0 || x.size() == 0) return;
  const TypicalValues expected = typical_values(training, divisor), found = typical_values(x, divisor);
  const auto [smaller, larger] = std::minmax(expected.largest_in_row, found.largest_in_row);
  if (smaller == 0 || larger <= smaller * kMostRatio) return;
  if (expected.are_whole == found.are_whole && std::min(training.rows(), x.rows()) < kTellingRows) return;
  reject(
      "its inputs are on another scale than the training part's: the model would see a typical row reach {:.3g} here "
      "and {:.3g} there; save all parts alike, either scaled or not",
      found.largest_in_row, expected.largest_in_row);
}

}  // namespace kerata::cli
