#pragma once

#include <memory>

#include "backends/backend.h"

namespace kerata::backends::cpu {

std::shared_ptr<Backend> make_cpu_backend();

// For executables compiled from now on. 0 is the default: the cores that affinity and the cgroup's quota allow.
void set_thread_count(int count);
// Divides that default, for processes that would otherwise each start a thread on every one of the same cores.
void share_cores_among(int processes);
int thread_count();

}  // namespace kerata::backends::cpu
