#include "data/text/unicode.h"
#include <utf8proc.h>
#include <array>
#include <cstdlib>
#include <memory>
#include "core/format.h"

namespace kerata::text {
namespace {

bool is_in(char32_t c, utf8proc_category_t first, utf8proc_category_t last) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(c));
  return category >= first && category <= last;
}

}  // namespace

std::u32string code_points(std::string_view utf8) {
  std::u32string text;
  for (std::size_t at = 0; at < utf8.size();) {
    utf8proc_int32_t c = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(&utf8[at]),
                                                   static_cast<utf8proc_ssize_t>(utf8.size() - at), &c);
    if (size < 1) reject("the text is not UTF-8, at byte {}", at);
    text += static_cast<char32_t>(c);
    at += size;
  }
  return text;
}

std::string to_utf8(std::u32string_view text) {
  std::string utf8;
  for (const char32_t c : text) {
    std::array<utf8proc_uint8_t, 4> bytes{};
    utf8.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(static_cast<utf8proc_int32_t>(c), bytes.data()));
  }
  return utf8;
}

bool is_white_space(char32_t c) {
  return (c >= U'\t' && c <= U'\r') || c == U'\x85' || is_in(c, UTF8PROC_CATEGORY_ZS, UTF8PROC_CATEGORY_ZP);
}
bool is_letter(char32_t c) { return is_in(c, UTF8PROC_CATEGORY_LU, UTF8PROC_CATEGORY_LO); }
bool is_number(char32_t c) { return is_in(c, UTF8PROC_CATEGORY_ND, UTF8PROC_CATEGORY_NO); }
bool is_punctuation(char32_t c) {
  return is_in(c, UTF8PROC_CATEGORY_PC, c < 0x80 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}
bool is_unprintable(char32_t c) { return is_in(c, UTF8PROC_CATEGORY_CC, UTF8PROC_CATEGORY_CO); }

std::u32string without_accents(std::u32string_view text) {
  const std::string composed = to_utf8(text);
  utf8proc_uint8_t* bytes = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(composed.data()), std::ssize(composed), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_DECOMPOSE | UTF8PROC_STABLE));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(bytes, &std::free);
  if (size < 0) reject("cannot decompose the text: {}", utf8proc_errmsg(size));
  std::u32string decomposed = code_points({reinterpret_cast<const char*>(bytes), static_cast<std::size_t>(size)});
  std::erase_if(decomposed, [](char32_t c) { return is_in(c, UTF8PROC_CATEGORY_MN, UTF8PROC_CATEGORY_MN); });
  return decomposed;
}

std::u32string lower_case(std::u32string_view text) {
  std::u32string lower;
  for (const char32_t c : text) {
    lower += static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(c)));
    if (c == U'\u0130') lower += U'\u0307';  // The one letter whose lower case is two.
  }
  return lower;
}

}  // namespace kerata::text
