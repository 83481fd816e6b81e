#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

#include "kerata/dtype.h"
#include "kerata/error.h"
#include "kerata/log.h"
#include "kerata/shape.h"

namespace kerata {

// These let fmt print the types.
inline std::string format_as(const Shape& shape) { return to_string(shape); }
inline std::string_view format_as(DType dtype) { return to_string(dtype); }

// Such as "411 MB".
std::string format_bytes(std::uint64_t bytes);

// Such as "a, b, c".
std::string join(const std::vector<std::string>& items, std::string_view separator = ", ");

// Throws an InputError.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  log(LogLevel::Warning, fmt::format(message, std::forward<Args>(args)...));
}

// Runs `work`, and puts `context` in front of the message of an InputError that it throws.
template <class Work>
decltype(auto) with_context(std::string_view context, Work&& work) {
  try {
    return work();
  } catch (const InputError& error) {
    reject("{}: {}", context, error.what());
  }
}

}  // namespace kerata
