#include "cli/version_1_tables.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/output.h"

namespace kerata::cli {
namespace {

bool has_none_as_a_name(const Table& table, std::size_t column) {
  return table.columns()[column].kind == ColumnKind::Text &&
         std::ranges::any_of(table.categories(column).names,
                             [](const std::string& name) { return CLI::detail::to_lower(name) == "none"; });
}

// A month, a quarter or a week has two parts at most, and a day has three.
bool names_a_period(const std::string& date) {
  return std::ranges::count_if(date, [](char c) { return c == '-' || c == '.' || c == '/' || c == ' '; }) < 2;
}

bool was_taken_for_identifiers(std::int64_t texts, std::int64_t filled, std::int64_t rows) {
  return texts > 20 ? texts * 2 > filled : texts == filled && filled * 2 > rows && rows >= 5;
}

}  // namespace

Table read_as_in_version_1(const std::string& path, TableOptions options,
                           const std::optional<std::vector<std::string>>& targets) {
  note("The run was begun by Kerata 0.1, so the table is read as it was then; a new run may read it otherwise");
  options.skip_totals = true;
  options.missing.insert(options.missing.end(),
                         {"na", "nan", "nat", "nil", "missing", "null", "?", ".", "-", "--", "---", "–", "—"});
  Table table = Table::read(path, options);
  // "None" was a class in a target, and a missing value in an input.
  const auto holds_none = [&](std::size_t column) { return has_none_as_a_name(table, column); };
  if (!targets || std::ranges::any_of(table.select(*targets), holds_none)) return table;
  options.missing.emplace_back("none");
  return Table::read(path, options);
}

EncodingOptions encode_as_in_version_1(const Table& table, EncodingOptions options) {
  options.keep_all_numbers = true;
  options.numbers_by_value = true;
  options.ignore_case = true;
  std::vector<std::size_t> settled = table.select(options.target);
  std::ranges::copy(table.select(options.categorical), std::back_inserter(settled));
  for (std::size_t i = 0; i < table.columns().size(); ++i) {
    const Column& column = table.columns()[i];
    if (column.kind != ColumnKind::Date || std::ranges::count(settled, i) > 0) continue;
    const std::vector<std::string> dates = table.categories(i).names;
    if (std::ranges::none_of(dates, names_a_period)) continue;
    // Periods were text.
    const bool was_left_out = was_taken_for_identifiers(std::ssize(dates), table.rows() - column.missing, table.rows());
    (was_left_out ? options.ignore : options.categorical).push_back(column.name);
  }
  return options;
}

}  // namespace kerata::cli
