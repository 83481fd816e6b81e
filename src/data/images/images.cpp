#include "kerata/images.h"

#include <algorithm>
#include <cctype>

#include "core/file.h"
#include "core/format.h"
#include "core/memory.h"
#include "data/images/decode.h"
#include "data/shuffling.h"
#include "data/workers.h"

namespace kerata {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestImageFolder = 16;
constexpr std::uintmax_t kLargestImageFile = 1 << 30;

bool has_image_name(const fs::path& path) {
  std::string extension = path.extension().string();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

struct Listing {
  std::vector<fs::path> images;
  std::vector<fs::path> folders;
  std::vector<fs::path> others;
};

// In order, and without hidden files such as .DS_Store.
Listing list_folder(const fs::path& folder) {
  Listing listing;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.')) continue;
    std::error_code ignored;
    (entry->is_directory(ignored) ? listing.folders
     : has_image_name(path)       ? listing.images
                                  : listing.others)
        .push_back(path);
  }
  if (error) reject("cannot read the folder {}: {}", folder.string(), error.message());
  for (auto* paths : {&listing.images, &listing.folders, &listing.others}) std::ranges::sort(*paths);
  return listing;
}

// Calls `visit` with the listing of each folder from this one down, until it returns true.
bool walk_folders(const fs::path& folder, const std::function<bool(const Listing&)>& visit, int depth = 0) {
  if (depth > kDeepestImageFolder) {
    reject("the folder {} is more than {} deep; is a link going in a circle?", folder.string(), kDeepestImageFolder);
  }
  const Listing listing = list_folder(folder);
  return visit(listing) || std::ranges::any_of(listing.folders, [&](const fs::path& inner) {
           return walk_folders(inner, visit, depth + 1);
         });
}

struct LabelledFile {
  fs::path path;
  std::int32_t label;
};

std::vector<LabelledFile> find_labelled_files(const fs::path& folder, const std::vector<std::string>& class_names) {
  const Listing top = list_folder(folder);
  std::vector<LabelledFile> files;
  std::vector<fs::path> left_out;
  for (const std::string& name : image_classes(folder)) {
    const auto known = std::ranges::find(class_names, name);
    if (known == class_names.end()) {
      reject("{} is not one of the classes, which are {:.200}", (folder / name).string(), join(class_names));
    }
    walk_folders(folder / name, [&](const Listing& listing) {
      for (const fs::path& path : listing.images)
        files.push_back({path, static_cast<std::int32_t>(known - class_names.begin())});
      left_out.insert(left_out.end(), listing.others.begin(), listing.others.end());
      return false;
    });
  }
  if (!left_out.empty()) {
    warn("left out {} files that are not .png, .jpg or .jpeg, such as {}", left_out.size(), left_out[0].string());
  }
  if (!files.empty() && !top.images.empty()) {
    warn("left out {} images that are in no class's subfolder, such as {}", top.images.size(), top.images[0].string());
  }
  return files;
}

void read_image_file(const fs::path& path, const Shape& shape, std::span<std::uint8_t> out) {
  std::error_code error;
  if (const std::uintmax_t size = fs::file_size(path, error); !error && size > kLargestImageFile) {
    reject("cannot read {}: it has {}, but the limit is {}", path.string(), format_bytes(size),
           format_bytes(kLargestImageFile));
  }
  const std::string file = read_file(path);
  with_context("cannot read " + path.string(), [&] { data::read_image(file, shape, out); });
}

// A large collection often has several bad files, and learning of one a run would be slow.
Array read_image_files(const std::vector<fs::path>& files, const Shape& shape) {
  constexpr std::size_t kMostNamed = 10;
  require_memory(files.size() * shape.elements(),
                 fmt::format("a folder of {} images of shape {}", files.size(), shape));
  Array x = Array::uninitialized(Shape{std::ssize(files)} + shape, DType::UInt8);
  const std::span<std::uint8_t> out = x.mutable_values<std::uint8_t>();
  std::vector<std::string> errors(files.size());
  data::parallel_for(std::ssize(files), [&](std::int64_t i) {
    try {
      read_image_file(files[i], shape, out.subspan(i * shape.elements(), shape.elements()));
    } catch (const InputError& error) {
      errors[i] = error.what();
    }
  });
  std::erase(errors, "");
  const std::size_t failed = errors.size();
  if (failed == 0) return x;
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
  ImageFolder loaded{.class_names = options.class_names.empty() ? image_classes(folder) : options.class_names};
  std::vector<LabelledFile> files = find_labelled_files(folder, loaded.class_names);
  const bool has_labels = !files.empty();
  if (!has_labels) {
    for (const fs::path& path : list_folder(folder).images) files.push_back({path, 0});
  }
  if (files.empty()) reject("the folder {} holds no .png, .jpg or .jpeg file", folder.string());
  if (options.seed) data::permute(files, RandomStream(*options.seed));

  std::vector<std::int32_t> labels;
  for (LabelledFile& file : files) {
    loaded.files.push_back(std::move(file.path));
    labels.push_back(file.label);
  }
  loaded.x = read_image_files(loaded.files, shape);
  if (has_labels) loaded.y = Array({std::ssize(labels)}, labels);
  return loaded;
}

std::vector<std::string> image_classes(const fs::path& folder) {
  std::vector<std::string> names;
  for (const fs::path& inner : list_folder(folder).folders) {
    if (holds_images(inner)) names.push_back(inner.filename().string());
  }
  return names;
}

bool holds_images(const fs::path& folder) {
  return walk_folders(folder, [](const Listing& listing) { return !listing.images.empty(); });
}

}  // namespace kerata
