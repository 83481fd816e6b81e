#pragma once

#include <functional>
#include <memory>
#include <string>

#include "backends/backend.h"
#include "kerata/device.h"

namespace kerata::tensor {

// Operations outside a trace repeat a few graphs, so each thread keeps the executables that it has used last. Two keys
// may be equal only if `make_graph` gives the same graph for them; it is called only if none is kept.
std::shared_ptr<backends::Executable> cached_executable(std::string key, const Placement& device, int state,
                                                        const std::function<graph::Graph()>& make_graph);

}  // namespace kerata::tensor
