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

Topology tpu_topology(std::string_view name) {
  const std::size_t colon = name.find(':');
  const auto generation = std::ranges::find(kGenerations, name.substr(0, colon), &Generation::name);
  if (colon == std::string_view::npos || generation == kGenerations.end()) reject_topology(name);
  Topology topology{.name = std::string(name), .cores = generation->cores_per_chip, .megacore = generation->megacore};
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

Topology gpu_topology(std::string_view name) {
  constexpr int kMostCards = 1024;
  const std::size_t colon = name.find(':');
  const std::string_view count = colon == std::string_view::npos ? "1" : name.substr(colon + 1);
  int cards = 0;
  if (std::from_chars(count.begin(), count.end(), cards).ptr != count.end() || cards < 1 || cards > kMostCards) {
    reject("expected from 1 to {} GPUs, as in gpu:h100:8, found \"{}\"", kMostCards, count);
  }
  return {.platform = Platform::Gpu,
          .name = fmt::format("1x1x{}", cards),
          .cores = cards,
          .card = &card_named(name.substr(0, colon))};
}

}  // namespace

Topology parse_topology(std::string_view target) {
  if (target.starts_with("tpu:")) return tpu_topology(target.substr(target.find(':') + 1));
  if (target.starts_with("gpu:")) return gpu_topology(target.substr(target.find(':') + 1));
  reject("a target looks like tpu:v5e:2x4 or gpu:h100, but this is \"{}\"", target);
}

int topology_cores(std::string_view topology) { return parse_topology(topology).cores; }

int replica_count(const CompileOptions& options) {
  if (!options.topology.empty()) return topology_cores(options.topology);
  return static_cast<int>(options.devices.size()) * (options.collectives != nullptr ? options.collectives->size() : 1);
}

}  // namespace kerata::backends::pjrt
