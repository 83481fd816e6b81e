#include "core/scratch_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <system_error>

#include "core/environment.h"
#include "core/format.h"

namespace kerata {
namespace {

constexpr const char* kOpenFiles = "/proc/self/fd";

int or_throw_errno(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
  return result;
}

std::filesystem::path unused_name(const std::filesystem::path& folder) {
  return folder / fmt::format(".kerata-{:08x}.partial", std::random_device{}());
}

// Negative where the file system has no such files, or where nothing could name it later.
int open_nameless(const std::filesystem::path& folder, mode_t mode) {
  return access(kOpenFiles, X_OK) == 0 ? open(folder.c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, mode) : -1;
}

int open_new(const std::filesystem::path& path, mode_t mode) {
  return or_throw_errno(open(path.c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, mode));
}

}  // namespace

ScratchFile::ScratchFile(std::filesystem::path folder)
    : folder_(std::move(folder)), descriptor_(open_nameless(folder_, S_IRUSR | S_IWUSR)), has_name_(descriptor_ < 0) {
  path_ = has_name_ ? unused_name(folder_) : std::filesystem::path(kOpenFiles) / std::to_string(descriptor_);
  if (has_name_) descriptor_ = open_new(path_, S_IRUSR | S_IWUSR);
}

ScratchFile::~ScratchFile() {
  close(descriptor_);
  if (has_name_) unlink(path_.c_str());
}

void ScratchFile::keep_as(const std::filesystem::path& name) {
  if (!has_name_) {
    // A link cannot replace a file, so the file has a name of its own for an instant.
    const std::filesystem::path interim = unused_name(folder_);
    or_throw_errno(linkat(AT_FDCWD, path_.c_str(), AT_FDCWD, interim.c_str(), AT_SYMLINK_FOLLOW));
    path_ = interim;
    has_name_ = true;
  }
  or_throw_errno(rename(path_.c_str(), (folder_ / name).c_str()));
  has_name_ = false;
}

std::filesystem::path scratch_folder() { return environment_variable("TMPDIR", "/tmp"); }

// By trying, since the umask cannot be read without changing it for every thread.
std::filesystem::perms permissions_of_new_file(const std::filesystem::path& folder) {
  int descriptor = open_nameless(folder, DEFFILEMODE);
  if (descriptor < 0) {
    const std::filesystem::path trial = unused_name(folder);
    descriptor = open_new(trial, DEFFILEMODE);
    unlink(trial.c_str());
  }
  struct stat status{};
  const int result = fstat(descriptor, &status);
  close(descriptor);
  or_throw_errno(result);
  return static_cast<std::filesystem::perms>(status.st_mode & ACCESSPERMS);
}

}  // namespace kerata
