#pragma once

#include <filesystem>
#include <set>
#include <string>

namespace kerata::data {

// The files that an index lists, each of which lies beside it.
std::set<std::string> shards_in(const std::filesystem::path& index);

}  // namespace kerata::data
