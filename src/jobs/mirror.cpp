#include "jobs/mirror.h"

#include <sys/file.h>

#include <algorithm>
#include <random>
#include <set>
#include <vector>

#include "core/file.h"

namespace kerata::jobs {
namespace {

namespace fs = std::filesystem;

// These follow no link.
bool is_taken(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }
bool is_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

// Its files, links and empty folders, relative to it.
std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!is_folder(folder)) return files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const fs::file_status status = entry.symlink_status();
    if (fs::is_regular_file(status) || fs::is_symlink(status) || (fs::is_directory(status) && fs::is_empty(entry))) {
      files.push_back(entry.path().lexically_relative(folder));
    }
  }
  return files;
}

// Each entry is "SIZE TIME PATH".
std::set<fs::path> paths_in_list(const std::string& list) {
  std::set<fs::path> paths;
  for (std::string& entry : split_at_zeros(list)) {
    if (entry.ends_with('/')) entry.pop_back();
    paths.emplace(entry.substr(entry.find(' ', entry.find(' ') + 1) + 1));
  }
  return paths;
}

void flush_to_disk(const fs::path& path) {
  if (fsync(Descriptor(path, O_RDONLY).number()) != 0 && errno != EINVAL) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
  }
}

// On the machine, a file may have become a folder, or a folder a file. Nothing is ever written through a link.
void move_into_mirror(const fs::path& arrivals, const fs::path& file, const fs::path& mirror) {
  const bool is_empty_folder = is_folder(arrivals / file);
  fs::path folder = mirror;
  for (const fs::path& name : is_empty_folder ? file : file.parent_path()) {
    folder /= name;
    if (!is_folder(folder)) fs::remove(folder);
    fs::create_directory(folder);
  }
  if (is_empty_folder) return;
  if (!fs::is_symlink(arrivals / file)) flush_to_disk(arrivals / file);
  if (is_folder(mirror / file)) fs::remove_all(mirror / file);
  fs::rename(arrivals / file, mirror / file);
  flush_to_disk(folder);
}

// Removes the file, and the folders that this leaves empty, as far as they are not wanted.
void remove_from_mirror(fs::path file, const std::set<fs::path>& wanted, const fs::path& mirror) {
  std::error_code is_not_empty;
  while (!file.empty() && !wanted.contains(file) && fs::remove(mirror / file, is_not_empty)) file = file.parent_path();
}

bool is_within(fs::path file, const std::set<fs::path>& paths) {
  while (!file.empty() && !paths.contains(file)) file = file.parent_path();
  return !file.empty();
}

void keep_as_backup(const fs::path& path) {
  if (!is_taken(path)) return;
  const auto backup = [&](int number) { return fmt::format("{}.~{}~", path.string(), number); };
  int number = 1;
  while (is_taken(backup(number))) ++number;
  fs::rename(path, backup(number));
  warn("{} was there already, and is kept as {}", path.string(), backup(number));
}

// Not an AtomicFile, which would give a private file the usual mode.
void copy_to_another_disk(const fs::path& from, const fs::path& to) {
  if (fs::is_symlink(from)) return fs::copy_symlink(from, to);
  const fs::path scratch = to.parent_path() / fmt::format(".kerata-{:08x}.partial", std::random_device{}());
  try {
    fs::copy_file(from, scratch);
    flush_to_disk(scratch);
    fs::rename(scratch, to);
  } catch (...) {
    std::error_code ignored;
    fs::remove(scratch, ignored);
    throw;
  }
  flush_to_disk(to.parent_path());
}

// As after `ln -s ~/project/data data`, in a job whose outputs go to ~/project. The link must not push the data aside.
bool leads_to_its_own_place(const fs::path& link, const fs::path& place) {
  std::error_code is_not_there;
  return fs::is_symlink(link) && fs::equivalent(place.parent_path() / fs::read_symlink(link), place, is_not_there);
}

void deliver(const fs::path& mirror, const fs::path& file, const fs::path& destination) {
  const bool is_empty_folder = is_folder(mirror / file);
  fs::create_directories(destination);
  fs::path folder = destination;
  for (const fs::path& name : is_empty_folder ? file : file.parent_path()) {
    folder /= name;
    if (fs::is_directory(folder)) continue;
    keep_as_backup(folder);
    fs::create_directory(folder);
  }
  if (!is_empty_folder && !leads_to_its_own_place(mirror / file, destination / file)) {
    keep_as_backup(destination / file);
    std::error_code on_another_disk;
    fs::rename(mirror / file, destination / file, on_another_disk);
    if (on_another_disk) copy_to_another_disk(mirror / file, destination / file);
  }
  fs::remove(mirror / file);
  remove_from_mirror(file.parent_path(), {}, mirror);
}

}  // namespace

Fetched update_mirror(const JobFolder& folder) {
  const fs::path arrivals = folder.incoming() / "files";
  const fs::path list = folder.incoming() / "list";
  const fs::path missed = folder.incoming() / "missed";
  if (!fs::exists(missed)) throw Error("the copy of the files was cut short");
  const std::vector<fs::path> arrived = files_in(arrivals);
  Fetched fetched{!arrived.empty(), fs::exists(list), split_at_zeros(read_file(missed))};
  for (const fs::path& file : arrived) move_into_mirror(arrivals, file, folder.mirror());
  if (!fetched.is_listed) return fetched;

  const std::set<fs::path> current = paths_in_list(read_file(list));
  for (const fs::path& file : current) {
    if (is_taken(folder.mirror() / file)) continue;
    forget_mirror_list(folder);
    throw Error(fmt::format("the copy of {} is missing", file.string()));
  }
  const std::set<fs::path> unreadable(fetched.missed.begin(), fetched.missed.end());
  for (const fs::path& file : files_in(folder.mirror())) {
    if (!is_within(file, unreadable)) remove_from_mirror(file, current, folder.mirror());
  }
  fs::rename(list, folder.mirror_list());
  return fetched;
}

void forget_mirror_list(const JobFolder& folder) { write_file(folder.mirror_list(), ""); }

bool is_mirror_empty(const JobFolder& folder) { return files_in(folder.mirror()).empty(); }

std::int64_t deliver_mirror(const JobFolder& folder, const fs::path& destination) {
  // Jobs take turns, or two with an output of the same name could both find that name free.
  const Descriptor registry(folder.path().parent_path(), O_RDONLY);
  flock(registry.number(), LOCK_EX);  // Not every file system can.
  const std::vector<fs::path> files = files_in(folder.mirror());
  Words left;
  std::string cause;
  for (const fs::path& file : files) {
    try {
      deliver(folder.mirror(), file, destination);
    } catch (const std::exception& error) {
      if (left.empty()) cause = error.what();
      left.push_back(file);
    }
  }
  if (!left.empty()) throw Error(fmt::format("cannot deliver {}: {}", name_paths(left), cause));
  return std::ssize(files);
}

std::string name_paths(const Words& paths) {
  constexpr std::size_t kMostNames = 20;
  Words names;
  for (std::size_t i = 0; i < std::min(paths.size(), kMostNames); ++i) names.push_back(fmt::format("{:?}", paths[i]));
  return join(names) + (paths.size() > kMostNames ? fmt::format(" and {} more", paths.size() - kMostNames) : "");
}

}  // namespace kerata::jobs
