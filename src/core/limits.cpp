#include "core/limits.h"

#include <bit>
#include <cmath>
#include <limits>

#include "core/format.h"

namespace kerata {
namespace {

// Neighbouring floats have neighbouring bit patterns.
template <class T>
DTypeLimits limits_of_float() {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint16_t>;
  const auto bits = [](float value) { return std::bit_cast<Bits>(T(value)); };
  const auto value = [](Bits pattern) { return static_cast<double>(std::bit_cast<T>(pattern)); };
  const double max = value(bits(std::numeric_limits<float>::infinity()) - 1);
  return {-max, max, value(bits(1) + 1) - 1, value(bits(2) - bits(1))};
}

}  // namespace

DTypeLimits limits_of(DType dtype) {
  return visit_dtype(dtype, []<class T>(T) -> DTypeLimits {
    if constexpr (is_float(dtype_of<T>)) {
      return limits_of_float<T>();
    } else {
      return {std::numeric_limits<T>::min(), std::numeric_limits<T>::max(), 1, 1};
    }
  });
}

bool fits(double number, DType dtype) {
  if (!is_integer(dtype) || !std::isfinite(number)) return true;
  const DTypeLimits limits = limits_of(dtype);
  return number > limits.lowest - 1 && number < limits.max + 1;
}

void expect_to_fit(double number, DType dtype) {
  if (fits(number, dtype)) return;
  const DTypeLimits limits = limits_of(dtype);
  reject("the number {} does not fit {}, which holds {} to {}", number, dtype, limits.lowest, limits.max);
}

}  // namespace kerata
