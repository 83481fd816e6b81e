#pragma once

#include <filesystem>

#include "data/zip.h"
#include "kerata/datasets.h"

namespace kerata::data {

// These find a training part, a test part or both, and check that x and y have the same number of rows.
datasets::Split read_npz_split(const ZipReader& archive);
datasets::Split load_npz_split(const std::filesystem::path& path);
datasets::Split load_idx_split(const std::filesystem::path& folder);

// Whether the folder has all four of MNIST's files, gzipped or not.
bool has_whole_idx_split(const std::filesystem::path& folder);

}  // namespace kerata::data
