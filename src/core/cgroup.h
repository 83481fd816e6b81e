#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace kerata {

// The folders whose `controller` files ("cpu", "memory") limit this process: its own cgroup and each one above it,
// in either cgroup version. `root` stands for "/".
std::vector<std::filesystem::path> cgroup_folders(std::string_view controller, const std::filesystem::path& root = "/");

}  // namespace kerata
