#pragma once

// This replaces pthread_mutex_lock, so only one file of a test program may include it.

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <optional>

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)

namespace kerata::test {

inline std::atomic<std::int64_t> lock_count = 0;

// How often this process has locked a mutex so far, where that can be counted.
inline std::optional<std::int64_t> locks() { return lock_count; }

}  // namespace kerata::test

// NOLINTNEXTLINE(misc-definitions-in-headers)
extern "C" int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  using Lock = int (*)(pthread_mutex_t*);
  static std::atomic<Lock> real = nullptr;  // A guarded initializer could lock.
  if (real == nullptr) real = reinterpret_cast<Lock>(dlsym(RTLD_NEXT, "pthread_mutex_lock"));
  ++kerata::test::lock_count;
  return real.load()(mutex);
}

#else

namespace kerata::test {

inline std::optional<std::int64_t> locks() { return std::nullopt; }

}  // namespace kerata::test

#endif
