#pragma once

#include <filesystem>

namespace kerata::backends::pjrt {

// Throws an InputError if this machine's TPUs are part of a slice of several hosts, since libtpu would wait without
// limit for the others. It reads only the environment and a file under `root`, which stands for "/".
void require_one_tpu_host(const std::filesystem::path& root);

}  // namespace kerata::backends::pjrt
