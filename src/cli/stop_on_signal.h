#pragma once

#include <exception>

#include "kerata/progress_watcher.h"

namespace kerata::cli {

// From the first step on, makes SIGINT, SIGTERM and SIGHUP end `fit` and not the program, which can then save the
// weights. Another one, a second or more later, ends the program. Those that are ignored stay so.
class StopOnSignal : public ProgressWatcher {
 public:
  struct Stopped : std::exception {};

  // Throws Stopped if a signal has come.
  void on_progress(Progress& progress) override;
  // Gives the signals their usual effect again, and so ends the program if one has come.
  void release();

 private:
  bool is_watching_ = false;
};

}  // namespace kerata::cli
