#pragma once

#include <cstdint>
#include <vector>

namespace kerata::backends::cpu {

// A stretch of the arena, held from one step to another by one slot or by several that overwrite each other.
struct Tenancy {
  std::int64_t bytes = 0;
  int first = 0, last = 0;  // Both included.
  std::int64_t offset = 0;
};

// Keeps apart the tenancies whose lives overlap, in n log n time. Returns the arena's size.
std::int64_t assign_offsets(std::vector<Tenancy>& tenancies);

}  // namespace kerata::backends::cpu
