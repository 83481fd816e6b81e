#include "data/split_files.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/format.h"
#include "data/named_arrays.h"
#include "data/npy_header.h"
#include "data/npz.h"
#include "kerata/io.h"

namespace kerata::data {
namespace {

namespace fs = std::filesystem;

// Such as "train-images". Copies of MNIST add "-idx3-ubyte" or ".idx3-ubyte" to that, and perhaps ".gz".
std::optional<std::string> idx_stem(const fs::path& file) {
  const std::string name = (file.extension() == ".gz" ? file.stem() : file.filename()).string();
  const std::size_t format = name.rfind("idx");
  if (!name.ends_with("-ubyte") || format == name.npos || format == 0) return std::nullopt;
  return name.substr(0, format - 1);
}

// In order, so a file comes before its gzipped copy.
std::set<fs::path> visible_entries(const fs::path& folder) {
  std::set<fs::path> paths;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    if (!entry->path().filename().string().starts_with('.')) paths.insert(entry->path());
  }
  if (error) reject("cannot read the folder {}: {}", folder.string(), error.message());
  return paths;
}

std::vector<NamedArray> array_files_in(const fs::path& folder) {
  std::vector<NamedArray> arrays;
  std::set<std::string> idx_stems;
  for (const fs::path& path : visible_entries(folder)) {
    if (std::error_code ignored; fs::is_directory(path, ignored)) continue;
    const std::string file = path.filename();
    if (path.extension() == ".npy") {
      arrays.push_back({path.stem(), file, [path] { return load_npy(path); },
                        [path] { return read_npy_header(*open_file(path)).shape; }});
    } else if (const auto stem = idx_stem(path); stem && idx_stems.insert(*stem).second) {
      arrays.push_back({stem->starts_with("t10k") ? "test" + stem->substr(4) : *stem, file,
                        [path] { return load_idx(path); }, [path] { return load_idx(path).shape(); }});
    }
  }
  return arrays;
}

// Such as test.npz, or a folder test/ of arrays.
void expect_no_part_elsewhere(const fs::path& folder) {
  for (const fs::path& path : visible_entries(folder)) {
    if (!datasets::part_in_name(path.filename().string()) || idx_stem(path)) continue;
    std::error_code ignored;
    if (fs::is_directory(path, ignored) ? !array_files_in(path).empty() : path.extension() == ".npz") {
      reject("{} would not be used; put its arrays beside the others, as .npy files, or move it away", path.string());
    }
  }
}

}  // namespace

datasets::Split read_npz_split(const ZipReader& archive, datasets::OtherArrays others) {
  std::vector<NamedArray> arrays;
  for (const std::string& name : npz_names(archive)) {
    arrays.push_back({name, name, [&archive, name] { return read_npz_array(archive, name); },
                      [&archive, name] { return read_npy_header(*archive.open(name + ".npy")).shape; }});
  }
  return split_by_name(arrays, others);
}

datasets::Split load_npy_inputs(const fs::path& path) {
  const Array x = load_npy(path);
  return with_context(path.string(),
                      [&] { return split_by_name({{"x", "x", [&] { return Array(x); }, [&] { return x.shape(); }}}); });
}

datasets::Split load_npz_split(const fs::path& path, datasets::OtherArrays others) {
  return with_context("cannot read " + path.string(), [&] { return read_npz_split(ZipReader(path), others); });
}

datasets::Split load_folder_split(const fs::path& folder, datasets::OtherArrays others) {
  const std::vector<NamedArray> arrays = array_files_in(folder);
  if (arrays.empty()) {
    reject(
        "the folder {} has neither train-images-idx3-ubyte nor t10k-images-idx3-ubyte, with or without .gz, nor "
        "x_train.npy or x.npy",
        folder.string());
  }
  expect_no_part_elsewhere(folder);
  return with_context(folder.string(), [&] { return split_by_name(arrays, others); });
}

bool has_whole_idx_split(const fs::path& folder) {
  if (std::error_code ignored; !fs::is_directory(folder, ignored)) return false;
  const std::vector<NamedArray> arrays = array_files_in(folder);
  return std::ranges::all_of(std::array{"train-images", "train-labels", "test-images", "test-labels"},
                             [&](const char* name) { return std::ranges::count(arrays, name, &NamedArray::name) > 0; });
}

}  // namespace kerata::data
