#pragma once

#include <filesystem>

#include "data/zip.h"
#include "kerata/datasets.h"

namespace kerata::data {

// A folder's arrays are .npy or IDX files.
datasets::Split read_npz_split(const ZipReader& archive, datasets::OtherArrays others = {});
datasets::Split load_npz_split(const std::filesystem::path& path, datasets::OtherArrays others = {});
datasets::Split load_folder_split(const std::filesystem::path& folder, datasets::OtherArrays others = {});
// One array, as the inputs of a training part.
datasets::Split load_npy_inputs(const std::filesystem::path& path);

// Whether the folder has all four of MNIST's files, gzipped or not.
bool has_whole_idx_split(const std::filesystem::path& folder);

}  // namespace kerata::data
