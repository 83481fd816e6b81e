#pragma once

// This replaces malloc, so only one file of a test program may include it.

#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <optional>

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace kerata::test {

inline std::atomic<std::int64_t> allocation_count = 0;

// How many blocks this process has allocated so far, where they can be counted.
inline std::optional<std::int64_t> allocations() { return allocation_count; }

}  // namespace kerata::test

// NOLINTBEGIN(bugprone-reserved-identifier, misc-definitions-in-headers): glibc's own names for what these replace.
extern "C" void* __libc_malloc(std::size_t bytes);
extern "C" void* __libc_memalign(std::size_t alignment, std::size_t bytes);

extern "C" void* malloc(std::size_t bytes) noexcept {
  ++kerata::test::allocation_count;
  return __libc_malloc(bytes);
}

extern "C" void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  ++kerata::test::allocation_count;
  return __libc_memalign(alignment, bytes);
}

extern "C" int posix_memalign(void** memory, std::size_t alignment, std::size_t bytes) noexcept {
  *memory = aligned_alloc(alignment, bytes);
  return *memory == nullptr ? ENOMEM : 0;
}
// NOLINTEND(bugprone-reserved-identifier, misc-definitions-in-headers)

#else

namespace kerata::test {

inline std::optional<std::int64_t> allocations() { return std::nullopt; }

}  // namespace kerata::test

#endif
