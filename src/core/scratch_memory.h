#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>

namespace kerata {

// For the containers of one short walk: small ones stay on the stack, and large ones are freed at a stroke.
class ScratchMemory : public std::pmr::monotonic_buffer_resource {
 public:
  ScratchMemory() : monotonic_buffer_resource(&first_, sizeof(first_)) {}

 private:
  std::array<std::byte, 1024> first_;
};

}  // namespace kerata
