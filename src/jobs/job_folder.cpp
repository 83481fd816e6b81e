#include "jobs/job_folder.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>

namespace kerata::jobs {

void make_private(const std::filesystem::path& path) {
  constexpr mode_t kForOthers = S_IRWXG | S_IRWXO;
  struct stat status{};
  const auto is_open = [&] { return stat(path.c_str(), &status) == 0 && (status.st_mode & kForOthers) != 0; };
  if (!is_open()) return;
  chmod(path.c_str(), status.st_mode & S_IRWXU);
  if (is_open()) {
    reject("other users can reach {}, and its mode cannot be changed; KERATA_JOBS names another folder for jobs",
           path.string());
  }
}

void create_private_folder(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path.parent_path(), error);
  if (!error && mkdir(path.c_str(), S_IRWXU) != 0 && errno != EEXIST) error.assign(errno, std::generic_category());
  if (error) reject("cannot keep jobs in {}: {}; KERATA_JOBS names another folder", path.string(), error.message());
}

bool JobFolder::is_own(const std::filesystem::path& entry) const {
  const std::array own{archive(), inputs(), setup(), mirror(), mirror_list(), parcel(), incoming(), lock()};
  const std::string name = entry.filename();
  const bool is_machine = name.starts_with("kerata-" + path_.filename().string());
  // 0.1 kept the script here.
  return std::ranges::count(own, entry) > 0 || is_machine || name.starts_with(".kerata-") || name == "machine.sh";
}

// These locks, unlike flock's, can be asked about without taking them.
std::optional<Descriptor> JobFolder::try_to_lock() const {
  create_private_folder(path_);
  std::filesystem::create_directories(mirror());
  Descriptor file(lock(), O_RDWR | O_CREAT);
  struct flock whole{.l_type = F_WRLCK};
  if (fcntl(file.number(), F_OFD_SETLK, &whole) == 0) return file;
  if (errno == EAGAIN || errno == EACCES) return std::nullopt;
  throw Error(fmt::format("cannot lock {}: {}", path_.string(), std::generic_category().message(errno)));
}

bool JobFolder::is_locked() const {
  const int number = open(lock().c_str(), O_RDONLY | O_CLOEXEC);
  if (number < 0) return false;
  const Descriptor file(number, path_);
  struct flock whole{.l_type = F_WRLCK};
  return fcntl(file.number(), F_OFD_GETLK, &whole) == 0 && whole.l_type != F_UNLCK;
}

}  // namespace kerata::jobs
