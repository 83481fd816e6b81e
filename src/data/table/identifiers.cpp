#include "data/table/identifiers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/format.h"
#include "data/names.h"
#include "data/table/spelling.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

constexpr std::int64_t kLeastIdentifiers = 5;
constexpr auto kWordsForRowNumber =
    std::to_array<std::string_view>({"#", "no", "nr", "row", "rowid", "rowno", "rownum", "rownumber", "rownames"});

bool text_identifies(const Column& column, std::int64_t rows) {
  const std::int64_t filled = rows - column.missing;
  return column.spellings > 20 ? column.spellings * 2 > filled
                               : column.spellings == filled && filled * 2 > rows && rows >= kLeastIdentifiers;
}

bool is_named_as_identifiers(const std::string& name) {
  const std::vector<std::string> words = data::words_in(name);
  if (words.empty()) return false;
  const bool is_index = words.size() == 1 && (words[0] == "index" || words[0] == "idx" || words[0] == "key");
  return words.back() == "id" || words.front() == "id" || is_index;
}

// pandas writes its index under an empty name, and calls it "Unnamed: 0" when it reads that.
bool is_named_as_pandas_index(const Table& table, const std::string& name) {
  return table.has_header() && (name == "column 0" || name == "Unnamed: 0" || name.starts_with("Unnamed: 0."));
}

// Too long for a measurement in steps of one, and neither a date such as 20240131 nor a Unix time of our age.
bool is_serial_number(std::int64_t number) {
  const auto is_within = [&](double least, double most) {
    return static_cast<double>(number) >= least && static_cast<double>(number) <= most;
  };
  const bool is_date = is_within(1900e4, 2100e4) && number / 100 % 100 >= 1 && number / 100 % 100 <= 12 &&
                       number % 100 >= 1 && number % 100 <= 31;
  return number >= 10'000'000 && !is_date && !is_within(1.1e9, 1.9e9) && !is_within(1.1e12, 1.9e12);
}

// A float32 does not tell neighbours apart from 2^24 on, so those are read again from their digits.
std::vector<std::int64_t> exact_integers(const Table& table, std::size_t column, const std::vector<float>& values) {
  if (std::ranges::all_of(values, [](float value) { return std::abs(value) < 0x1p24F; }))
    return {values.begin(), values.end()};
  const Categories cells = table.categories(column);
  std::vector<std::int64_t> integers;
  for (const std::int32_t code : cells.codes) {
    if (code == Categories::kMissing) continue;
    std::string digits = cells.names[code];
    const char before_thousands = digits.size() > 4 ? digits[digits.size() - 4] : '0';
    if (!is_digit(before_thousands)) std::erase(digits, before_thousands);
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), integers.emplace_back());
    if (error != std::errc() || end != digits.data() + digits.size()) return {};
  }
  return integers;
}

// Up or down by one, but for a gap in ten where rows were removed.
bool counts_rows(const std::vector<std::int64_t>& values) {
  const bool rises = values.front() < values.back();
  std::size_t gaps = 0;
  for (std::size_t i = 1; i < values.size(); ++i) {
    const std::int64_t lower = values[rises ? i - 1 : i], higher = values[rises ? i : i - 1];
    if (lower >= higher) return false;
    gaps += lower + 1 < higher ? 1 : 0;
  }
  return gaps * 10 < values.size();
}

// Empty unless it holds whole numbers, and enough of them to judge by.
std::vector<std::int64_t> integers_in(const Table& table, std::size_t column, bool only_if_sorted) {
  std::vector<float> values;
  bool rises = false, falls = false;
  for (const float value : table.numbers(column)) {
    if (std::isnan(value)) continue;
    rises = rises || (!values.empty() && value > values.back());
    falls = falls || (!values.empty() && value < values.back());
    if (value != std::floor(value) || (only_if_sorted && rises && falls)) return {};
    values.push_back(value);
  }
  return std::ssize(values) < kLeastIdentifiers ? std::vector<std::int64_t>() : exact_integers(table, column, values);
}

std::optional<std::string> numbers_identify(const Table& table, std::size_t column) {
  const Column& found = table.columns()[column];
  const bool are_years = found.least >= 1800 && found.most <= 2100;
  const bool is_named =
      is_named_as_identifiers(found.name) || (is_named_as_pandas_index(table, found.name) && !are_years);
  std::vector<std::int64_t> integers = integers_in(table, column, !is_named);
  if (integers.empty()) return std::nullopt;
  if (is_named) {
    std::ranges::sort(integers);
    if (std::ranges::adjacent_find(integers) != integers.end()) return std::nullopt;
    return "by its name, and since no number repeats";
  }
  if (!counts_rows(integers)) return std::nullopt;
  if (std::ranges::count(kWordsForRowNumber, name_key(found.name)) > 0)
    return "by its name, and since it counts the rows";
  if (is_serial_number(integers.front())) return "since it counts the rows in long numbers";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> reason_to_take_for_identifiers(const Table& table, std::size_t column) {
  const Column& found = table.columns()[column];
  if (found.kind == ColumnKind::Number) return numbers_identify(table, column);
  if (found.kind != ColumnKind::Text || !text_identifies(found, table.rows())) return std::nullopt;
  return fmt::format("with {} different texts in {} rows", found.spellings, table.rows());
}

bool may_count_rows(const Table& table, std::size_t column) {
  if (table.columns()[column].kind != ColumnKind::Number) return false;
  const std::vector<std::int64_t> integers = integers_in(table, column, true);
  return !integers.empty() && counts_rows(integers);
}

}  // namespace kerata::tables
