#include "core/value_checks.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/format.h"

namespace kerata {
namespace {

struct Fault {
  std::int64_t row;
  double value;
};

// The first element that is not `allowed`.
template <class Allowed>
std::optional<Fault> find_fault(const Array& array, std::int64_t first_row, Allowed allowed) {
  return visit_dtype(array.dtype(), [&]<class T>(T) -> std::optional<Fault> {
    const std::span<const T> values = array.values<T>();
    const auto found = std::ranges::find_if_not(values, [&](T value) { return allowed(static_cast<double>(value)); });
    if (found == values.end()) return std::nullopt;
    const std::int64_t row_size = array.shape().rank() > 0 ? array.size() / array.rows() : 1;
    return Fault{first_row + (found - values.begin()) / row_size, static_cast<double>(*found)};
  });
}

}  // namespace

// With no early exit, so that it is vectorized.
bool all_finite(const Array& array) {
  if (!is_float(array.dtype())) return true;
  const Array floats = array.astype(DType::Float32);
  unsigned faults = 0;
  for (const float value : floats.values()) faults |= static_cast<unsigned>(!std::isfinite(value));
  return faults == 0;
}

void check_finite(const Array& array, std::string_view what, std::int64_t first_row) {
  if (!is_float(array.stored().dtype())) return;
  if (const auto fault = find_fault(array, first_row, [](double value) { return std::isfinite(value); })) {
    reject("row {} of {} holds {}; remove the row or fill in the value", fault->row, what,
           std::isnan(fault->value) ? "NaN" : "infinity");
  }
}

void check_indices(const Array& array, std::int64_t count, std::string_view what, std::string_view noun,
                   std::int64_t first_row) {
  const auto in_range = [&](double value) { return value >= 0 && value < count && value == std::floor(value); };
  if (const auto fault = find_fault(array, first_row, in_range)) {
    reject("row {} of {} has the {} {}, but only whole numbers from 0 to {} are allowed", fault->row, what, noun,
           fault->value, count - 1);
  }
}

void check_probabilities(const Array& labels, std::string_view what, std::int64_t first_row) {
  // In range, and not worth making floats of.
  if (labels.stored().dtype() == DType::UInt8 && labels.divisor() >= 255) return;
  if (const auto fault = find_fault(labels, first_row, [](double value) { return value >= 0 && value <= 1; })) {
    reject("row {} of {} has the label {}, but the loss takes values from 0 to 1", fault->row, what, fault->value);
  }
}

}  // namespace kerata
