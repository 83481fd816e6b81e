#pragma once

#include <functional>

#include "backends/backend.h"

namespace kerata::backends::pjrt {

using CompileWhole = std::function<std::unique_ptr<Executable>(const graph::Graph&, const CompileOptions&)>;

// XLA cannot stop a program that has started. So each innermost While runs in short slices, between which it can be
// interrupted and others can use the devices, and the host steps through whatever encloses it. A run waits for its end.
std::unique_ptr<Executable> compile_with_host_loops(Backend& backend, const CompileWhole& compile_whole,
                                                    const graph::Graph& graph, const CompileOptions& options);

}  // namespace kerata::backends::pjrt
