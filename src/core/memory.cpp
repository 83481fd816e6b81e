#include "core/memory.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "core/cgroup.h"
#include "core/format.h"

namespace kerata {
namespace {

std::uint64_t find_memory_limit() {
  auto limit = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE));
  for (const auto& folder : cgroup_folders("memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      if (std::uint64_t bytes = 0; std::ifstream(folder / name) >> bytes) limit = std::min(limit, bytes);
    }
  }
  if (rlimit address_space{}; getrlimit(RLIMIT_AS, &address_space) == 0) {
    limit = std::min<std::uint64_t>(limit, address_space.rlim_cur);
  }
  return limit;
}

}  // namespace

std::uint64_t memory_limit() {
  static const std::uint64_t limit = find_memory_limit();
  return limit;
}

void require_memory(std::uint64_t bytes, std::string_view what) {
  if (bytes > memory_limit()) {
    reject("{} is too large for memory: it needs {}, and this process may use {}", what, format_bytes(bytes),
           format_bytes(memory_limit()));
  }
}

std::shared_ptr<std::byte> allocate(std::size_t bytes) {
  require_memory(bytes, "an array");
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const bool huge = bytes >= kHugePage;
  const std::size_t alignment = huge ? kHugePage : 64;
  // posix_memalign hands a block's spare ends to small objects. Once freed, the block is then too short for the next
  // request of its own size, and a heap that keeps a few bytes an epoch grows by the whole block.
  std::size_t room = bytes + alignment;
  const std::shared_ptr<void> block(std::malloc(room), [](void* start) { std::free(start); });
  if (!block) reject("out of memory: {} more could not be had", format_bytes(bytes));
  void* memory = block.get();
  std::align(alignment, bytes, memory, room);
  if (huge) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);  // Only a hint: failure is harmless.
  return {block, static_cast<std::byte*>(memory)};
}

}  // namespace kerata
