#include "data/published.h"

#include <optional>

#include "core/environment.h"
#include "core/file.h"
#include "core/format.h"
#include "data/download.h"
#include "data/split_files.h"

namespace kerata::data {
namespace {

namespace fs = std::filesystem;

fs::path dataset_cache() { return cache_folder() / "datasets"; }

std::vector<fs::path> dataset_folders() {
  std::vector<fs::path> folders;
  if (const std::string own = environment_variable("KERATA_DATA"); !own.empty()) folders.emplace_back(own);
  folders.push_back(dataset_cache());
  folders.push_back(fs::path(environment_variable("KERAS_HOME", environment_variable("HOME") + "/.keras")) /
                    "datasets");
  return folders;
}

std::optional<datasets::Split> load_copy_in(const fs::path& folder, const std::string& name) {
  try {
    const fs::path npz = folder / (name + ".npz");
    if (std::error_code ignored; fs::exists(npz, ignored)) return load_npz_split(npz);
    if (has_whole_idx_split(folder / name)) return load_folder_split(folder / name);
    return std::nullopt;
  } catch (const InputError& error) {
    reject("{}. Delete it, and {} will be downloaded again", error.what(), name);
  }
}

void download_to_cache(const PublishedDataset& dataset, const datasets::Progress& progress) {
  std::string origin =
      environment_variable("KERATA_DATA_URL", "https://storage.googleapis.com/tensorflow/tf-keras-datasets");
  if (!origin.ends_with('/')) origin += '/';
  const fs::path folder = dataset.files.size() == 1 ? dataset_cache() : dataset_cache() / dataset.name;
  try {
    for (const PublishedFile& file : dataset.files) {
      if (std::error_code ignored; fs::exists(folder / file.name, ignored)) continue;
      log(LogLevel::Info, fmt::format("Downloading {}{}", origin, file.name));
      download(origin + file.name, file.sha256, folder / file.name, progress);
    }
  } catch (const InputError& error) {
    std::vector<std::string> names;
    std::vector<std::string> searched;
    names.reserve(dataset.files.size());
    for (const PublishedFile& file : dataset.files) names.push_back(file.name);
    for (const fs::path& place : dataset_folders()) searched.push_back(place.string());
    reject("{}\n{} is not in {}.\nFetch {} from {} by other means and put {} in {}, or use the built-in mnist-5k.",
           error.what(), dataset.name, join(searched, " or "), join(names), origin, names.size() == 1 ? "it" : "them",
           folder.string());
  }
}

}  // namespace

datasets::Split load_published(const PublishedDataset& dataset, const datasets::Progress& progress) {
  for (const fs::path& folder : dataset_folders()) {
    if (auto split = load_copy_in(folder, dataset.name)) return *std::move(split);
  }
  download_to_cache(dataset, progress);
  return load_copy_in(dataset_cache(), dataset.name).value();
}

}  // namespace kerata::data
