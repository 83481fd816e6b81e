#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>

#include "core/format.h"
#include "data/table/columns.h"

namespace kerata::tables {
namespace {

struct Tally {
  std::int64_t cells = 0;
  std::int64_t spellings = 0;

  void add(const Dictionary::Entry& entry) {
    cells += entry.count;
    ++spellings;
  }
};

// Codes such as 0, 1, 2, "3+" are text. Numbers with a typo, or with a few words for "no value", are still numbers,
// and asking for them is an error: as hundreds of categories they would train, but badly.
bool is_text(const Tally& values, const Tally& others) {
  if (values.cells == 0) return true;
  if (values.spellings > 20 && others.spellings <= 5) return false;
  return others.cells > values.cells || (others.cells >= 3 && others.cells * 10 >= values.cells + others.cells);
}

}  // namespace

ColumnReader::ColumnReader(Column& column, ColumnValues& values, const Conventions& forced,
                           const MissingValues& missing)
    : column_(column), values_(values), forced_(forced), missing_(missing) {
  Tally numbers, dates, filled;
  Conventions seen;
  const auto count = [&](const Dictionary::Entry& entry, ColumnKind kind, Tally& tally, Evidence& evidence) {
    const Readings readings = read(entry.cell, kind);
    if (!readings.any()) return false;
    tally.add(entry);
    evidence.add({!readings.second, !readings.first});
    return true;
  };
  column_.missing = 0;
  for (const Dictionary::Entry& entry : values_.cells->entries()) {
    if (missing_.contains(entry.cell)) {
      column_.missing += entry.count;
      continue;
    }
    filled.add(entry);
    if (!count(entry, ColumnKind::Number, numbers, seen.numbers)) count(entry, ColumnKind::Date, dates, seen.dates);
  }
  const bool are_dates = dates.cells > numbers.cells;
  const Tally& most = are_dates ? dates : numbers;
  if (filled.cells == 0) {
    column_.kind = ColumnKind::Empty;
  } else if (is_text(most, {filled.cells - most.cells, filled.spellings - most.spellings})) {
    column_.kind = ColumnKind::Text;
    column_.spellings = filled.spellings;
  } else {
    column_.kind = are_dates ? ColumnKind::Date : ColumnKind::Number;
    const auto is_percentage = [](const Dictionary::Entry& entry) { return entry.cell.ends_with('%'); };
    if (std::ranges::any_of(values_.cells->entries(), is_percentage)) column_.unit = Unit::Percent;
    if (are_dates) column_.unit = Unit::Date;
    evidence_ = seen;
  }
}

Readings ColumnReader::read(std::string_view cell, ColumnKind kind) const {
  const bool date = kind == ColumnKind::Date;
  Readings readings = date ? read_date(cell) : read_number(cell);
  const Evidence& forced = date ? forced_.dates : forced_.numbers;
  if (forced.first) readings.second.reset();
  if (forced.second) readings.first.reset();
  return readings;
}

std::string ColumnReader::problem_with(const Dictionary::Entry& entry, const Readings& readings,
                                       std::int64_t first_line) const {
  const std::string cell = shown(entry.cell);
  const std::string place = fmt::format("line {}, column {}", entry.first_line, shown(column_.name));
  const bool date = column_.kind == ColumnKind::Date;
  if (readings.ambiguous() && date) {
    return fmt::format("{}: {} may have the day or the month first; give --date-order dmy or --date-order mdy", place,
                       cell);
  }
  if (readings.ambiguous()) {
    return fmt::format("{}: {} may be {} or {}; give --decimal point for the first, or --decimal comma", place, cell,
                       *readings.first, *readings.second);
  }
  if (readings.any()) {
    return fmt::format("{}: {} is too large for a float32; correct it, or give --missing {}", place, cell, cell);
  }
  return fmt::format(
      "{}: expected a {}, found {}; correct it, or give {}--missing {} if it means no value, or --categorical or "
      "--ignore "
      "for the column",
      place, date ? "date" : "number", cell, entry.first_line == first_line ? "--header if this line is one, " : "",
      cell);
}

void ColumnReader::read_values(const Conventions& table, std::int64_t first_line) {
  const auto which = column_.kind == ColumnKind::Date ? &Conventions::dates : &Conventions::numbers;
  const Evidence& own = evidence_.*which;
  const Evidence& evidence = own.first || own.second ? own : table.*which;
  std::vector<double>& by_code = values_.exact_by_code;
  std::optional<std::pair<double, double>> range;
  for (const Dictionary::Entry& entry : values_.cells->entries()) {
    if (missing_.contains(entry.cell)) {
      by_code.push_back(std::numeric_limits<double>::quiet_NaN());
      continue;
    }
    Readings readings = read(entry.cell, column_.kind);
    if (readings.ambiguous() && evidence.decides()) (evidence.first ? readings.second : readings.first).reset();
    const double value = readings.first.value_or(readings.second.value_or(0));
    if (!readings.any() || readings.ambiguous() || std::abs(value) > std::numeric_limits<float>::max()) {
      values_.problem = problem_with(entry, readings, first_line);
      return;
    }
    by_code.push_back(value);
    range = range ? std::pair(std::min(range->first, value), std::max(range->second, value)) : std::pair(value, value);
  }
  if (range) std::tie(column_.least, column_.most) = *range;
  values_.numbers.reserve(values_.cells->codes().size());
  for (const std::int32_t code : values_.cells->codes()) values_.numbers.push_back(static_cast<float>(by_code[code]));
}

}  // namespace kerata::tables
