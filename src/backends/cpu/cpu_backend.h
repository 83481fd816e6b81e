#pragma once

#include <memory>

#include "backends/backend.h"

namespace kerata::backends::cpu {

std::shared_ptr<Backend> make_cpu_backend();

// For executables compiled from now on. 0 is the default: the cores that affinity and the cgroup's quota allow.
void set_thread_count(int count);
int thread_count();

}  // namespace kerata::backends::cpu
