#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace kerata::cli {

// The folders that hold the classes' subfolders. Each is empty if there is no such part.
struct ImageParts {
  std::filesystem::path train;
  std::filesystem::path test;
  std::filesystem::path validation;

  const std::filesystem::path& first() const { return train.empty() ? last() : train; }
  const std::filesystem::path& last() const { return !test.empty() ? test : !validation.empty() ? validation : train; }
};

// Tells subfolders such as Train and test_set from classes. Those in `classes` are classes, whatever their names.
// Throws if a folder of images would be left over, or if a part would be mixed into another.
ImageParts find_image_parts(const std::filesystem::path& folder, const std::vector<std::string>& classes);

// Throws if the subfolders that would be the classes are more like parts under unknown names, such as tr/ and te/.
void expect_no_unnamed_parts(const std::filesystem::path& folder);

}  // namespace kerata::cli
