#include "jobs/job_folder.h"

namespace kerata::jobs {

void make_private(const std::filesystem::path& path) {
  using std::filesystem::perms;
  std::error_code ignored;
  permissions(path, perms::group_all | perms::others_all, std::filesystem::perm_options::remove, ignored);
}

// These locks, unlike flock's, can be asked about without taking them.
std::optional<Descriptor> JobFolder::try_to_lock() const {
  std::filesystem::create_directories(mirror());
  make_private(path_);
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
