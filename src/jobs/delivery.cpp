#include "jobs/delivery.h"

#include <sys/file.h>

#include <chrono>
#include <optional>
#include <random>
#include <set>
#include <vector>

#include "jobs/mirror.h"
#include "jobs/tree.h"

namespace kerata::jobs {
namespace {

namespace fs = std::filesystem;

fs::path free_backup_name(const fs::path& path) {
  for (int number = 1;; ++number) {
    if (fs::path name = fmt::format("{}.~{}~", path.string(), number); !is_taken(name)) return name;
  }
}

void keep_as_backup(const fs::path& path) {
  if (!is_taken(path)) return;
  const fs::path backup = free_backup_name(path);
  fs::rename(path, backup);
  warn("{} was there already, and is kept as {}", path.string(), backup.string());
}

bool is_checkpoint(const fs::path& file) {
  return file.filename().string().starts_with("step-") && file.extension() == ".ckpt";
}

// A run goes on from the highest step in its folder, so another run's checkpoints must not stay among the job's.
void set_checkpoints_aside(const fs::path& folder) {
  if (!fs::is_directory(folder)) return;
  std::optional<Descriptor> lock;
  if (fs::exists(folder / ".lock")) lock.emplace(folder / ".lock", O_RDWR);
  if (lock && flock(lock->number(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(fmt::format("another run is using {}", folder.string()));
  }
  std::vector<fs::path> earlier(fs::directory_iterator(folder), {});
  std::erase_if(earlier, [](const fs::path& file) { return !is_checkpoint(file); });
  if (earlier.empty()) return;
  const fs::path aside = free_backup_name(folder / "checkpoints");
  fs::create_directory(aside, folder);
  for (const fs::path& file : earlier) fs::rename(file, aside / file.filename());
  warn("{} held checkpoints already, which are kept in {}", folder.string(), aside.string());
}

// As for an input whose mode alone the command has changed. An archive keeps whole seconds.
bool is_copy_of(const fs::path& file, const fs::path& original) {
  const auto is_plain = [](const fs::path& path) { return fs::is_regular_file(fs::symlink_status(path)); };
  const auto time = [](const fs::path& path) { return floor<std::chrono::seconds>(fs::last_write_time(path)); };
  return is_plain(file) && is_plain(original) && time(file) == time(original) &&
         run_program({{"cmp", "-s", "--", file, original}}).ok();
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
    if (!is_copy_of(mirror / file, destination / file)) keep_as_backup(destination / file);
    std::error_code on_another_disk;
    fs::rename(mirror / file, destination / file, on_another_disk);
    if (on_another_disk) copy_to_another_disk(mirror / file, destination / file);
  }
  fs::remove(mirror / file);
  remove_unwanted(mirror, file.parent_path());
}

}  // namespace

Words gather_strays(const JobFolder& folder) {
  const fs::path strays = folder.mirror() / kStraysFolder;
  for (const fs::path& entry : std::vector<fs::path>(fs::directory_iterator(folder.path()), {})) {
    if (folder.is_own(entry)) continue;
    fs::create_directories(strays);
    keep_as_backup(strays / entry.filename());
    fs::rename(entry, strays / entry.filename());
  }
  const std::vector<fs::path> files = files_in(strays);
  return {files.begin(), files.end()};
}

std::int64_t deliver_mirror(const JobFolder& folder, const fs::path& destination) {
  // Jobs take turns, or two with an output of the same name could both find that name free.
  const Descriptor registry(folder.path().parent_path(), O_RDONLY);
  flock(registry.number(), LOCK_EX);  // Not every file system can.
  const std::vector<fs::path> files = files_in(folder.mirror());
  std::set<fs::path> cleared;
  Words left;
  std::string cause;
  for (const fs::path& file : files) {
    try {
      if (is_checkpoint(file) && !cleared.contains(file.parent_path())) {
        set_checkpoints_aside((destination / file).parent_path());
        cleared.insert(file.parent_path());
      }
      deliver(folder.mirror(), file, destination);
    } catch (const std::exception& error) {
      if (left.empty()) cause = error.what();
      left.push_back(file);
    }
  }
  if (!left.empty()) throw Error(fmt::format("cannot deliver {}: {}", name_paths(left), cause));
  return std::ssize(files);
}

}  // namespace kerata::jobs
