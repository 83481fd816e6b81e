#include "jobs/tree.h"

#include <algorithm>

#include "jobs/descriptor.h"

namespace kerata::jobs {

namespace fs = std::filesystem;

bool is_taken(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }
bool is_folder(const fs::path& path) { return fs::is_directory(fs::symlink_status(path)); }

std::vector<fs::path> files_in(const fs::path& folder) {
  std::vector<fs::path> files;
  if (!is_folder(folder)) return files;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    const fs::file_status status = entry.symlink_status();
    if (fs::is_regular_file(status) || fs::is_symlink(status) || (fs::is_directory(status) && fs::is_empty(entry))) {
      files.push_back(entry.path().lexically_relative(folder));
    }
  }
  std::ranges::sort(files);
  return files;
}

void remove_unwanted(const fs::path& root, fs::path file, const std::set<fs::path>& wanted) {
  std::error_code is_not_empty;
  while (!file.empty() && !wanted.contains(file) && fs::remove(root / file, is_not_empty)) file = file.parent_path();
}

void flush_to_disk(const fs::path& path) {
  if (fsync(Descriptor(path, O_RDONLY).number()) != 0 && errno != EINVAL) {
    throw Error(fmt::format("cannot write {}: {}", path.string(), std::generic_category().message(errno)));
  }
}

}  // namespace kerata::jobs
