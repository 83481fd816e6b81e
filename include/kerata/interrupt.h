#pragma once

#include <functional>
#include <string>

#include "kerata/error.h"

namespace kerata {

/// Thrown by a call that an `InterruptScope` has stopped, and by `fit` when a signal has stopped a run with a backup.
class Interrupted : public Error {
 public:
  using Error::Error;
};

/// While it lives, each `while_loop` that this thread runs, on any device, keeps asking `should_stop`. Once that gives
/// true, the call throws `Interrupted`, and leaves every variable as it was before the call. Scopes may nest.
/// One ends on the thread that made it.
///
/// `should_stop` runs on this thread, as often as once an iteration, and must not use Kerata. It may read a clock, or
/// a `std::atomic<bool>` that another thread or a signal handler sets.
class InterruptScope {
 public:
  /// `message` is that of the exception.
  explicit InterruptScope(std::function<bool()> should_stop, std::string message = "a while_loop was interrupted");
  InterruptScope(const InterruptScope&) = delete;
  InterruptScope& operator=(const InterruptScope&) = delete;
  ~InterruptScope();

  /// Whether this thread is in a scope.
  static bool is_open();
  /// Throws `Interrupted` if one of this thread's scopes says to stop.
  static void check();

 private:
  std::function<bool()> should_stop_;
  std::string message_;
  InterruptScope* outer_;
};

}  // namespace kerata
