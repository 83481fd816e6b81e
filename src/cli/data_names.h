#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace kerata::cli {

// As DATA, these mean the ready-made data sets, even where a folder has the same name.
inline constexpr std::array<std::string_view, 3> kDataSetNames{"mnist", "fashion-mnist", "mnist-5k"};

inline bool is_data_set_name(std::string_view data) { return std::ranges::count(kDataSetNames, data) > 0; }

}  // namespace kerata::cli
