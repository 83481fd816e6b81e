#include "data/table/decode.h"

#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <memory>

#include "core/format.h"

namespace kerata::tables {
namespace {

struct Signature {
  std::string_view bytes;
  std::string_view meaning;
};

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";
constexpr std::array<Signature, 5> kByteOrderMarks{{{kUtf8Mark, "UTF-8"},
                                                    {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
                                                    {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
                                                    {"\xFF\xFE", "UTF-16LE"},
                                                    {"\xFE\xFF", "UTF-16BE"}}};
constexpr std::array<Signature, 6> kOtherFormats{{{"PK\x03\x04", "a workbook or another zip archive"},
                                                  {"\xD0\xCF\x11\xE0", "an Excel workbook"},
                                                  {"PAR1\x15", "a Parquet file"},
                                                  {"\x93NUMPY", "a NumPy array"},
                                                  {"\x89HDF", "an HDF5 file"},
                                                  {"%PDF-", "a PDF file"}}};
constexpr std::size_t kTelltaleBytes = 4096;

std::int64_t last_line_of(std::string_view text) {
  return 1 + std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r'));
}

struct Utf8Census {
  std::size_t characters = 0;  // Beyond ASCII.
  std::size_t bad_bytes = 0;
  std::size_t first_bad = 0;
};

Utf8Census utf8_census(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  Utf8Census census;
  for (std::size_t at = 0; at < text.size();) {
    if (std::uint64_t word = 0; at + sizeof(word) <= text.size()) {
      std::memcpy(&word, bytes + at, sizeof(word));
      if ((word & 0x8080808080808080) == 0) {
        at += sizeof(word);
        continue;
      }
    }
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(bytes + at, std::ssize(text) - at, &character);
    if (size > 1) ++census.characters;
    if (size < 1 && census.bad_bytes++ == 0) census.first_bad = at;
    at += std::max<utf8proc_ssize_t>(size, 1);
  }
  return census;
}

// Empty for UTF-8 with no mark and for the 8-bit encodings.
std::string evident_encoding(std::string_view bytes) {
  for (const auto& [mark, encoding] : kByteOrderMarks) {
    if (bytes.starts_with(mark)) return std::string(encoding);
  }
  // In UTF-16, digits and separators have a zero byte, always on the same side.
  const std::string_view start = bytes.substr(0, kTelltaleBytes);
  std::array<std::size_t, 2> zeros{};
  for (std::size_t i = 0; i < start.size(); ++i) zeros[i % 2] += start[i] == '\0' ? 1 : 0;
  if (zeros[1] * 5 > start.size() && zeros[0] * 4 < zeros[1]) return "UTF-16LE";
  if (zeros[0] * 5 > start.size() && zeros[1] * 4 < zeros[0]) return "UTF-16BE";
  return "";
}

[[noreturn]] void reject_byte(std::int64_t line, char byte, std::string_view encoding) {
  reject("line {}: the byte 0x{:02X} is not valid in {}; if the file is in another encoding, name it with --encoding",
         line, static_cast<unsigned char>(byte), encoding);
}

std::string to_utf8(std::string& bytes, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    reject("--encoding: expected a name such as utf-8, utf-16 or windows-1251, found \"{}\"", encoding);
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string text;
  text.reserve(bytes.size());
  std::array<char, 1 << 16> piece{};
  char* in = bytes.data();
  for (std::size_t left = bytes.size(); left > 0;) {
    char* out = piece.data();
    std::size_t room = piece.size();
    const bool stopped = iconv(converter.get(), &in, &left, &out, &room) == static_cast<std::size_t>(-1);
    const int cause = errno;
    text.append(piece.data(), out);
    if (stopped && cause == EINVAL)
      reject("line {}: it is cut off inside a {} character", last_line_of(text), encoding);
    if (stopped && cause != E2BIG) reject_byte(last_line_of(text), *in, encoding);
  }
  return text;
}

void expect_text(std::string_view text) {
  const std::string_view start = text.substr(0, kTelltaleBytes);
  const auto controls = std::ranges::count_if(start, [](unsigned char c) { return c > 0 && c < '\t'; });
  if (controls * 100 > std::ssize(start) || std::ranges::count(start, '\0') * 2 > std::ssize(start)) {
    reject("expected a table in a text file, found binary data; save it as CSV");
  }
}

}  // namespace

DecodedText decode(std::string bytes, const std::string& encoding) {
  for (const auto& [start, format] : kOtherFormats) {
    if (bytes.starts_with(start)) reject("expected a table in a text file, found {}; save it as CSV", format);
  }
  DecodedText decoded{.encoding = encoding.empty() ? evident_encoding(bytes) : encoding};
  if (decoded.encoding.empty() || decoded.encoding == "UTF-8") {
    expect_text(bytes);
    const Utf8Census census = utf8_census(bytes);
    // Windows-1252 is seldom valid UTF-8 by chance, so a file that mostly is must be damaged, or joined from two.
    if (census.bad_bytes > 0 && (!decoded.encoding.empty() || census.characters >= census.bad_bytes)) {
      reject_byte(last_line_of({bytes.data(), census.first_bad}), bytes[census.first_bad], "UTF-8");
    }
    decoded.encoding = census.bad_bytes > 0 ? "Windows-1252" : "UTF-8";
  }
  decoded.utf8 = decoded.encoding == "UTF-8" ? std::move(bytes) : to_utf8(bytes, decoded.encoding);
  if (decoded.utf8.starts_with(kUtf8Mark)) decoded.utf8.erase(0, kUtf8Mark.size());
  if (decoded.utf8.ends_with('\x1A')) decoded.utf8.pop_back();  // DOS's end of file.
  expect_text(decoded.utf8);
  return decoded;
}

}  // namespace kerata::tables
