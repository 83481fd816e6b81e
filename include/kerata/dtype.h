#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace kerata {

/// The type of an element. A `Bool` is one byte, 0 or 1.
enum class DType : std::uint8_t { Bool, UInt8, Int32, UInt32, Float32 };

/// The bytes of one element.
constexpr std::size_t size_of(DType dtype) { return dtype == DType::Bool || dtype == DType::UInt8 ? 1 : 4; }

/// NumPy's name for the type, such as "float32".
std::string_view to_string(DType dtype);

/// A C++ type that an array can hold.
template <class T>
concept Element = std::is_same_v<T, bool> || std::is_same_v<T, std::uint8_t> || std::is_same_v<T, std::int32_t> ||
                  std::is_same_v<T, std::uint32_t> || std::is_same_v<T, float>;

template <Element T>
inline constexpr DType dtype_of = std::is_same_v<T, bool>            ? DType::Bool
                                  : std::is_same_v<T, std::uint8_t>  ? DType::UInt8
                                  : std::is_same_v<T, std::int32_t>  ? DType::Int32
                                  : std::is_same_v<T, std::uint32_t> ? DType::UInt32
                                                                     : DType::Float32;

/// Calls `visitor` with a zero of the C++ type that `dtype` stands for.
template <class Visitor>
decltype(auto) visit_dtype(DType dtype, Visitor&& visitor) {
  switch (dtype) {
    case DType::Bool: return visitor(bool{});
    case DType::UInt8: return visitor(std::uint8_t{});
    case DType::Int32: return visitor(std::int32_t{});
    case DType::UInt32: return visitor(std::uint32_t{});
    case DType::Float32: break;
  }
  return visitor(float{});
}

}  // namespace kerata
