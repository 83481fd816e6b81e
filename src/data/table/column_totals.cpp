#include "data/table/column_totals.h"

#include <algorithm>
#include <cmath>

namespace kerata::tables {
namespace {

// That a row of data is several times the largest in its column, and the column's sum too.
constexpr double kChanceOfToweringSum = 5e-5;
// Columns may well move together, so that more of them are no more proof.
constexpr std::size_t kMostWitnesses = 3;
constexpr std::size_t kRecentRows = 256;
constexpr double kFloatRounding = 0x1p-23;

// The worth of the last digit: 0.01 for 2.75.
double last_place(float value) {
  double scale = 1;
  while (static_cast<float>(std::round(value * scale) / scale) != value && scale < 1e50) scale *= 10;
  return 1 / scale;
}

}  // namespace

double ColumnTotals::Totals::largest() const { return std::max(-least, most); }

bool ColumnTotals::Totals::is_towered_over_by(double value) const {
  return nonzero > 0 && std::abs(value) > 3 * largest();
}

ColumnTotals::ColumnTotals(const std::vector<std::span<const float>>& columns) {
  for (const std::span<const float> values : columns) columns_.push_back({.values = values});
}

void ColumnTotals::add(std::size_t row) {
  ++rows_;
  for (Totals& column : columns_) {
    const double value = column.values[row];
    if (std::isnan(value)) continue;
    column.least = column.count == 0 ? value : std::min(column.least, value);
    column.most = column.count == 0 ? value : std::max(column.most, value);
    column.sum += value;
    ++column.count;
    column.nonzero += value != 0 ? 1 : 0;
  }
}

bool ColumnTotals::is_towered_over_by(std::size_t row) const {
  return std::ranges::any_of(columns_,
                             [&](const Totals& column) { return column.is_towered_over_by(column.values[row]); });
}

Agreement ColumnTotals::compare(std::size_t row) const {
  Agreement agreement;
  std::vector<double> of_sums, of_means;
  for (const Totals& column : columns_) {
    const double value = column.values[row];
    if (std::isnan(value) || column.count == 0) continue;
    const auto count = static_cast<double>(column.count);
    const double range = column.most - column.least, mean = column.sum / count, place = last_place(column.values[row]);
    const double slack = place / 2 + column.largest() * kFloatRounding;
    const bool towers = column.is_towered_over_by(value);
    // The rows may be rounded in the file, and the total come from their full digits.
    const double sum_slack = towers ? std::max(slack, std::abs(value) / 200) : slack + std::abs(value) * kFloatRounding;
    const double chance = column.nonzero >= 3 && range > 0 ? std::min(1.0, 2 * slack / range) : 1;
    const bool is_sum = std::abs(value - column.sum) <= sum_slack;
    if (value == 0 && is_sum) continue;

    agreement.towers = agreement.towers || towers;
    agreement.near_means += std::abs(value - mean) <= range / 5 ? 1 : 0;
    if (is_sum) {
      ++agreement.sums;
      of_sums.push_back(towers ? kChanceOfToweringSum : chance);
    } else if (std::abs(value - mean) <= slack) {
      ++agreement.means;
      // In a sparse or a skewed column, most rows are close to the mean for its range.
      const auto is_as_close = [&](float other) { return std::abs(other - mean) <= slack; };
      const std::size_t recent = std::min(row, kRecentRows);
      const auto as_close =
          static_cast<double>(std::ranges::count_if(column.values.subspan(row - recent, recent), is_as_close));
      of_means.push_back(std::max(chance, as_close / static_cast<double>(recent)));
    } else {
      ++agreement.others;
    }
  }
  if (agreement.others > agreement.sums) return agreement;
  if (agreement.others == 0) of_sums.insert(of_sums.end(), of_means.begin(), of_means.end());
  std::ranges::sort(of_sums);
  for (std::size_t i = 0; i < std::min(of_sums.size(), kMostWitnesses); ++i) agreement.chance *= of_sums[i];
  return agreement;
}

}  // namespace kerata::tables
