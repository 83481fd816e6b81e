#include "jobs/mirror.h"

#include <algorithm>
#include <set>
#include <vector>

#include "core/file.h"
#include "jobs/tree.h"

namespace kerata::jobs {
namespace {

namespace fs = std::filesystem;

// An entry is "SIZE VERSION PATH".
fs::path path_in(std::string entry) {
  if (entry.ends_with('/')) entry.pop_back();
  return entry.substr(entry.find(' ', entry.find(' ') + 1) + 1);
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

bool is_within(fs::path file, const std::set<fs::path>& paths) {
  while (!file.empty() && !paths.contains(file)) file = file.parent_path();
  return !file.empty();
}

// Those of the doubted files whose copies differ from what the machine has. Both lists are of "./PATH".
std::set<fs::path> stale_copies(const JobFolder& folder) {
  const fs::path doubted = folder.incoming() / "doubted";
  std::set<fs::path> stale;
  for (const std::string& file : split_at_zeros(read_file(doubted))) stale.emplace(file.substr(2));
  if (stale.empty()) return stale;
  const Words theirs = split_at_zeros(read_file(folder.incoming() / "sums"));
  const std::set<std::string> sums(theirs.begin(), theirs.end());
  const Finished ours = run_program({{"env", "-C", folder.mirror(), "xargs", "-0", "b2sum", "-z", "--"}, doubted});
  for (const std::string& sum : split_at_zeros(ours.output)) {
    if (sums.contains(sum)) stale.erase(sum.substr(sum.find('/') + 1));
  }
  return stale;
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

  const Words entries = split_at_zeros(read_file(list));
  std::set<fs::path> current;
  for (const std::string& entry : entries) current.insert(path_in(entry));
  for (const fs::path& file : current) {
    if (is_taken(folder.mirror() / file)) continue;
    forget_mirror_list(folder);
    throw Error(fmt::format("the copy of {} is missing", file.string()));
  }
  const std::set<fs::path> unreadable(fetched.missed.begin(), fetched.missed.end());
  for (const fs::path& file : files_in(folder.mirror())) {
    if (!is_within(file, unreadable)) remove_unwanted(folder.mirror(), file, current);
  }
  const std::set<fs::path> stale = stale_copies(folder);
  fetched.has_stale_copies = !stale.empty();
  if (fetched.has_stale_copies) {
    std::string known;
    for (const std::string& entry : entries) {
      if (!stale.contains(path_in(entry))) known += entry + '\0';
    }
    write_file(list, known);
  }
  fs::rename(list, folder.mirror_list());
  return fetched;
}

void forget_mirror_list(const JobFolder& folder) { write_file(folder.mirror_list(), ""); }

bool is_mirror_empty(const JobFolder& folder) { return files_in(folder.mirror()).empty(); }

std::string name_paths(const Words& paths) {
  constexpr std::size_t kMostNames = 20;
  Words names;
  for (std::size_t i = 0; i < std::min(paths.size(), kMostNames); ++i) names.push_back(fmt::format("{:?}", paths[i]));
  return join(names) + (paths.size() > kMostNames ? fmt::format(" and {} more", paths.size() - kMostNames) : "");
}

}  // namespace kerata::jobs
