#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "backends/backend.h"

namespace kerata::backends::pjrt {

struct Topology {
  std::vector<std::int64_t> chips;  // Along each of three axes.
  int cores = 0;
  bool megacore = false;  // Whether the two cores of a chip work, and count, as one.
};

// Of a name such as "v5e:2x4". Throws an InputError if it is not one.
Topology parse_topology(std::string_view name);

int replica_count(const CompileOptions& options);

}  // namespace kerata::backends::pjrt
