#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "backends/backend.h"
#include "backends/hosts.h"

// TPUs, GPUs and XLA's CPU devices: graphs become StableHLO, which a PJRT plugin, loaded at run time, compiles and
// runs.
namespace kerata::backends::pjrt {

enum class Platform { XlaCpu, Gpu, Tpu };

// Both look only at files, and load nothing.
bool hardware_present(Platform platform);
bool plugin_installed(Platform platform);

// XlaCpu has 8 devices, or KERATA_XLA_CPU_DEVICES. Without the hardware or the plugin, throws an InputError that says
// where it looked and what to install or set. With `hosts`, which must all make one at once, a program may span them.
std::shared_ptr<Backend> make_pjrt_backend(Platform platform, Hosts* hosts = nullptr);

// Has no devices, and needs a plugin but no hardware: it only compiles for a CompileOptions::topology.
std::shared_ptr<Backend> make_topology_compiler();
// How many replicas a topology such as "tpu:v5e:2x4" or "gpu:h100:8" holds. Throws an InputError if it is not one.
int topology_cores(std::string_view topology);

// A module whose `main` is the simplified `graph`. If it is repeatable, one more int32 parameter counts the repeats.
std::string emit_stablehlo(const graph::Graph& graph, const CompileOptions& options);

}  // namespace kerata::backends::pjrt
