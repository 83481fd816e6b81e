// What the wheel's code needs of a newer C++ runtime than GCC 11's, which is all that manylinux_2_34 promises.
// A process must hold only one libstdc++, so the wheel brings none. tools/isolation.py binds the wheel to these
// instead.

#include <cxxabi.h>
#include <pthread.h>

#include <condition_variable>
#include <exception>
#include <ios>
#include <string>

// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-std-namespace-modification)

// Since GCC 12, a thread may be cancelled while it waits.
void std::condition_variable::wait(std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(native_handle(), lock.mutex()->native_handle());
}

template void std::string::_M_replace_cold(char*, std::size_t, const char*, std::size_t, std::size_t);

// Since GCC 13, <iostream> names this function and leaves it to the library to construct std::cout.
namespace std {
void ios_base_library_init() {}
}  // namespace std
static const std::ios_base::Init kStandardStreams;

extern "C" [[noreturn]] void __cxa_call_terminate(void* exception) noexcept {
  if (exception != nullptr) abi::__cxa_begin_catch(exception);
  std::terminate();
}

#ifdef __x86_64__
extern "C" double __extendhfdf2(_Float16 half) {
  const volatile float single = half;  // Or the compiler joins the two steps into a call of this function.
  return single;
}
#endif

// NOLINTEND(bugprone-reserved-identifier, bugprone-std-namespace-modification)
