#include "data/table/identifiers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/format.h"
#include "data/names.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

constexpr std::int64_t kLeastIdentifiers = 5;
// What these measure may well go up by one from row to row.
constexpr auto kWordsForSteps = std::to_array<std::string_view>(
    {"x",    "t",     "time",   "timestamp", "year",  "years",  "month",   "months", "week",    "weeks",
     "day",  "days",  "date",   "hour",      "hours", "minute", "minutes", "second", "seconds", "age",
     "step", "epoch", "period", "cycle",     "rank",  "level",  "size",    "count"});

bool text_identifies(const Column& column, std::int64_t rows) {
  const std::int64_t filled = rows - column.missing;
  return column.spellings > 20 ? column.spellings * 2 > filled
                               : column.spellings == filled && filled * 2 > rows && rows >= kLeastIdentifiers;
}

bool is_named_as_identifiers(const std::vector<std::string>& words) {
  if (words.empty()) return false;
  const bool is_alone = words.size() == 1;
  return words.back() == "id" || words.front() == "id" || (is_alone && (words[0] == "index" || words[0] == "key"));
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

std::optional<std::string> numbers_identify(const Table& table, std::size_t column) {
  std::vector<float> values;
  for (const float value : table.numbers(column)) {
    if (std::isnan(value)) continue;
    if (value != std::floor(value)) return std::nullopt;
    values.push_back(value);
  }
  if (std::ssize(values) < kLeastIdentifiers) return std::nullopt;
  const std::vector<std::string> words = data::words_in(table.columns()[column].name);
  const bool is_named = is_named_as_identifiers(words);
  if (!is_named) {
    const bool are_years =
        std::min(values.front(), values.back()) >= 1800 && std::max(values.front(), values.back()) <= 2100;
    const bool are_steps = std::ranges::find_first_of(words, kWordsForSteps) != words.end();
    const bool are_sorted = std::ranges::is_sorted(values) || std::ranges::is_sorted(values, std::greater());
    if (are_years || are_steps || !are_sorted) return std::nullopt;
  }
  std::vector<std::int64_t> integers = exact_integers(table, column, values);
  if (integers.empty()) return std::nullopt;
  if (counts_rows(integers)) return "since it only counts the rows";
  std::ranges::sort(integers);
  if (is_named && std::ranges::adjacent_find(integers) == integers.end())
    return "by its name, and since no number repeats";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> reason_to_take_for_identifiers(const Table& table, std::size_t column) {
  const Column& found = table.columns()[column];
  if (found.kind == ColumnKind::Number) return numbers_identify(table, column);
  if (found.kind != ColumnKind::Text || !text_identifies(found, table.rows())) return std::nullopt;
  return fmt::format("with {} different texts in {} rows", found.spellings, table.rows());
}

}  // namespace kerata::tables
