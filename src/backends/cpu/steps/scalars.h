#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "graph/fields.h"

// For kernels that must take one element at a time.
namespace kerata::backends::cpu {

// Calls `visit` with a zero of a 32-bit type.
template <class Visit>
auto visit_number(DType dtype, const Visit& visit) {
  if (dtype == DType::Float32) return visit(float{});
  return dtype == DType::Int32 ? visit(std::int32_t{}) : visit(std::uint32_t{});
}

// Integers wrap, and a NaN is both the largest and the smallest.
template <class T>
T combined(graph::Reduction reduction, T total, T next) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, std::uint32_t, T>;
  if (reduction == graph::Reduction::Sum) return static_cast<Wrapping>(total) + static_cast<Wrapping>(next);
  if (reduction == graph::Reduction::Product) return static_cast<Wrapping>(total) * static_cast<Wrapping>(next);
  const bool wins = reduction == graph::Reduction::Max ? next > total : next < total;
  return wins || std::isnan(next) ? next : total;
}

}  // namespace kerata::backends::cpu
