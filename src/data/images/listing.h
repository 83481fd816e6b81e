#pragma once

#include <filesystem>
#include <functional>
#include <vector>

namespace kerata::data {

// What a folder holds, in order, less hidden files and the litter of file managers.
struct Listing {
  std::vector<std::filesystem::path> images;             // PNG or JPEG.
  std::vector<std::filesystem::path> unreadable_images;  // In other formats.
  std::vector<std::filesystem::path> folders;
  std::vector<std::filesystem::path> others;

  bool has_images() const { return !images.empty() || !unreadable_images.empty(); }
  bool empty() const { return !has_images() && folders.empty() && others.empty(); }
};

Listing list_folder(const std::filesystem::path& folder);

// Calls `visit` with the listing of each folder from this one down, until it returns true.
bool walk_folders(const std::filesystem::path& folder, const std::function<bool(const Listing&)>& visit, int depth = 0);

}  // namespace kerata::data
