#pragma once

#include <filesystem>
#include "data/http.h"

namespace kerata::data {

// Whether it is made of hexadecimal digits alone, and so is safe as a file's name.
bool is_hash(std::string_view text);

// Downloads into `blob`, whose name is the file's hash, or goes on with an earlier try. It appears only whole, and with
// that hash. Other programs that use the cache take the same `lock`.
void download_blob(HttpRequest request, const std::filesystem::path& blob, std::int64_t size,
                   const std::filesystem::path& lock);

}  // namespace kerata::data
