#include "core/file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <random>
#include <system_error>

#include "core/environment.h"
#include "core/format.h"
#include "core/memory.h"

namespace kerata {
namespace {

std::string last_system_error() { return std::generic_category().message(errno); }

[[noreturn]] void fail_to_write(const std::filesystem::path& path) {
  throw Error(fmt::format("cannot write {}: {}", path.string(), last_system_error()));
}

bool sync_to_disk(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return false;
  const bool synced = fsync(descriptor) == 0;
  close(descriptor);
  return synced;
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
  std::error_code ignored;
  if (std::filesystem::is_directory(destination_, ignored))
    reject("cannot write {}: it is a folder", destination_.string());
  temporary_ = destination_.parent_path() / fmt::format(".kerata-{:08x}.partial", std::random_device{}());
  const int descriptor = open(temporary_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) reject("cannot write {}: {}", destination_.string(), last_system_error());
  close(descriptor);
}

AtomicFile::~AtomicFile() {
  if (!temporary_.empty()) unlink(temporary_.c_str());
}

void AtomicFile::commit() {
  if (!sync_to_disk(temporary_) || rename(temporary_.c_str(), destination_.c_str()) != 0) fail_to_write(destination_);
  temporary_.clear();
  sync_to_disk(std::filesystem::absolute(destination_).parent_path());  // Not every file system syncs folders.
}

void write_file(const std::filesystem::path& path, std::string_view contents) {
  AtomicFile file(path);
  std::ofstream out(file.temporary(), std::ios::binary);
  out << contents;
  out.close();
  if (!out) fail_to_write(path);
  file.commit();
}

std::filesystem::path cache_folder() {
  const auto variable = [](const char* name) { return std::filesystem::path(environment_variable(name)); };
  if (auto folder = variable("KERATA_CACHE"); !folder.empty()) return folder;
  if (const auto folder = variable("XDG_CACHE_HOME"); !folder.empty()) return folder / "kerata";
  return variable("HOME") / ".cache" / "kerata";
}

}  // namespace kerata
