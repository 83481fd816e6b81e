#include "train/serving/input_rule.h"
#include <algorithm>
#include <cmath>
#include "core/convert.h"
#include "core/format.h"
#include "train/input_scale.h"

namespace kerata::train {
namespace {

// With no early exit, the compiler tests many at once.
template <class T, class IsGood>
bool are_all(std::span<const T> values, const IsGood& is_good) {
  constexpr std::size_t kAtOnce = 32;
  int bad = 0;
  for (; values.size() >= kAtOnce; values = values.subspan(kAtOnce)) {
    for (const T value : values.template first<kAtOnce>()) bad |= is_good(value) ? 0 : 1;
  }
  for (const T value : values) bad |= is_good(value) ? 0 : 1;
  return bad == 0;
}

}  // namespace

bool InputRule::takes(DType given) const {
  const bool widens = dtype != DType::Bool && dtype != DType::UInt8;  // As in Model::predict.
  return given == dtype || (widens && given == computed_as(dtype)) || scales(given);
}

void InputRule::check_values(const InputSpan& span, std::size_t elements) const {
  if (!is_float(span.dtype) && !indices) return;
  visit_dtype(span.dtype, [&]<class T>(T) {
    const std::span values(reinterpret_cast<const T*>(span.bytes.data()), span.bytes.size() / sizeof(T));
    const auto is_finite = [](T value) {
      return std::abs(static_cast<float>(value)) <= std::numeric_limits<float>::max();
    };
    const auto is_index = [count = static_cast<double>(indices.value_or(0))](T element) {
      const auto value = static_cast<double>(element);
      return value >= 0 && value < count && (std::is_integral_v<T> || value == std::floor(value));
    };
    if (indices ? are_all(values, is_index) : are_all(values, is_finite)) return;
    const auto bad = indices ? std::ranges::find_if_not(values, is_index) : std::ranges::find_if_not(values, is_finite);
    reject("row {} of input {} holds {}, but the model takes {}", (bad - values.begin()) / elements, index,
           static_cast<double>(*bad),
           indices ? fmt::format("whole numbers from 0 to {}", *indices - 1) : "finite numbers");
  });
}

void InputRule::check_scale(const InputSpan& span, std::size_t elements) const {
  if (!scale) return;
  fmt::memory_buffer what;  // On the stack.
  fmt::format_to(std::back_inserter(what), "input {}", index);
  check_scaled(*scale, span.bytes, span.dtype, elements, {what.data(), what.size()}, 0);
}

const std::byte* InputRule::converted(const InputSpan& given) const {
  if (given.dtype == dtype) return given.bytes.data();
  const float divisor = scale && is_integer(given.dtype) ? static_cast<float>(scale->divisor) : 1;
  thread_local std::vector<std::vector<std::byte>> by_input;
  if (by_input.size() <= index) by_input.resize(index + 1);
  std::vector<std::byte>& copy = by_input[index];
  const std::size_t count = given.bytes.size() / size_of(given.dtype);
  copy.resize(count * size_of(dtype));
  visit_dtype(given.dtype, [&]<class From>(From) {
    visit_dtype(dtype, [&]<class To>(To) {
      const std::span values(reinterpret_cast<const From*>(given.bytes.data()), count);
      std::ranges::transform(values, reinterpret_cast<To*>(copy.data()), [divisor](From value) {
        return is_float(dtype_of<To>) ? convert_element<To>(static_cast<float>(value) / divisor)
                                      : convert_element<To>(value);
      });
    });
  });
  return copy.data();
}

Array InputRule::converted_exactly(const Array& x) const {
  if (scales(x.dtype())) return x;
  Array copy = x.astype(dtype);
  if (is_float(dtype) || dtype == x.dtype()) return copy;
  for (std::int64_t i = 0; i < x.size(); ++i) {
    if (copy.at(i) == x.at(i)) continue;
    reject("row {} of input {} holds {}, but the model takes {}", i / (x.size() / x.rows()), index, x.at(i), dtype);
  }
  return copy;
}

}  // namespace kerata::train
