#pragma once

#include <vector>

#include "kerata/jobs/registry.h"

namespace kerata::jobs {

// A create whose answer was lost may make its machine after the runner has looked for it. This lists each zone of these
// jobs, and deletes the machines that they have on record as gone. A runner never comes back to those, so any may run
// meanwhile.
Sweep sweep_tpu_zones(const std::vector<Job>& jobs);

}  // namespace kerata::jobs
