#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "graph/node.h"

namespace kerata::backends::remote {

std::string encode_graph(const graph::Graph& graph);

// Takes any bytes. Each node is made again by graph::make(), so the result is a graph that a trace could
// have given. Throws an InputError otherwise, or if it is too large, or a value needs more than `most_bytes`.
graph::Graph decode_graph(std::string_view bytes, std::uint64_t most_bytes);

}  // namespace kerata::backends::remote
