#pragma once

#include <filesystem>

namespace kerata::backends::cpu {

// The cores in this process's affinity mask, or its cgroups' CPU quota rounded up if that is less. `root` stands for
// "/".
int usable_cores(const std::filesystem::path& root = "/");

}  // namespace kerata::backends::cpu
