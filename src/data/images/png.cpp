#include <png.h>

#include <array>
#include <charconv>
#include <cstdio>
#include <cstring>

#include "core/format.h"
#include "data/images/decode.h"
#include "data/images/orientation.h"

namespace kerata::data {
namespace {

// ImageMagick's form: three lines of heading, then lines of hexadecimal digits.
std::string bytes_of_raw_profile(std::string_view text) {
  for (int line = 0; line < 3; ++line) text.remove_prefix(text.find('\n') + 1);
  std::string digits(text), bytes;
  std::erase(digits, '\n');
  for (std::size_t at = 0; at + 2 <= digits.size(); at += 2) {
    std::uint8_t byte = 0;
    std::from_chars(&digits[at], &digits[at + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

// libpng's simplified interface corrects gamma, which Keras does not, so this uses the full one.
class PngReader {
 public:
  explicit PngReader(std::string_view file)
      : rest_(file),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, on_error, [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    png_set_read_fn(png_, this, on_read);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  RgbaImage read() {
    if (info_ == nullptr) throw Error("libpng could not be started");
    guarded([&] { png_read_info(png_, info_); });
    RgbaImage image{.is_grey = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) == 0};
    image.allocate({png_get_image_height(png_, info_), png_get_image_width(png_, info_)});
    std::vector<png_bytep> rows(image.size.height);
    for (std::int64_t y = 0; y < image.size.height; ++y) rows[y] = &image.pixels[y * image.size.width * 4];
    guarded([&] {
      png_set_expand(png_);
      png_set_strip_16(png_);
      png_set_gray_to_rgb(png_);
      png_set_add_alpha(png_, 255, PNG_FILLER_AFTER);
      png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      png_read_image(png_, rows.data());
      png_read_end(png_, info_);
    });
    return Orientation(exif(), text("XML:com.adobe.xmp")).upright(std::move(image));
  }

 private:
  std::string_view text(std::string_view key) const {
    png_textp texts = nullptr;
    const int count = png_get_text(png_, info_, &texts, nullptr);
    for (const png_text& entry : std::span(texts, count)) {
      if (entry.key == key) return entry.text;
    }
    return {};
  }

  std::string exif() const {
    png_uint_32 size = 0;
    if (png_bytep chunk = nullptr; png_get_eXIf_1(png_, info_, &size, &chunk) != 0) return {chunk, chunk + size};
    return bytes_of_raw_profile(text("Raw profile type exif"));
  }

  // libpng leaves `calls` by longjmp on an error, so they must own nothing.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(png_jmpbuf(png_)) != 0) reject("its PNG data is damaged: {}", message_.data());
    calls();
  }

  static void on_error(png_structp png, png_const_charp message) {
    auto& saved = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::snprintf(saved.data(), saved.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void on_read(png_structp png, png_bytep out, std::size_t count) {
    std::string_view& rest = static_cast<PngReader*>(png_get_io_ptr(png))->rest_;
    if (count > rest.size()) png_error(png, "it is cut off");
    std::memcpy(out, rest.data(), count);
    rest.remove_prefix(count);
  }

  std::string_view rest_;
  std::array<char, 200> message_{};
  png_structp png_;
  png_infop info_;
};

}  // namespace

RgbaImage decode_png(std::string_view file) { return PngReader(file).read(); }

}  // namespace kerata::data
