#pragma once

#include <filesystem>
#include <set>
#include <vector>

namespace kerata::jobs {

// None of these follows a link.
bool is_taken(const std::filesystem::path& path);
bool is_folder(const std::filesystem::path& path);

// Its files, links and empty folders, relative to it and in order.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder);

// Removes the file below `root`, and the folders that this leaves empty, as far as they are not wanted.
void remove_unwanted(const std::filesystem::path& root, std::filesystem::path file,
                     const std::set<std::filesystem::path>& wanted = {});

void flush_to_disk(const std::filesystem::path& path);

}  // namespace kerata::jobs
