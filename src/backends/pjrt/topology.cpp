#include "backends/pjrt/topology.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <ranges>

#include "backends/pjrt/pjrt_backend.h"
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

struct Generation {
  std::string_view name;
  std::size_t axes;
  int cores_per_chip;
  bool megacore = false;
};

constexpr std::array<Generation, 7> kGenerations{{{"v2", 2, 2},
                                                  {"v3", 2, 2},
                                                  {"v4", 3, 1, true},
                                                  {"v5e", 2, 1},
                                                  {"v5p", 3, 1, true},
                                                  {"v6e", 2, 1},
                                                  {"tpu7x", 3, 2}}};
constexpr std::int64_t kMostChipsOnAnAxis = 256;

[[noreturn]] void reject_topology(std::string_view name) {
  std::vector<std::string> examples;
  examples.reserve(kGenerations.size());
  for (const Generation& generation : kGenerations) {
    examples.push_back(fmt::format("{}:{}", generation.name, generation.axes == 2 ? "2x2" : "2x2x1"));
  }
  reject("\"{}\" is not a TPU topology. Expected a generation and its chips along each axis, such as {}", name,
         join(examples));
}

}  // namespace

Topology parse_topology(std::string_view name) {
  const std::size_t colon = name.find(':');
  const auto generation = std::ranges::find(kGenerations, name.substr(0, colon), &Generation::name);
  if (colon == std::string_view::npos || generation == kGenerations.end()) reject_topology(name);
  Topology topology{.cores = generation->cores_per_chip, .megacore = generation->megacore};
  for (const auto part : std::views::split(name.substr(colon + 1), 'x')) {
    std::int64_t chips = 0;
    const char* end = part.data() + part.size();
    const bool valid = std::from_chars(part.data(), end, chips).ptr == end && chips >= 1 && chips <= kMostChipsOnAnAxis;
    if (!valid || topology.chips.size() == generation->axes) reject_topology(name);
    topology.chips.push_back(chips);
    topology.cores *= static_cast<int>(chips);
  }
  if (topology.chips.size() != generation->axes) reject_topology(name);
  topology.chips.resize(3, 1);
  return topology;
}

int topology_cores(std::string_view topology) { return parse_topology(topology).cores; }

int replica_count(const CompileOptions& options) {
  return options.topology.empty() ? static_cast<int>(options.devices.size()) : topology_cores(options.topology);
}

}  // namespace kerata::backends::pjrt
