#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "kerata/array.h"

namespace kerata {

struct ImageOptions {
  std::int64_t height = 256;
  std::int64_t width = 256;
  std::int64_t channels = 3;  ///< 1 for grey, 3 for RGB, 4 for RGBA.
  /// The subfolders in the order of their labels. By default, all of them in the order of their names.
  std::vector<std::string> class_names{};
  /// If set, the images of a folder come mixed, and not class by class, as `validation_split` needs them.
  std::optional<std::uint64_t> seed{};
  /// If false, subfolders are no classes, and every image at any depth is read.
  bool labels = true;
};

/// The images of a folder, with their labels.
struct ImageFolder {
  Array x;  ///< uint8, of shape (images, height, width, channels).
  Array y;  ///< int32 places in `class_names`. Undefined if the folder holds images and no subfolders.
  std::vector<std::string> class_names;
  std::vector<std::filesystem::path> files;  ///< One a row.
  bool has_turned_images = false;            ///< Whether any was stored otherwise than upright.
};

/// A PNG or JPEG file as uint8 of shape (height, width, channels), turned as its EXIF data says, and stretched to
/// that size.
Array load_image(const std::filesystem::path& path, const ImageOptions& options = {});

/// Like Keras's `image_dataset_from_directory`: each subfolder is a class. Files are decoded on every core.
/// An image in another format than PNG or JPEG, or one that lies beside the classes, throws an `InputError`.
ImageFolder load_image_folder(const std::filesystem::path& folder, const ImageOptions& options = {});

/// The names of the subfolders that hold images, at any depth, in order. No image is read.
std::vector<std::string> image_classes(const std::filesystem::path& folder);
/// Whether there is an image file in the folder, at any depth, even of a format that cannot be read.
bool holds_images(const std::filesystem::path& folder);

}  // namespace kerata
