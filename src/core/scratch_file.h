#pragma once

#include <filesystem>

namespace kerata {

// A file that only its owner can read, and that is gone with this object. Where the file system allows, it has no name
// in its folder, so that not even a killed process leaves it behind. Elsewhere it is called ".kerata-*.partial".
// Failures are thrown as std::system_error.
class ScratchFile {
 public:
  explicit ScratchFile(std::filesystem::path folder);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  // Open for reading and writing.
  int descriptor() const { return descriptor_; }
  // By which this process can open it again.
  const std::filesystem::path& path() const { return path_; }
  // Makes it a lasting file, in place of any that has this name in the same folder.
  void keep_as(const std::filesystem::path& name);

 private:
  std::filesystem::path folder_;
  int descriptor_ = -1;
  std::filesystem::path path_;
  bool has_name_ = false;
};

// TMPDIR, or /tmp.
std::filesystem::path scratch_folder();

// The permissions that the umask, or the folder's default ACL, gives a new file. Throws a std::system_error.
std::filesystem::perms permissions_of_new_file(const std::filesystem::path& folder);

}  // namespace kerata
