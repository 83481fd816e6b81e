#include "data/images/listing.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <fstream>

#include "core/format.h"
#include "data/images/decode.h"

namespace kerata::data {
namespace {

namespace fs = std::filesystem;

constexpr int kDeepestImageFolder = 16;
constexpr auto kLitter = std::to_array<std::string_view>(
    {"thumbs.db", "ehthumbs.db", "desktop.ini", "icon\r", "__macosx", "@eadir", "$recycle.bin", "lost+found"});
constexpr auto kReadExtensions = std::to_array<std::string_view>({".png", ".jpg", ".jpeg"});
// Annotations lie beside their images by the thousand, and need not be opened.
constexpr auto kTextExtensions = std::to_array<std::string_view>({".txt", ".xml", ".json", ".csv", ".md"});
constexpr auto kOtherImageExtensions = std::to_array<std::string_view>(
    {".arw", ".avif", ".bmp",  ".cr2", ".cr3", ".dcm", ".dds", ".dib", ".dng", ".exr", ".fits", ".gif",
     ".hdr", ".heic", ".heif", ".j2k", ".jp2", ".jxl", ".nef", ".orf", ".pam", ".pbm", ".pcx",  ".pgm",
     ".pnm", ".ppm",  ".psd",  ".qoi", ".raf", ".raw", ".rw2", ".svg", ".tga", ".tif", ".tiff", ".webp"});

// As `kerata --plot` writes it.
constexpr std::string_view kMarkOfOwnChart = R"(class="kerata")";

struct ImageSignature {
  std::size_t offset;
  std::string_view bytes;
};

// GIF, BMP, TIFF, WebP, HEIF, AVIF, JPEG 2000 and DICOM, for files whose names say nothing.
constexpr auto kOtherImageSignatures = std::to_array<ImageSignature>({{0, "GIF8"},
                                                                      {6, {"\0\0\0\0\x36", 5}},
                                                                      {0, {"II*\0", 4}},
                                                                      {0, {"MM\0*", 4}},
                                                                      {8, "WEBP"},
                                                                      {4, "ftyphei"},
                                                                      {4, "ftypmif1"},
                                                                      {4, "ftypavif"},
                                                                      {4, "jP  "},
                                                                      {128, "DICM"}});

std::string in_lower_case(std::string text) {
  for (char& letter : text) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

std::string start_of_file(const fs::path& path) {
  std::string start(256, '\0');
  start.resize(std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start)).gcount());
  return start;
}

std::vector<fs::path>& list_for(const fs::directory_entry& entry, Listing& listing) {
  std::error_code ignored;
  if (entry.is_directory(ignored)) return listing.folders;
  const std::string extension = in_lower_case(entry.path().extension());
  if (std::ranges::count(kReadExtensions, extension) > 0) return listing.images;
  if (std::ranges::count(kTextExtensions, extension) > 0) return listing.others;
  if (!entry.exists(ignored)) reject("{} is a link to nothing; mend it, or remove it", entry.path().string());
  if (!entry.is_regular_file(ignored)) return listing.others;
  const std::string start = start_of_file(entry.path());
  if (is_image(start)) return listing.images;
  if (start.find(kMarkOfOwnChart) != start.npos) return listing.others;
  const auto is_there = [&](const ImageSignature& signature) {
    return start.size() > signature.offset && start.substr(signature.offset).starts_with(signature.bytes);
  };
  const bool is_other_image =
      std::ranges::count(kOtherImageExtensions, extension) > 0 || std::ranges::any_of(kOtherImageSignatures, is_there);
  return is_other_image ? listing.unreadable_images : listing.others;
}

}  // namespace

Listing list_folder(const fs::path& folder) {
  Listing listing;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string name = in_lower_case(entry->path().filename());
    if (!name.starts_with('.') && std::ranges::count(kLitter, name) == 0)
      list_for(*entry, listing).push_back(entry->path());
  }
  if (error) reject("cannot read the folder {}: {}", folder.string(), error.message());
  for (auto* paths : {&listing.images, &listing.unreadable_images, &listing.folders, &listing.others})
    std::ranges::sort(*paths);
  return listing;
}

bool walk_folders(const fs::path& folder, const std::function<bool(const Listing&)>& visit, int depth) {
  if (depth > kDeepestImageFolder) {
    reject("the folder {} is more than {} deep; is a link going in a circle?", folder.string(), kDeepestImageFolder);
  }
  const Listing listing = list_folder(folder);
  return visit(listing) || std::ranges::any_of(listing.folders, [&](const fs::path& inner) {
           return walk_folders(inner, visit, depth + 1);
         });
}

}  // namespace kerata::data
