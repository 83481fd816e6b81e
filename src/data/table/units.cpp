#include <algorithm>
#include <cmath>

#include "core/format.h"
#include "data/table/encoding_support.h"
#include "data/table/spelling.h"

namespace kerata::tables {
namespace {

// Plain numbers may be a spreadsheet's day numbers, if they lie this close to the dates.
constexpr double kMostDaysApart = 50 * 365.25;

double median_size(std::span<const float> numbers) {
  std::vector<float> sizes;
  for (const float number : numbers) {
    if (!std::isnan(number)) sizes.push_back(std::abs(number));
  }
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, middle);
  return *middle;
}

}  // namespace

void expect_learned_unit(const EncodedColumn& input, const Table& table, std::size_t column) {
  const Column& found = table.columns()[column];
  const std::span<const float> numbers = table.numbers(column);
  if (!input.unit || *input.unit == found.unit || found.kind == ColumnKind::Empty) return;
  const auto refuse = [&](std::string_view learned, std::string_view fix) {
    reject("{}: column {} held {} when the model was trained, and here it does not; write {}", table.name(),
           shown(found.name), learned, fix);
  };
  const double median = input.origin + input.fill;
  if (*input.unit == Unit::Date || found.unit == Unit::Date) {
    if (found.least >= median - kMostDaysApart && found.most <= median + kMostDaysApart) return;
    *input.unit == Unit::Date ? refuse("dates", "them as in 2024-01-15")
                              : refuse("plain numbers", "those, and no dates");
  }
  // 50% may be written as 0.5 or as 50, and only the first is the same number. Ten lies midway to a hundred.
  if (*input.unit == Unit::Percent && median_size(numbers) > std::abs(median) * 10)
    refuse("percentages", "them with their sign, as in 50%");
  if (found.unit == Unit::Percent && median_size(numbers) < std::abs(median) / 10)
    refuse("plain numbers", "them with no percent sign");
}

}  // namespace kerata::tables
