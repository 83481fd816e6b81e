#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kerata/device.h"

namespace kerata {

struct CheckOptions {
  /// If not empty, only the cases and timings whose names hold this.
  std::string only{};
  bool times = true;
};

/// How some devices compare with "cpu".
struct CheckReport {
  struct Fault {
    std::string name, found;
  };
  /// "ops", "layers" or "training".
  struct Part {
    std::string name;
    std::int64_t cases = 0;
    double seconds = 0;
    std::vector<Fault> faults{};
  };
  /// Of a reference model's training step, on generated data.
  struct Timing {
    std::string model;
    double step_seconds = 0;
    double compile_seconds = 0;
    std::string why_not{};  ///< If it was not timed.
  };

  std::string device_kind;
  std::string software;  ///< The plugin and its version, if there is one.
  std::vector<Part> parts{};
  std::vector<Timing> timings{};

  bool agrees() const;
};

/// Runs every op, every layer and short trainings on these devices and on "cpu", as `kerata check` does.
CheckReport check_devices(const Placement& placement, const CheckOptions& options = {});

}  // namespace kerata
