#include <algorithm>
#include <array>
#include <csetjmp>
#include <cstdio>

// These need <cstdio> first, and go in this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "core/format.h"
#include "data/images/decode.h"
#include "data/images/orientation.h"

namespace kerata::data {
namespace {

constexpr int kMostJpegScans = 500;
constexpr int kMetadataMarker = JPEG_APP0 + 1;
constexpr std::string_view kXmpHeader = "http://ns.adobe.com/xap/1.0/";
// Each other warning means that pixels were made up.
constexpr std::array kHarmlessJpegWarnings{JWRN_ADOBE_XFORM, JWRN_BOGUS_ICC, JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR,
                                           JWRN_NOT_SEQUENTIAL};

// The decoder shrinks by 2, 4 or 8 almost for free. Stopping at twice the target leaves the filter enough to work with.
int jpeg_reduction(const ImageSize& stored, const ImageSize& target) {
  int factor = target.pixels() == 0 ? 1 : 8;
  while (factor > 1 && (stored.height < 2 * factor * target.height || stored.width < 2 * factor * target.width))
    factor /= 2;
  return factor;
}

// A JPEG stores its inks inverted.
void cmyk_to_rgba(std::vector<std::uint8_t>& pixels) {
  for (std::size_t pixel = 0; pixel < pixels.size(); pixel += 4) {
    for (std::size_t i = pixel; i < pixel + 3; ++i) pixels[i] = (pixels[i] * pixels[pixel + 3] + 127) / 255;
    pixels[pixel + 3] = 255;
  }
}

// TurboJPEG's simpler interface does not tell one warning from another.
class JpegReader {
 public:
  JpegReader() {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }

  RgbaImage read(std::string_view file, const ImageSize& target) {
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_.progress = &progress_;
      jpeg_mem_src(&jpeg_, reinterpret_cast<const unsigned char*>(file.data()), file.size());
      jpeg_save_markers(&jpeg_, kMetadataMarker, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    });
    if (jpeg_.data_precision > 8) reject("it is a JPEG of {} bits; save it with 8", jpeg_.data_precision);
    const ImageSize stored{jpeg_.image_height, jpeg_.image_width};
    check_image_shape({stored.height, stored.width});
    const Orientation orientation(metadata(kExifHeader), metadata(kXmpHeader));
    const bool is_cmyk = jpeg_.jpeg_color_space == JCS_CMYK || jpeg_.jpeg_color_space == JCS_YCCK;
    jpeg_.out_color_space = is_cmyk ? JCS_CMYK : JCS_EXT_RGBA;
    jpeg_.scale_num = 1;
    jpeg_.scale_denom = jpeg_reduction(stored, orientation.turned(target));

    RgbaImage image{.is_grey = jpeg_.jpeg_color_space == JCS_GRAYSCALE};
    guarded([&] { jpeg_start_decompress(&jpeg_); });
    image.allocate({jpeg_.output_height, jpeg_.output_width});
    guarded([&] {
      while (jpeg_.output_scanline < jpeg_.output_height) {
        JSAMPROW row = &image.pixels[jpeg_.output_scanline * image.size.width * 4];
        jpeg_read_scanlines(&jpeg_, &row, 1);
      }
      jpeg_finish_decompress(&jpeg_);
    });
    if (is_cmyk) cmyk_to_rgba(image.pixels);
    return orientation.upright(std::move(image));
  }

 private:
  // libjpeg leaves `calls` by longjmp on an error, so they must own nothing.
  template <class Calls>
  void guarded(const Calls& calls) {
    if (setjmp(on_failure_) == 0) return calls();
    if (jpeg_.input_scan_number > kMostJpegScans) reject("it is past the limit of {} scans", kMostJpegScans);
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    reject("its JPEG data is damaged: {}", message.data());
  }

  std::string_view metadata(std::string_view header) const {
    for (jpeg_saved_marker_ptr marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (data.starts_with(header)) return data;
    }
    return {};
  }

  static JpegReader& of(j_common_ptr jpeg) { return *static_cast<JpegReader*>(jpeg->client_data); }

  static void on_error(j_common_ptr jpeg) { std::longjmp(of(jpeg).on_failure_, 1); }

  static void on_message(j_common_ptr jpeg, int level) {
    const bool is_warning = level < 0;
    if (is_warning && std::ranges::count(kHarmlessJpegWarnings, jpeg->err->msg_code) == 0) on_error(jpeg);
  }

  static void on_progress(j_common_ptr jpeg) {
    if (of(jpeg).jpeg_.input_scan_number > kMostJpegScans) on_error(jpeg);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{.progress_monitor = on_progress};
  std::jmp_buf on_failure_{};
};

}  // namespace

RgbaImage decode_jpeg(std::string_view file, const ImageSize& target) { return JpegReader().read(file, target); }

}  // namespace kerata::data
