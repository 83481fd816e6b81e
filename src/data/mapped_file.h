#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

namespace kerata::data {

// The file's first `size` bytes, which the system reads as they are used. Null where the file system cannot do that.
std::shared_ptr<const std::byte> map_file(const std::filesystem::path& path, std::uint64_t size);

}  // namespace kerata::data
