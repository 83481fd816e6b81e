#pragma once

#include <algorithm>
#include <array>
#include <filesystem>
#include <string_view>

namespace kerata::cli {

// As DATA, these mean the ready-made data sets, even where a folder has the same name.
inline constexpr std::array<std::string_view, 3> kDataSetNames{"mnist", "fashion-mnist", "mnist-5k"};

inline bool is_data_set_name(std::string_view data) { return std::ranges::count(kDataSetNames, data) > 0; }

// Whether a file of this name holds the inputs of a part, as x.npy and train-images-idx3-ubyte do.
bool names_inputs(const std::filesystem::path& file);
// Whether the folder has such a file, so that every .npy file in it counts as data.
bool holds_arrays(const std::filesystem::path& folder);

}  // namespace kerata::cli
