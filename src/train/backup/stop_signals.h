#pragma once

namespace kerata::train {

// While any of these lives, SIGTERM and SIGINT are only noted, and so are SIGHUP and SIGPIPE where they would be fatal.
// The last to go puts the program's own handlers back. Ctrl-C pressed again, a second or more later, gets through to
// them.
class StopSignals {
 public:
  StopSignals();
  StopSignals(const StopSignals&) = delete;
  StopSignals& operator=(const StopSignals&) = delete;
  ~StopSignals();

  bool received() const;
  // Since the first signal, or 0.
  double seconds_ago() const;
};

}  // namespace kerata::train
