#include "core/file.h"

#include <fcntl.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

#include "core/environment.h"
#include "core/format.h"
#include "core/memory.h"

namespace kerata {
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

[[noreturn]] void throw_last_system_error() { throw std::system_error(errno, std::generic_category()); }

[[noreturn]] void fail_to_write(const std::filesystem::path& path, const std::string& cause) {
  throw Error(fmt::format("cannot write {}: {}", path.string(), cause));
}

// The file that writing to `path` would change or make. Empty if it is not one to replace: a device, a pipe, or a file
// that a process has open, as behind /dev/stdout.
std::filesystem::path file_behind_links(std::filesystem::path path) {
  // The kernel goes first, since it refuses loops, and links that strangers have put in shared folders.
  const std::filesystem::file_status status = std::filesystem::status(path);
  if (is_directory(status)) throw std::system_error(std::make_error_code(std::errc::is_a_directory));
  if (exists(status) && faccessat(AT_FDCWD, path.c_str(), W_OK, AT_EACCESS) != 0) throw_last_system_error();
  if (exists(status) && !is_regular_file(status)) return {};
  for (path = absolute(path);; path = path.parent_path() / read_symlink(path)) {
    path = canonical(path.parent_path()) / path.filename();
    if (path.string().starts_with("/proc/")) return {};
    if (!is_symlink(path)) return path;
  }
}

void copy_access_list(const std::filesystem::path& from, int to) {
  constexpr const char* kAttribute = "system.posix_acl_access";
  std::string list(XATTR_SIZE_MAX, '\0');
  const ssize_t size = getxattr(from.c_str(), kAttribute, list.data(), list.size());
  if (size < 0) {
    fremovexattr(to, kAttribute);  // Any that the folder gave it.
  } else if (fsetxattr(to, kAttribute, list.data(), size, 0) != 0) {
    throw_last_system_error();
  }
}

// Gives the file the owner, the group and the ACL of the one that it replaces. Returns the permissions that go with
// them.
std::filesystem::perms inherit_access(const std::filesystem::path& replaced, int descriptor) {
  struct stat old{};
  if (stat(replaced.c_str(), &old) != 0) return permissions_of_new_file(replaced.parent_path());
  const bool keeps_group =
      fchown(descriptor, old.st_uid, old.st_gid) == 0 || fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  mode_t mode = old.st_mode & ACCESSPERMS;
  if (keeps_group) {
    copy_access_list(replaced, descriptor);
  } else {
    mode &= ~S_IRWXG | (mode << 3);  // Another group gets no more than everybody had.
  }
  return static_cast<std::filesystem::perms>(mode);
}

void sync_folder(const std::filesystem::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);  // Not every file system syncs folders.
  close(descriptor);
}

void append_file(const std::filesystem::path& source, const std::filesystem::path& destination) {
  std::ifstream in(source, std::ios::binary);
  std::ofstream out(destination, std::ios::binary | std::ios::app);
  const bool complete = !std::copy(std::istreambuf_iterator(in), {}, std::ostreambuf_iterator(out)).failed();
  out.close();
  if (!in || !complete || !out) throw_last_system_error();
}

void write_atomically(const std::filesystem::path& path, std::string_view contents,
                      std::optional<std::filesystem::perms> permissions) {
  AtomicFile file(path);
  std::ofstream out(file.temporary(), std::ios::binary);
  out << contents;
  out.close();
  if (!out) fail_to_write(path, last_system_error());
  file.commit(permissions);
}

}  // namespace

std::string read_file(const std::filesystem::path& path) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) reject("cannot read {}: {}", path.string(), error.message());
  require_memory(size, path.string());
  std::string contents(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(contents.data(), std::ssize(contents))) {
    reject("cannot read {}: {}", path.string(), last_system_error());
  }
  return contents;
}

AtomicFile::AtomicFile(std::filesystem::path destination) : destination_(std::move(destination)) {
  try {
    replaced_ = file_behind_links(destination_);
    scratch_.emplace(replaced_.empty() ? scratch_folder() : replaced_.parent_path());
  } catch (const std::system_error& error) {
    reject("cannot write {}: {}", destination_.string(),
           error.code() == std::errc::is_a_directory ? "it is a folder" : error.code().message());
  }
}

AtomicFile::~AtomicFile() = default;

void AtomicFile::commit(std::optional<std::filesystem::perms> permissions) {
  try {
    if (replaced_.empty()) return append_file(temporary(), destination_);
    // File systems that have no permissions refuse this, and the file then has what they give every file.
    fchmod(descriptor(), static_cast<mode_t>(permissions ? *permissions : inherit_access(replaced_, descriptor())));
    if (fsync(descriptor()) != 0) throw_last_system_error();
    scratch_->keep_as(replaced_.filename());
    sync_folder(replaced_.parent_path());
  } catch (const std::system_error& error) {
    fail_to_write(destination_, error.code().message());
  }
}

void write_file(const std::filesystem::path& path, std::string_view contents) { write_atomically(path, contents, {}); }

void write_private_file(const std::filesystem::path& path, std::string_view contents) {
  write_atomically(path, contents, std::filesystem::perms::owner_read | std::filesystem::perms::owner_write);
}

std::filesystem::path cache_folder() {
  const auto variable = [](const char* name) { return std::filesystem::path(environment_variable(name)); };
  if (auto folder = variable("KERATA_CACHE"); !folder.empty()) return folder;
  if (const auto folder = variable("XDG_CACHE_HOME"); !folder.empty()) return folder / "kerata";
  return variable("HOME") / ".cache" / "kerata";
}

}  // namespace kerata
