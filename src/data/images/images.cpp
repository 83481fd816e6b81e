#include "kerata/images.h"

#include <algorithm>
#include <atomic>

#include "core/file.h"
#include "core/format.h"
#include "core/memory.h"
#include "data/images/decode.h"
#include "data/images/listing.h"
#include "data/shuffling.h"
#include "data/workers.h"

namespace kerata {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kLargestImageFile = 1 << 30;

struct LabelledFile {
  fs::path path;
  std::int32_t label;
};

struct FoundImages {
  std::vector<LabelledFile> files;
  std::vector<fs::path> unreadable;
  std::vector<fs::path> others;

  void add(const data::Listing& listing, std::int32_t label) {
    for (const fs::path& path : listing.images) files.push_back({path, label});
    unreadable.insert(unreadable.end(), listing.unreadable_images.begin(), listing.unreadable_images.end());
    others.insert(others.end(), listing.others.begin(), listing.others.end());
  }

  void add_all_in(const fs::path& folder, std::int32_t label) {
    data::walk_folders(folder, [&](const data::Listing& listing) {
      add(listing, label);
      return false;
    });
  }
};

// Such as "a.bmp and 2 more".
std::string first_and_count(const std::vector<fs::path>& paths) {
  return paths.size() == 1 ? paths[0].string() : fmt::format("{} and {} more", paths[0].string(), paths.size() - 1);
}

// As in Keras, an empty subfolder keeps its number, so that a part with no image of a class is labelled like the
// others.
std::vector<std::string> default_classes(const data::Listing& top) {
  std::vector<std::string> names;
  for (const fs::path& inner : top.folders) {
    if (holds_images(inner) || data::list_folder(inner).empty()) names.push_back(inner.filename().string());
  }
  return names;
}

FoundImages find_labelled_images(const data::Listing& top, const std::vector<std::string>& class_names) {
  if (!top.images.empty()) {
    reject("{}: an image beside the classes' subfolders has no label; move it into one, or away",
           first_and_count(top.images));
  }
  FoundImages found;
  found.add(top, 0);
  for (const fs::path& inner : top.folders) {
    const auto known = std::ranges::find(class_names, inner.filename().string());
    if (known == class_names.end() && holds_images(inner)) {
      reject("{} is not one of the classes, which are {:.200}", inner.string(), join(class_names));
    }
    found.add_all_in(inner, static_cast<std::int32_t>(known - class_names.begin()));
  }
  return found;
}

// Returns whether the image had to be turned upright.
bool read_image_file(const fs::path& path, const Shape& shape, std::span<std::uint8_t> out) {
  std::error_code error;
  if (const std::uintmax_t size = fs::file_size(path, error); !error && size > kLargestImageFile) {
    reject("cannot read {}: it has {}, but the limit is {}", path.string(), format_bytes(size),
           format_bytes(kLargestImageFile));
  }
  const std::string file = read_file(path);
  return with_context("cannot read " + path.string(), [&] { return data::read_image(file, shape, out); });
}

// A large collection often has several bad files, and learning of one a run would be slow.
void read_image_files(ImageFolder& folder, const Shape& shape) {
  const std::vector<fs::path>& files = folder.files;
  constexpr std::size_t kMostNamed = 10;
  require_memory(files.size() * shape.elements(),
                 fmt::format("a folder of {} images of shape {}", files.size(), shape));
  folder.x = Array::uninitialized(Shape{std::ssize(files)} + shape, DType::UInt8);
  const std::span<std::uint8_t> out = folder.x.mutable_values<std::uint8_t>();
  std::vector<std::string> errors(files.size());
  std::atomic<bool> turned = false;
  data::parallel_for(std::ssize(files), [&](std::int64_t i) {
    try {
      if (read_image_file(files[i], shape, out.subspan(i * shape.elements(), shape.elements()))) turned = true;
    } catch (const InputError& error) {
      errors[i] = error.what();
    }
  });
  folder.has_turned_images = turned;
  std::erase(errors, "");
  const std::size_t failed = errors.size();
  if (failed == 0) return;
  if (failed == 1) reject("{}", errors[0]);
  std::ranges::sort(errors);
  errors.resize(std::min(failed, kMostNamed));
  reject("{} of {} images cannot be read, among them:\n  {}", failed, files.size(), join(errors, "\n  "));
}

Shape image_shape_of(const ImageOptions& options) {
  Shape shape{options.height, options.width, options.channels};
  data::check_image_shape(shape);
  return shape;
}

}  // namespace

Array load_image(const fs::path& path, const ImageOptions& options) {
  Array image = Array::uninitialized(image_shape_of(options), DType::UInt8);
  read_image_file(path, image.shape(), image.mutable_values<std::uint8_t>());
  return image;
}

ImageFolder load_image_folder(const fs::path& folder, const ImageOptions& options) {
  const Shape shape = image_shape_of(options);
  const data::Listing top = data::list_folder(folder);
  const bool has_labels = options.labels && std::ranges::any_of(top.folders, holds_images);
  ImageFolder loaded{.class_names = options.class_names};
  FoundImages found;
  if (has_labels) {
    if (loaded.class_names.empty()) loaded.class_names = default_classes(top);
    found = find_labelled_images(top, loaded.class_names);
  } else {
    found.add_all_in(folder, 0);
  }
  if (!found.unreadable.empty()) {
    reject("{}: only PNG and JPEG images are read; convert the others, or move them away",
           first_and_count(found.unreadable));
  }
  std::vector<LabelledFile>& files = found.files;
  if (files.empty()) reject("the folder {} holds no .png, .jpg or .jpeg file", folder.string());
  if (!found.others.empty()) log(LogLevel::Info, "Not images, and so not read: " + first_and_count(found.others));
  if (options.seed) data::permute(files, RandomStream(*options.seed));

  std::vector<std::int32_t> labels;
  for (LabelledFile& file : files) {
    loaded.files.push_back(std::move(file.path));
    labels.push_back(file.label);
  }
  read_image_files(loaded, shape);
  if (has_labels) loaded.y = Array({std::ssize(labels)}, labels);
  return loaded;
}

std::vector<std::string> image_classes(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::path& inner : data::list_folder(folder).folders) {
    if (holds_images(inner)) names.push_back(inner.filename().string());
  }
  return names;
}

bool holds_images(const fs::path& folder) { return data::walk_folders(folder, &data::Listing::has_images); }

}  // namespace kerata
