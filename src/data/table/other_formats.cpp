#include "data/table/other_formats.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "core/format.h"
#include "data/table/records.h"
#include "data/table/spelling.h"

namespace kerata::tables {
namespace {

constexpr auto kBinaryFormats = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PK\x03\x04", "a workbook or another zip archive"},
    {"\xD0\xCF\x11\xE0", "an Excel workbook"},
    {"PAR1\x15", "a Parquet file"},
    {"\x93NUMPY", "a NumPy array"},
    {"\x89HDF", "an HDF5 file"},
    {"%PDF-", "a PDF file"},
});

// Fixed-width exports pad a cell's end with NUL, but no text has one before a letter or a digit.
bool holds_control_characters(std::string_view start) {
  const auto controls = std::ranges::count_if(start, [](unsigned char c) { return c > 0 && c < '\t'; });
  const auto nul_in_cell = [](char c, unsigned char next) { return c == '\0' && std::isalnum(next) != 0; };
  return controls * 100 > std::ssize(start) || std::ranges::count(start, '\0') * 2 > std::ssize(start) ||
         std::ranges::adjacent_find(start, nul_in_cell) != start.end();
}

bool is_arff(std::string_view text) {
  constexpr std::string_view kFirstWord = "@relation";
  while (true) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    if (!text.starts_with('%')) return equal_ignoring_case(text.substr(0, kFirstWord.size()), kFirstWord);
    text.remove_prefix(skip_lines(text, {}, 1).offset);
  }
}

}  // namespace

void expect_no_binary_format(std::string_view bytes) {
  for (const auto& [start, format] : kBinaryFormats) {
    if (bytes.starts_with(start)) reject("expected a table in a text file, found {}; save it as CSV", format);
  }
}

void expect_plain_table(std::string_view text) {
  if (holds_control_characters(text.substr(0, 4096))) {
    reject(
        "expected a table in a text file, found binary data; save it as CSV, or if it is text, name its encoding, as "
        "in "
        "--encoding utf-16le");
  }
  if (is_arff(text)) reject("it is an ARFF file, which cannot be read; save it as CSV");
}

}  // namespace kerata::tables
