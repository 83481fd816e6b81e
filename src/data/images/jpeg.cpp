#include <turbojpeg.h>

#include <memory>

#include "core/format.h"
#include "data/images/decode.h"

namespace kerata::data {
namespace {

constexpr int kMostJpegScans = 500;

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

}  // namespace

RgbaImage decode_jpeg(std::string_view file, const ImageSize& target) {
  const std::unique_ptr<void, void (*)(tjhandle)> owner(tj3Init(TJINIT_DECOMPRESS), tj3Destroy);
  tjhandle decoder = owner.get();
  if (decoder == nullptr) throw Error("libjpeg-turbo could not be started");
  const auto check = [&](int status) {
    if (status != 0) reject("its JPEG data is damaged: {}", tj3GetErrorStr(decoder));
  };
  // A warning means that pixels were made up.
  check(tj3Set(decoder, TJPARAM_STOPONWARNING, 1));
  check(tj3Set(decoder, TJPARAM_SCANLIMIT, kMostJpegScans));
  const auto* bytes = reinterpret_cast<const unsigned char*>(file.data());
  check(tj3DecompressHeader(decoder, bytes, file.size()));
  if (const int bits = tj3Get(decoder, TJPARAM_PRECISION); bits > 8)
    reject("it is a JPEG of {} bits; save it with 8", bits);

  const ImageSize stored{tj3Get(decoder, TJPARAM_JPEGHEIGHT), tj3Get(decoder, TJPARAM_JPEGWIDTH)};
  check_image_shape({stored.height, stored.width});
  const int colours = tj3Get(decoder, TJPARAM_COLORSPACE);
  const bool is_cmyk = colours == TJCS_CMYK || colours == TJCS_YCCK;
  const int factor = tj3Get(decoder, TJPARAM_LOSSLESS) != 0 ? 1 : jpeg_reduction(stored, target);
  check(tj3SetScalingFactor(decoder, {1, factor}));
  RgbaImage image{.is_grey = colours == TJCS_GRAY};
  image.allocate({(stored.height + factor - 1) / factor, (stored.width + factor - 1) / factor});
  check(tj3Decompress8(decoder, bytes, file.size(), image.pixels.data(), 0, is_cmyk ? TJPF_CMYK : TJPF_RGBA));
  if (is_cmyk) cmyk_to_rgba(image.pixels);
  return image;
}

}  // namespace kerata::data
