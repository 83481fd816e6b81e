#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "core/scratch_file.h"

namespace kerata {

// The whole file. Throws an InputError that names it and the cause.
std::string read_file(const std::filesystem::path& path);

// A file that appears under its name whole or not at all: write to temporary(), then commit(). A symbolic link is
// followed, and a file that is replaced passes on its permissions and, where the system allows, its owner. A device or
// a pipe, such as /dev/stdout, is written to at commit(), and never replaced.
class AtomicFile {
 public:
  // Throws an InputError if nothing can be written there.
  explicit AtomicFile(std::filesystem::path destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  // An empty, private file on the destination's disk. It may be opened, but not renamed or removed.
  const std::filesystem::path& temporary() const { return scratch_->path(); }
  // The same file, open for reading and writing.
  int descriptor() const { return scratch_->descriptor(); }
  // Syncs the file to disk and gives it its name. `permissions` take the place of the usual ones.
  void commit(std::optional<std::filesystem::perms> permissions = {});

 private:
  std::filesystem::path destination_;
  std::filesystem::path replaced_;  // Where the links lead. Empty for a device or a pipe.
  std::optional<ScratchFile> scratch_;
};

// Replaces the file atomically.
void write_file(const std::filesystem::path& path, std::string_view contents);
// The same for a secret: only its owner can ever read the file.
void write_private_file(const std::filesystem::path& path, std::string_view contents);

// Kerata's cache: KERATA_CACHE, or "kerata" in XDG_CACHE_HOME or in ~/.cache. It may not exist yet.
std::filesystem::path cache_folder();

}  // namespace kerata
