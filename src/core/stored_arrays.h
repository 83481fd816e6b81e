#pragma once

#include <algorithm>
#include <string_view>

#include "core/format.h"
#include "kerata/array.h"

// For readers of arrays that are stored, or sent, as the name of a type and their bytes. All throw an InputError.
namespace kerata {

inline DType dtype_named(std::string_view name) {
  for (const DType dtype : kAllDTypes) {
    if (to_string(dtype) == name) return dtype;
  }
  reject("there is no type of element \"{:.40}\"", name);
}

// The same, where a 64-bit type stands for the 32-bit one, as in JAX.
inline DType narrowed_dtype_named(std::string_view name) {
  for (const DType dtype : kAllDTypes) {
    const std::string_view own = to_string(dtype);
    if (own.ends_with("32") && name == std::string(own).replace(own.size() - 2, 2, "64")) return dtype;
  }
  return dtype_named(name);
}

// Kernels rely on this.
inline void check_elements(const Array& array) {
  if (array.dtype() == DType::Bool && std::ranges::any_of(array.bytes(), [](auto b) { return b > std::byte{1}; })) {
    reject("a bool must be 0 or 1");
  }
}

}  // namespace kerata
