#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace kerata::data {

// Bytes that are read once, from the front. Its InputErrors give the cause; the caller adds the file's name.
class ByteSource {
 public:
  virtual ~ByteSource() = default;

  // Fills `out`, or as much of it as there are bytes left, and returns that count.
  virtual std::size_t read_some(std::span<std::byte> out) = 0;
  // No more than this is there in all, so a header that promises more can be refused before memory is set aside.
  virtual std::uint64_t max_size() const = 0;

  // Throws that the source is cut off in `part` unless it fills `out`.
  void read_exactly(std::span<std::byte> out, std::string_view part);
  std::string read_string(std::size_t size, std::string_view part);
  // Throws if anything is left. Reaching the end is also what verifies a compressed source's checksum.
  void expect_end();
};

// A file's contents, unpacked if it is gzipped. Throws if it is missing or empty.
std::unique_ptr<ByteSource> open_file(const std::filesystem::path& path);

// A file's contents as they are. It may be empty.
std::unique_ptr<ByteSource> open_plain_file(const std::filesystem::path& path);

// The file's size. Throws if it is missing or no file.
std::uint64_t checked_file_size(const std::filesystem::path& path);
// Throws if it is empty, too.
std::uint64_t nonempty_file_size(const std::filesystem::path& path);

}  // namespace kerata::data
