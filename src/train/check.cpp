#include "kerata/check.h"
#include <algorithm>
#include "core/module.h"

namespace kerata {

bool CheckReport::agrees() const {
  return std::ranges::all_of(parts, [](const Part& part) { return part.faults.empty(); });
}

CheckReport check_devices(const Placement& placement, const CheckOptions& options) {
  using Check = void(const Placement&, const CheckOptions&, CheckReport&);
  CheckReport report;
  module_function<Check>("check", "kerata_check_devices", "checking devices")(placement, options, report);
  return report;
}

}  // namespace kerata
