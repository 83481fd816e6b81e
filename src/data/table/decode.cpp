#include "data/table/decode.h"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <memory>
#include <utility>

#include "core/format.h"
#include "data/table/huge_pages.h"

namespace kerata::tables {
namespace {

constexpr auto kByteOrderMarks = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"\xEF\xBB\xBF", "UTF-8"},
    {{"\xFF\xFE\0\0", 4}, "UTF-32LE"},
    {{"\0\0\xFE\xFF", 4}, "UTF-32BE"},
    {"\xFF\xFE", "UTF-16LE"},
    {"\xFE\xFF", "UTF-16BE"},
});

}  // namespace

DecodedText decode(std::string bytes, const std::string& encoding) {
  const auto marked =
      std::ranges::find_if(kByteOrderMarks, [&](const auto& mark) { return bytes.starts_with(mark.first); });
  const bool has_mark = marked != kByteOrderMarks.end();
  DecodedText text{.encoding = has_mark ? std::string(marked->second) : encoding.empty() ? "UTF-8" : encoding};
  iconv_t opened = iconv_open("UTF-8", text.encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) {
    reject("--encoding: expected a name such as utf-8, utf-16 or windows-1251, found \"{}\"", encoding);
  }
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  reserve_on_huge_pages(text.utf8, bytes.size());
  std::array<char, 1 << 16> piece{};
  char* in = bytes.data() + (has_mark ? marked->first.size() : 0);
  for (std::size_t left = bytes.data() + bytes.size() - in; left > 0;) {
    char* out = piece.data();
    std::size_t room = piece.size();
    const bool fits = iconv(converter.get(), &in, &left, &out, &room) != static_cast<std::size_t>(-1) || errno == E2BIG;
    text.utf8.append(piece.data(), out);
    if (fits) continue;
    reject("line {}: the byte 0x{:02X} is not valid in {}; {}",
           1 + std::max(std::ranges::count(text.utf8, '\n'), std::ranges::count(text.utf8, '\r')),
           static_cast<unsigned char>(*in), text.encoding,
           has_mark
               ? "the file's byte-order mark states that, whatever --encoding says, so it is damaged or joined from two"
               : "name the file's encoding with --encoding, such as windows-1252 or windows-1251");
  }
  return text;
}

}  // namespace kerata::tables
