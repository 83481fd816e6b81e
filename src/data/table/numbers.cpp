#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <limits>
#include <string>

#include "data/table/spelling.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The ASCII for a character that may stand in a number, or 0.
char ascii_for(char32_t character) {
  const utf8proc_category_t category = utf8proc_category(static_cast<utf8proc_int32_t>(character));
  if (character < 0x80) return static_cast<char>(character);
  if (character >= U'！' && character <= U'～') return static_cast<char>(character - U'！' + '!');
  if (category == UTF8PROC_CATEGORY_ZS) return ' ';
  if (category == UTF8PROC_CATEGORY_SC) return '$';
  if (character == U'−' || character == U'–') return '-';
  return character == U'’' ? '\'' : '\0';
}

// Empty if the cell holds a character that no number does.
std::string number_characters(std::string_view cell) {
  std::string ascii;
  while (!cell.empty()) {
    utf8proc_int32_t character = 0;
    const auto size =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(cell.data()), std::ssize(cell), &character);
    const char c = size > 0 ? ascii_for(character) : '\0';
    if (!is_digit(c) && std::string_view(".,' +-eE()$%").find(c) == std::string_view::npos) return "";
    ascii += c;
    cell.remove_prefix(size);
  }
  return ascii;
}

// Removes `c` from the front or the back, with the spaces beside it.
bool strip_sign(std::string_view& text, char c, bool front) {
  const bool found = front ? text.starts_with(c) : text.ends_with(c);
  if (found) text = text.substr(front ? 1 : 0, text.size() - 1);
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return found;
}

// Reads digits whose thousands may be set off by spaces, apostrophes, or whichever mark is not the decimal one.
std::optional<double> read_grouped(std::string_view text, char decimal) {
  if (text.empty() || text[0] == '-' || text[0] == '+') return std::nullopt;
  const std::string_view whole = text.substr(0, text.find(decimal));
  std::string digits(text);
  if (const std::size_t first = whole.find_first_of(".,' "); first != whole.npos) {
    if (first == 0 || first > 3 || whole[0] == '0' || (whole.size() - first) % 4 != 0) return std::nullopt;
    digits = whole.substr(0, first);
    for (std::size_t at = first; at < whole.size(); at += 4) {
      const std::string_view group = whole.substr(at + 1, 3);
      if (whole[at] != whole[first] || !std::ranges::all_of(group, is_digit)) return std::nullopt;
      digits += group;
    }
    digits += text.substr(whole.size());
  }
  const auto number = read_plain_number(digits);
  return number ? std::optional(number->value) : std::nullopt;
}

}  // namespace

std::optional<double> read_unsigned(std::string_view digits, char mark) {
  std::string with_point;
  if (mark == ',') {
    with_point = digits;
    with_point[digits.find(',')] = '.';
    digits = with_point;
  }
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (end != digits.data() + digits.size()) return std::nullopt;
  if (error == std::errc::result_out_of_range) return digits.find('-') == digits.npos ? kInfinity : 0;
  return value;
}

Readings read_number(std::string_view cell) {
  const std::string_view word = cell.substr(cell.starts_with('-') || cell.starts_with('+') ? 1 : 0);
  if (equal_ignoring_case(word, "inf") || equal_ignoring_case(word, "infinity") || word == "∞") {
    return {kInfinity, kInfinity};
  }
  if (cell.empty() || (cell[0] >= 'A' && cell[0] <= 'z')) return {};
  const std::string characters = number_characters(cell);
  if (characters.empty()) return {};
  std::string_view text = characters;
  strip_sign(text, '$', true);
  strip_sign(text, '$', false);
  bool negative = false;
  if (text.starts_with('(') && text.ends_with(')')) {
    negative = strip_sign(text, '(', true) && strip_sign(text, ')', false);
  } else if (!strip_sign(text, '+', true)) {
    negative = strip_sign(text, '-', true) || strip_sign(text, '-', false);
  }
  strip_sign(text, '$', true);
  const double divisor = (strip_sign(text, '%', false) ? 100 : 1) * (negative ? -1 : 1);
  Readings readings{read_grouped(text, '.'), read_grouped(text, ',')};
  if (readings.first) *readings.first /= divisor;
  if (readings.second) *readings.second /= divisor;
  return readings;
}

}  // namespace kerata::tables
