#include "data/table/spelling.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <utility>

#include "core/format.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

constexpr auto kMissingSpellings = std::to_array<std::string_view>(
    {"na",   "n/a", "n.a.",    "nan",     "-nan",  "null",   "(null)", "none",    "nil",    "<na>",
     "nat",  "\\n", "missing", "?",       "-",     "--",     "---",    ".",       "–",      "—",
     "#n/a", "#na", "#nv",     "#div/0!", "#ref!", "#name?", "#num!",  "#value!", "#null!", "#wert!"});

constexpr auto kSpellingsThatAreNamesToo =
    std::to_array<std::string_view>({"na", "nan", "nat", "none", "nil", "missing", "-", "--", "---", "–", "—"});

char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
}

std::string map_unicode(std::string_view text, int options) {
  utf8proc_uint8_t* mapped = nullptr;
  const utf8proc_ssize_t size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &mapped,
                   // NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): the values are flags.
                   static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE | UTF8PROC_COMPOSE));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(mapped), size);
}

}  // namespace

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, ascii_lower, ascii_lower);
}

std::string tidy(std::string_view cell) {
  std::string text;
  bool space = false;
  while (!cell.empty()) {
    std::size_t size = 1;
    if (cell.starts_with("\uFEFF") || cell.starts_with("\u200B")) {
      size = 3;
    } else if (static_cast<unsigned char>(cell[0]) <= ' ' || cell.starts_with("\u00A0")) {
      size = cell.starts_with("\u00A0") ? 2 : 1;
      space = !text.empty();
    } else {
      if (cell.starts_with("\"\"") || cell.starts_with("\\\"")) size = 2;
      if (std::exchange(space, false)) text += ' ';
      text += cell[size - 1];
    }
    cell.remove_prefix(size);
  }
  // The apostrophe that keeps a spreadsheet from running text as a formula.
  if (text.size() > 1 && text[0] == '\'' && std::string_view("=+-@").find(text[1]) != text.npos) text.erase(0, 1);
  return is_ascii(text) ? text : map_unicode(text, 0);
}

std::string fold(std::string_view text) {
  if (!is_ascii(text)) return map_unicode(text, UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), ascii_lower);
  return lower;
}

std::string name_key(std::string_view name) {
  std::string key = fold(name);
  std::erase_if(key, [](char c) { return std::string_view(" _-.#'\"()[]/:,").find(c) != std::string_view::npos; });
  return key.empty() ? std::string(name) : key;
}

std::string category_key(std::string_view name) {
  if (read_plain_number(name)) {
    std::string code = fold(name);
    std::ranges::replace(code, ',', '.');
    if (code.ends_with(".0") && code.size() > 2) code.pop_back();  // As programs write a whole number that is a float.
    if (code.ends_with('.')) code.pop_back();
    return code;
  }
  std::string folded = fold(name);
  if (folded.size() > 2 && folded.ends_with('.')) folded.pop_back();
  return folded.size() > 2 || folded == "no" ? folded : std::string(name);
}

std::string value_key(std::string_view name) {
  constexpr std::size_t kExactDigits = 15;
  const auto number = read_plain_number(name);
  return number && name.size() <= kExactDigits ? fmt::format("{}", number->value + 0.0) : category_key(name);
}

bool has_inner_capital(std::string_view name) {
  const auto is_step_up = [](char a, char b) { return a >= 'a' && a <= 'z' && b >= 'A' && b <= 'Z'; };
  return std::ranges::adjacent_find(name, is_step_up) != name.end();
}

bool is_genotype(std::string_view name) {
  if (name.size() < 4 || name.size() % 2 != 0) return false;
  for (std::size_t i = 0; i < name.size(); i += 2) {
    const char letter = ascii_lower(name[i]);
    if (letter < 'a' || letter > 'z' || letter != ascii_lower(name[i + 1])) return false;
  }
  return true;
}

bool may_be_a_name(std::string_view marker) {
  const auto is_marker = [&](std::string_view spelling) { return equal_ignoring_case(marker, spelling); };
  return std::ranges::any_of(kSpellingsThatAreNamesToo, is_marker) && marker != "nan" && marker != "NaN" &&
         marker != "NaT";
}

MissingValues::MissingValues(std::vector<std::string> extra) : extra_(std::move(extra)) {
  for (const std::string& spelling : extra_) {
    if (const auto number = read_plain_number(spelling)) numbers_.push_back(number->value);
  }
}

bool MissingValues::was_given(std::string_view cell) const {
  return std::ranges::any_of(extra_, [&](std::string_view spelling) { return equal_ignoring_case(cell, spelling); });
}

bool MissingValues::contains(std::string_view cell) const {
  const auto is_cell = [&](std::string_view spelling) { return equal_ignoring_case(cell, spelling); };
  constexpr std::size_t kLongest = std::ranges::max(kMissingSpellings, {}, &std::string_view::size).size();
  if (cell.empty() || cell == "\u00A0") return true;
  if (cell.size() <= kLongest && std::ranges::any_of(kMissingSpellings, is_cell)) return true;
  if (extra_.empty()) return false;
  const auto number = read_plain_number(cell);
  return was_given(cell) || (number && contains(number->value));
}

std::string shown(std::string_view text) {
  std::size_t size = std::min<std::size_t>(text.size(), 60);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;  // Not inside a character.
  return fmt::format("\"{}{}\"", tidy(text.substr(0, size)), size < text.size() ? "..." : "");
}

std::string shown(const std::vector<std::string>& texts, std::size_t most) {
  std::vector<std::string> first;
  for (std::size_t i = 0; i < std::min(most, texts.size()); ++i) first.push_back(shown(texts[i]));
  return texts.size() > most ? fmt::format("{} and {} more", join(first), texts.size() - most) : join(first);
}

std::string counted(std::int64_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

}  // namespace kerata::tables
