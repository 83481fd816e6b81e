#include "jobs/mirror.h"

#include <sys/file.h>

#include <set>
#include <sstream>
#include <vector>

#include "core/file.h"

namespace kerata::jobs {
namespace {

namespace fs = std::filesystem;

// Relative to the folder. No link is among them, or followed.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!fs::is_directory(fs::symlink_status(folder))) return files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (fs::is_regular_file(entry.symlink_status())) files.push_back(entry.path().lexically_relative(folder));
  }
  return files;
}

// Each entry is "SIZE TIME PATH", and ends in a zero byte.
std::set<fs::path> paths_in_list(const std::string& list) {
  std::set<fs::path> paths;
  std::istringstream entries(list);
  for (std::string entry; std::getline(entries, entry, '\0');) {
    paths.emplace(entry.substr(entry.find(' ', entry.find(' ') + 1) + 1));
  }
  return paths;
}

void flush_to_disk(const fs::path& path) {
  if (fsync(Descriptor(path, O_RDONLY).number()) != 0 && errno != EINVAL) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
  }
}

// On the machine, a file may have become a folder, or a folder a file.
void clear_the_way(const fs::path& mirror, const fs::path& file) {
  if (fs::is_directory(mirror / file)) fs::remove_all(mirror / file);
  for (fs::path above = file.parent_path(); !above.empty(); above = above.parent_path()) {
    if (fs::is_regular_file(mirror / above)) fs::remove(mirror / above);
  }
  fs::create_directories((mirror / file).parent_path());
}

void keep_as_backup(const fs::path& path) {
  const auto is_taken = [](const fs::path& name) { return fs::exists(fs::symlink_status(name)); };
  if (!is_taken(path)) return;
  const auto backup = [&](int number) { return fmt::format("{}.~{}~", path.string(), number); };
  int number = 1;
  while (is_taken(backup(number))) ++number;
  fs::rename(path, backup(number));
  warn("{} was there already, and is kept as {}", path.string(), backup(number));
}

}  // namespace

bool update_mirror(const JobFolder& folder) {
  const fs::path arrivals = folder.incoming() / "files";
  const std::vector<fs::path> arrived = files_in(arrivals);
  for (const fs::path& file : arrived) {
    flush_to_disk(arrivals / file);
    clear_the_way(folder.mirror(), file);
    fs::rename(arrivals / file, folder.mirror() / file);
    flush_to_disk((folder.mirror() / file).parent_path());
  }
  if (const fs::path list = folder.incoming() / "list"; fs::exists(list)) {
    const std::set<fs::path> current = paths_in_list(read_file(list));
    for (const fs::path& file : current) {
      if (fs::exists(folder.mirror() / file)) continue;
      forget_mirror_list(folder);
      throw Error(fmt::format("the copy of {} is missing", file.string()));
    }
    for (const fs::path& file : files_in(folder.mirror())) {
      if (!current.contains(file)) fs::remove(folder.mirror() / file);
    }
    fs::rename(list, folder.mirror_list());
  }
  return !arrived.empty();
}

void forget_mirror_list(const JobFolder& folder) { write_file(folder.mirror_list(), ""); }

bool is_mirror_empty(const JobFolder& folder) { return files_in(folder.mirror()).empty(); }

std::int64_t deliver_mirror(const JobFolder& folder, const fs::path& destination) {
  // Jobs take turns, or two with an output of the same name could both find that name free.
  const Descriptor registry(folder.path().parent_path(), O_RDONLY);
  flock(registry.number(), LOCK_EX);  // Not every file system can.
  const std::vector<fs::path> files = files_in(folder.mirror());
  for (const fs::path& file : files) {
    fs::create_directories((destination / file).parent_path());
    keep_as_backup(destination / file);
    std::error_code on_another_disk;
    fs::rename(folder.mirror() / file, destination / file, on_another_disk);
    if (!on_another_disk) continue;
    AtomicFile copy(destination / file);
    fs::copy_file(folder.mirror() / file, copy.temporary(), fs::copy_options::overwrite_existing);
    copy.commit();
    fs::remove(folder.mirror() / file);
  }
  return std::ssize(files);
}

}  // namespace kerata::jobs
