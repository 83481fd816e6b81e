#pragma once

#include <filesystem>
#include <string_view>

namespace kerata::formats {

// Makes the folders that `file` is in. Throws an InputError if it cannot.
void make_folders_for(const std::filesystem::path& file);

// Adds to the end of a file that others may be reading as it grows.
void append_to_file(const std::filesystem::path& file, std::string_view bytes);

}  // namespace kerata::formats
