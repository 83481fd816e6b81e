#include "data/source_files.h"

#include <crc32c/crc32c.h>

#include "core/format.h"
#include "data/byte_source.h"
#include "data/workers.h"

namespace kerata::data {
namespace {

std::string checksum_of_file(const std::filesystem::path& path) {
  const std::unique_ptr<ByteSource> source = open_plain_file(path);
  std::vector<std::uint8_t> piece(256 << 10);
  std::uint32_t checksum = 0;
  std::uint64_t size = 0;
  while (const std::size_t count = source->read_some(std::as_writable_bytes(std::span(piece)))) {
    checksum = crc32c::Extend(checksum, piece.data(), count);
    size += count;
  }
  return fmt::format("checksum {:08x} of the {} bytes of {}", checksum, size, path.filename().string());
}

}  // namespace

std::vector<std::string> SourceFiles::checksums() const {
  std::vector<std::string> checksums(paths_.size());
  parallel_for(std::ssize(paths_), [&](std::int64_t i) {
    checksums[i] = with_context("cannot read " + paths_[i].string(), [&] { return checksum_of_file(paths_[i]); });
  });
  return checksums;
}

}  // namespace kerata::data
