#include "data/images/orientation.h"

#include <libexif/exif-data.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "kerata/error.h"

namespace kerata::data {
namespace {

std::optional<std::int64_t> orientation_in_exif(std::string_view exif) {
  if (exif.empty()) return std::nullopt;
  const std::string block = std::string(exif.starts_with(kExifHeader) ? "" : kExifHeader).append(exif);
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(exif_data_new(), exif_data_unref);
  if (!data) throw Error("libexif could not be started");
  exif_data_unset_option(data.get(), EXIF_DATA_OPTION_FOLLOW_SPECIFICATION);  // It would make up missing tags.
  exif_data_load_data(data.get(), reinterpret_cast<const unsigned char*>(block.data()), block.size());
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->components != 1) return std::nullopt;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  if (entry->format == EXIF_FORMAT_SHORT) return exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG) return exif_get_long(entry->data, order);
  return std::nullopt;
}

std::int64_t orientation_in_xmp(std::string_view xmp) {
  for (const std::string_view start : {"tiff:Orientation=\"", "tiff:Orientation='", "tiff:Orientation>"}) {
    const std::size_t at = xmp.find(start);
    if (at != xmp.npos && at + start.size() < xmp.size()) return xmp[at + start.size()] - '0';
  }
  return 1;
}

}  // namespace

Orientation::Orientation(std::string_view exif, std::string_view xmp) {
  const std::int64_t number = orientation_in_exif(exif).value_or(orientation_in_xmp(xmp));
  if (number >= 1 && number <= 8) number_ = static_cast<int>(number);
}

RgbaImage Orientation::upright(RgbaImage stored) const {
  if (number_ == 1) return stored;
  const bool from_right = number_ == 2 || number_ == 3 || number_ == 7 || number_ == 8;
  const bool from_bottom = number_ == 3 || number_ == 4 || number_ == 6 || number_ == 7;
  RgbaImage image{.is_grey = stored.is_grey, .was_turned = true};
  image.allocate(turned(stored.size));
  std::uint8_t* out = image.pixels.data();
  for (std::int64_t y = 0; y < image.size.height; ++y) {
    for (std::int64_t x = 0; x < image.size.width; ++x) {
      std::int64_t row = swaps_axes() ? x : y, column = swaps_axes() ? y : x;
      if (from_bottom) row = stored.size.height - 1 - row;
      if (from_right) column = stored.size.width - 1 - column;
      out = std::copy_n(&stored.pixels[(row * stored.size.width + column) * 4], 4, out);
    }
  }
  return image;
}

}  // namespace kerata::data
