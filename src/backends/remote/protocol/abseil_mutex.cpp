#include <absl/synchronization/mutex.h>

// Under ThreadSanitizer, Abseil's header leaves this to the library, and a release build of that lacks it.
#ifdef ABSL_HAVE_THREAD_SANITIZER
void absl::Mutex::Dtor() {}
#endif
