#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/file.h"
#include "data/byte_source.h"

struct zip;
struct zip_source;

namespace kerata::data {

using ZipHandle = std::unique_ptr<::zip, void (*)(::zip*)>;

// A zip archive to read. Its InputErrors give the entry and the cause; the caller adds the file's name.
class ZipReader {
 public:
  explicit ZipReader(const std::filesystem::path& path);
  // `archive` must outlive the reader.
  explicit ZipReader(std::span<const std::byte> archive);

  std::vector<std::string> names() const;
  bool contains(const std::string& name) const;
  // The unpacked size that the archive declares.
  std::uint64_t size(const std::string& name) const;
  // The entry as a stream, which must not outlive the reader. Its errors do not name the entry.
  std::unique_ptr<ByteSource> open(const std::string& name) const;
  // The whole entry, with its checksum verified.
  std::string read(const std::string& name) const;

 private:
  ZipHandle archive_;
};

// An uncompressed zip archive that appears whole, at commit(), or not at all. Equal entries give equal bytes.
class ZipWriter {
 public:
  // Throws an InputError if nothing can be written there.
  explicit ZipWriter(const std::filesystem::path& path);

  void add(const std::string& name, std::string contents);
  // The file is read at commit(), a piece at a time.
  void add_file(const std::string& name, const std::filesystem::path& file);
  void commit();

 private:
  // Takes over `source`, which is null if making it failed.
  void add_source(const std::string& name, ::zip_source* source);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  AtomicFile file_;
  std::deque<std::string> contents_;  // libzip reads them only at commit().
  ZipHandle archive_;
};

}  // namespace kerata::data
