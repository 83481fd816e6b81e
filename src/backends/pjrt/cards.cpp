#include "backends/pjrt/cards.h"
#include <array>
#include "core/format.h"

namespace kerata::backends::pjrt {
namespace {

constexpr std::array kCards{
    Card{"a100", "NVIDIA A100-SXM4-80GB", 8, 0, 108, 64, 167'936, 41'943'040, 2'039'040'000'000, 85'024'112'640, 1.41},
    Card{"h100", "NVIDIA H100 80GB HBM3", 9, 0, 132, 128, 233'472, 52'428'800, 3'352'320'000'000, 84'929'347'584, 1.98},
};

}  // namespace

std::string Card::target_config() const {
  constexpr std::int64_t kReservedSharedMemory = 1024;
  return fmt::format(
      "gpu_device_info {{ threads_per_block_limit: 1024 threads_per_warp: 32 threads_per_core_limit: 2048 "
      "block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535 registers_per_core_limit: 65536 "
      "registers_per_block_limit: 65536 shared_memory_per_block: 49152 shared_memory_per_core: {} "
      "shared_memory_per_block_optin: {} core_count: {} fpus_per_core: {} memory_bandwidth: {} l2_cache_size: {} "
      "clock_rate_ghz: {} device_memory_size: {} cuda_compute_capability {{ major: {} minor: {} }} }} "
      "platform_name: \"CUDA\" dnn_version_info {{ major: 9 minor: 7 }} runtime_version {{ major: 12 minor: 8 }} "
      "device_description_str: \"{}\"",
      shared_memory, shared_memory - kReservedSharedMemory, multiprocessors, float_units, bandwidth, l2_cache,
      gigahertz, memory_bytes, major, minor, description);
}

const Card& card_named(std::string_view name) {
  std::vector<std::string> names;
  for (const Card& card : kCards) {
    if (card.name == name) return card;
    names.emplace_back(card.name);
  }
  reject("\"{}\" is not a GPU that Kerata can compile for; it knows {}", name, join(names));
}

}  // namespace kerata::backends::pjrt
