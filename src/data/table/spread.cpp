#include <algorithm>
#include <numeric>
#include <set>

#include "kerata/table_encoding.h"

namespace kerata {

std::optional<datasets::Examples> spread_sorted_classes(const datasets::Examples& examples) {
  const std::int64_t rows = examples.y.rows();
  if (rows == 0) return std::nullopt;
  const std::vector<float> y = examples.y.to_vector();
  const std::int64_t width = std::ssize(y) / rows;
  const auto target = [&](std::int64_t row) { return y.begin() + row * width; };

  std::set<std::vector<float>> seen;
  std::vector<double> place_in_class(rows);
  for (std::int64_t first = 0, last = 0; first < rows; first = last) {
    do ++last;
    while (last < rows && std::equal(target(first), target(first + 1), target(last)));
    // A target that comes back is not sorted, and one that seldom repeats is a trend rather than a class.
    if (!seen.emplace(target(first), target(first + 1)).second || std::ssize(seen) * 2 > rows) return std::nullopt;
    for (std::int64_t row = first; row < last; ++row) {
      place_in_class[row] = (static_cast<double>(row - first) + 0.5) / static_cast<double>(last - first);
    }
  }
  if (seen.size() == 1) return std::nullopt;
  std::vector<std::int32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::int32_t row) { return place_in_class[row]; });
  const Array& weights = examples.sample_weight;
  return datasets::Examples{examples.x.take(order), examples.y.take(order),
                            weights.defined() ? weights.take(order) : Array()};
}

}  // namespace kerata
