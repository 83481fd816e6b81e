#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "kerata/datasets.h"

namespace kerata::data {

// In lower-case hexadecimal.
std::string sha256(std::string_view bytes);

// Fetches `url` to `destination`, which appears only whole and with that checksum. Throws an InputError otherwise.
void download(const std::string& url, std::string_view checksum, const std::filesystem::path& destination,
              const datasets::Progress& progress);

}  // namespace kerata::data
