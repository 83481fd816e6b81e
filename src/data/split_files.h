#pragma once

#include <filesystem>
#include <optional>

#include "data/zip.h"
#include "kerata/datasets.h"

namespace kerata::data {

// These find a training part, a test part or both, and check that x and y have the same number of rows.
datasets::Split read_npz_split(const ZipReader& archive);
datasets::Split load_npz_split(const std::filesystem::path& path);
datasets::Split load_idx_split(const std::filesystem::path& folder);
// Nothing if the folder has no .npy file with one of the names that an .npz would use.
std::optional<datasets::Split> load_npy_split(const std::filesystem::path& folder);
// One array, as the inputs of a training part.
datasets::Split load_npy_inputs(const std::filesystem::path& path);

// Whether the folder has all four of MNIST's files, gzipped or not.
bool has_whole_idx_split(const std::filesystem::path& folder);

}  // namespace kerata::data
