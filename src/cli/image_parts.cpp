#include "cli/image_parts.h"

#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>

#include "cli/output.h"
#include "kerata/datasets.h"
#include "kerata/images.h"

namespace kerata::cli {
namespace {

using datasets::Part;

struct Subfolder {
  std::filesystem::path path;
  std::optional<datasets::PartName> name;  // Empty if it cannot be a part.
  bool has_classes = false;
};

std::vector<Subfolder> subfolders_of(const std::filesystem::path& folder, const std::vector<std::string>& classes) {
  std::vector<Subfolder> subfolders;
  for (const std::string& name : image_classes(folder)) {
    Subfolder& added = subfolders.emplace_back(folder / name);
    if (std::ranges::count(classes, name) == 0) added.name = datasets::part_in_name(name);
    added.has_classes = added.name && !image_classes(added.path).empty();
  }
  return subfolders;
}

// A train may also be a class, beside bus and car, and so may test_tube and valid.
bool are_parts(const std::vector<Subfolder>& subfolders) {
  std::set<Part> evident;
  for (const auto& [path, name, has_classes] : subfolders) {
    if (!name) continue;
    const bool may_be_a_class = name->part == Part::Train || CLI::detail::to_lower(path.filename()) == "valid";
    if (name->says_only_that && (has_classes || !may_be_a_class)) return true;
    if (has_classes || name->says_only_that) evident.insert(name->part);
  }
  return evident.size() > 1 || (subfolders.size() == 1 && subfolders[0].has_classes);
}

// As in cat/train and cat/test.
void expect_no_parts_within(const std::filesystem::path& class_folder) {
  std::set<Part> parts;
  for (const std::string& name : image_classes(class_folder)) {
    if (const auto named = datasets::part_in_name(name); named && named->says_only_that) parts.insert(named->part);
  }
  if (parts.size() < 2) return;
  reject(
      "{} would be one class, but holds training images and held-out ones; give a folder with the parts at its top, as "
      "in train/cat and test/cat",
      class_folder.string());
}

void expect_no_image_beside_parts(const std::filesystem::path& folder) {
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(folder, ignored)) {
    const std::string name = CLI::detail::to_lower(entry.path().filename());
    if (name.starts_with('.') || !(name.ends_with(".png") || name.ends_with(".jpg") || name.ends_with(".jpeg")))
      continue;
    reject("{} lies beside the parts, and would not be used; move it into one, or away", entry.path().string());
  }
}

}  // namespace

ImageParts find_image_parts(const std::filesystem::path& folder, const std::vector<std::string>& classes) {
  const std::vector<Subfolder> subfolders = subfolders_of(folder, classes);
  if (!are_parts(subfolders)) {
    for (const Subfolder& subfolder : subfolders) expect_no_parts_within(subfolder.path);
    return {folder};
  }
  ImageParts parts;
  for (const auto& [path, name, has_classes] : subfolders) {
    if (!name) {
      const Subfolder& part = *std::ranges::find_if(subfolders, [](const Subfolder& s) { return s.name.has_value(); });
      reject(
          "{} is named as a part of the data, but {} is not; put the classes under train/, or move one of the two "
          "away, or "
          "give --classes if both are classes",
          part.path.string(), path.string());
    }
    auto& place = name->part == Part::Train ? parts.train : name->part == Part::Test ? parts.test : parts.validation;
    if (!place.empty()) reject("{} and {} stand for the same part; merge them", place.string(), path.string());
    place = path;
  }
  expect_no_image_beside_parts(folder);
  return parts;
}

void expect_no_unnamed_parts(const std::filesystem::path& folder) {
  constexpr std::size_t kMostParts = 3;
  const std::vector<std::string> outer = image_classes(folder);
  if (outer.size() > kMostParts) return;
  for (auto first = outer.begin(); first != outer.end(); ++first) {
    for (auto second = first + 1; second != outer.end(); ++second) {
      std::vector<std::string> shared;
      std::ranges::set_intersection(image_classes(folder / *first), image_classes(folder / *second),
                                    std::back_inserter(shared));
      if (shared.size() < 2) continue;
      reject(
          "{} and {} both hold {} and {}, so they seem to be parts of the data; name them train, val or test, or give "
          "--classes {} if they are the classes",
          (folder / *first).string(), (folder / *second).string(), shared[0], shared[1], fmt::join(outer, ","));
    }
  }
}

}  // namespace kerata::cli
