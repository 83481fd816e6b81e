#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace kerata {

// The most memory that this process may use: the least of RAM, its cgroups' limits and its address-space limit.
std::uint64_t memory_limit();

// Throws an InputError about `what` if it needs more than memory_limit().
void require_memory(std::uint64_t bytes, std::string_view what);

// Uninitialized memory, aligned to 64 bytes and on huge pages where it is large. Throws an InputError on failure.
std::shared_ptr<std::byte> allocate(std::size_t bytes);

}  // namespace kerata
