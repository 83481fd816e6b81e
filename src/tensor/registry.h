#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "backends/backend.h"
#include "backends/hosts.h"

// The one place that names the backends.
namespace kerata::tensor {

struct DeviceType {
  std::string_view name;   // As `--device` takes it, such as "xla-cpu".
  std::string_view label;  // As device names have it, such as "XLA_CPU".
  // Whether it is worth opening the backend to list its devices. Looks at this machine only, and loads nothing.
  bool (*is_present)();
  // Throws an InputError that says where it looked, and what to install or set.
  std::shared_ptr<backends::Backend> (*open)(backends::Hosts* hosts);
};

// The CPU comes first.
std::span<const DeviceType> device_types();

// Divides the CPU's default number of threads among processes that run on the same cores.
void share_cores_among(int processes);

// The backend, which is opened once and never closed: tensors in static storage may outlive anything else.
// With `hosts`, its devices work with theirs, and it must not have been opened without them.
backends::Backend& backend_of(const DeviceType& type, backends::Hosts* hosts = nullptr);

}  // namespace kerata::tensor
