#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "backends/backend.h"
#include "backends/pjrt/cards.h"
#include "backends/pjrt/pjrt_backend.h"

namespace kerata::backends::pjrt {

struct Topology {
  Platform platform = Platform::Tpu;
  std::string name{};                 // As the plugin takes it, such as "v5e:2x4".
  std::vector<std::int64_t> chips{};  // Of a TPU, along each of three axes.
  int cores = 0;
  bool megacore = false;       // Whether the two cores of a chip work, and count, as one.
  const Card* card = nullptr;  // Of a GPU.
};

// Of a name such as "tpu:v5e:2x4", "gpu:h100" or "gpu:h100:8". Throws an InputError if it is not one.
Topology parse_topology(std::string_view target);

// Those of all hosts.
int replica_count(const CompileOptions& options);

}  // namespace kerata::backends::pjrt
