#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kerata {

// The whole file. Throws an InputError that names it and the cause.
std::string read_file(const std::filesystem::path& path);

// A file that appears under its name whole or not at all: write to temporary(), then commit().
class AtomicFile {
 public:
  // Throws an InputError if nothing can be written there.
  explicit AtomicFile(std::filesystem::path destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // An empty file beside the destination.
  const std::filesystem::path& temporary() const { return temporary_; }
  // Syncs the file to disk and renames it.
  void commit();

 private:
  std::filesystem::path destination_;
  std::filesystem::path temporary_;
};

// Replaces the file atomically.
void write_file(const std::filesystem::path& path, std::string_view contents);

// Kerata's cache: KERATA_CACHE, or "kerata" in XDG_CACHE_HOME or in ~/.cache. It may not exist yet.
std::filesystem::path cache_folder();

}  // namespace kerata
