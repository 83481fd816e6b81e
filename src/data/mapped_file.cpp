#include "data/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace kerata::data {

std::shared_ptr<const std::byte> map_file(const std::filesystem::path& path, std::uint64_t size) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return nullptr;
  void* memory = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  close(descriptor);
  if (memory == MAP_FAILED) return nullptr;
  return {static_cast<const std::byte*>(memory), [memory, size](const std::byte* /*start*/) { munmap(memory, size); }};
}

}  // namespace kerata::data
