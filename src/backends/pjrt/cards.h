#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kerata::backends::pjrt {

// An NVIDIA card, as XLA needs it described to compile without one.
struct Card {
  std::string_view name, description;
  int major, minor, multiprocessors, float_units;
  std::int64_t shared_memory, l2_cache, bandwidth;
  std::uint64_t memory_bytes;
  double gigahertz;

  // An xla.GpuTargetConfigProto, as text.
  std::string target_config() const;
};

// Throws an InputError that lists the known ones.
const Card& card_named(std::string_view name);

}  // namespace kerata::backends::pjrt
