#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>

namespace kerata {

// The file's first `size` bytes, which the system reads as they are used. Null where the file system cannot do that.
// If the file shrinks, they read as zeros and raise no SIGBUS, so whoever reads them calls the next function
// afterwards.
std::shared_ptr<const std::byte> map_file(const std::filesystem::path& path, std::uint64_t size);

// Throws an InputError if `address` lies in a mapped file that has changed since it was mapped.
void expect_file_unchanged(const void* address);

}  // namespace kerata
