#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "kerata/half.h"

namespace kerata {

/// The type of an element. A `Bool` is one byte, 0 or 1.
enum class DType : std::uint8_t { Bool, UInt8, Int32, UInt32, Float32, Int8, Int16, UInt16, Float16, BFloat16 };

enum class DTypeKind : std::uint8_t { Bool, Unsigned, Signed, Float };

/// One row of `kDTypes`. `T` is the C++ type of an element.
template <class T>
struct DTypeRow {
  using Element = T;
  std::string_view name;  ///< NumPy's.
  DTypeKind kind;
};

/// All that is known of each `DType`, in their order.
inline constexpr std::tuple kDTypes{
    DTypeRow<bool>{"bool", DTypeKind::Bool},
    DTypeRow<std::uint8_t>{"uint8", DTypeKind::Unsigned},
    DTypeRow<std::int32_t>{"int32", DTypeKind::Signed},
    DTypeRow<std::uint32_t>{"uint32", DTypeKind::Unsigned},
    DTypeRow<float>{"float32", DTypeKind::Float},
    DTypeRow<std::int8_t>{"int8", DTypeKind::Signed},
    DTypeRow<std::int16_t>{"int16", DTypeKind::Signed},
    DTypeRow<std::uint16_t>{"uint16", DTypeKind::Unsigned},
    DTypeRow<Float16>{"float16", DTypeKind::Float},
    DTypeRow<BFloat16>{"bfloat16", DTypeKind::Float},
};

/// An array with what `read` gives for each row of `kDTypes`.
template <class Read>
constexpr auto dtype_column(Read read) {
  return std::apply([&](auto... rows) { return std::array{read(rows)...}; }, kDTypes);
}

inline constexpr auto kAllDTypes = dtype_column([next = 0](auto) mutable { return static_cast<DType>(next++); });
inline constexpr auto kDTypeSizes = dtype_column([]<class T>(DTypeRow<T>) { return sizeof(T); });
inline constexpr auto kDTypeKinds = dtype_column([](auto row) { return row.kind; });

/// The bytes of one element.
constexpr std::size_t size_of(DType dtype) { return kDTypeSizes[static_cast<std::size_t>(dtype)]; }
constexpr DTypeKind kind_of(DType dtype) { return kDTypeKinds[static_cast<std::size_t>(dtype)]; }
constexpr bool is_float(DType dtype) { return kind_of(dtype) == DTypeKind::Float; }
constexpr bool is_integer(DType dtype) { return dtype != DType::Bool && !is_float(dtype); }

/// The 32-bit type in which numbers of this type are computed, before they are rounded or wrapped to it again.
constexpr DType computed_as(DType dtype) {
  return is_float(dtype) ? DType::Float32 : dtype == DType::UInt32 ? DType::UInt32 : DType::Int32;
}

/// NumPy's name for the type, such as "float32".
std::string_view to_string(DType dtype);

/// A C++ type that an array can hold.
template <class T>
concept Element =
    std::apply([]<class... Held>(DTypeRow<Held>...) { return (std::is_same_v<T, Held> || ...); }, kDTypes);

template <Element T>
inline constexpr DType dtype_of = [] {
  constexpr auto matches = dtype_column([]<class Held>(DTypeRow<Held>) { return std::is_same_v<T, Held>; });
  std::size_t row = 0;
  while (!matches[row]) ++row;
  return kAllDTypes[row];
}();

/// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <std::size_t Row = 0, class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  if constexpr (Row + 1 < kAllDTypes.size()) {
    if (dtype != kAllDTypes[Row]) return visit_dtype<Row + 1>(dtype, std::forward<Visitor>(visitor));
  }
  return visitor(typename std::tuple_element_t<Row, decltype(kDTypes)>::Element{});
}

}  // namespace kerata
