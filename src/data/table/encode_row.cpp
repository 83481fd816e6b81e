#include <algorithm>
#include <cmath>
#include <set>
#include "core/format.h"
#include "data/table/spelling.h"
#include "kerata/table_encoding.h"

namespace kerata {
namespace {

std::string in_quotes(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
  return quoted + '"';
}

std::string text_of(const NamedCell& cell, bool has_decimal_comma) {
  const auto* number = std::get_if<double>(&cell.value);
  if (number == nullptr) return std::get<std::string>(cell.value);
  std::string text = std::isnan(*number) ? "" : fmt::to_string(*number);
  if (has_decimal_comma) std::ranges::replace(text, '.', ',');
  return text;
}

}  // namespace

// The row becomes a table, so that each cell is read just as in training.
Array TableEncoding::encode_row(const std::vector<NamedCell>& cells, const TableOptions& options) const {
  if (tokens) {
    const auto is_it = [&](const NamedCell& cell) {
      return tables::name_key(tables::tidy(cell.column)) == tables::name_key(inputs.at(0).name);
    };
    const auto cell = cells.size() == 1 ? cells.begin() : std::ranges::find_if(cells, is_it);
    if (cell == cells.end()) reject("the row lacks the column {}", tables::shown(inputs.at(0).name));
    return tokens->encode({text_of(*cell, false)});
  }
  const std::string& mark = options.decimal.empty() ? decimal : options.decimal;
  const bool has_decimal_comma = mark == "," || mark == "comma";
  std::set<std::string> wanted, seen;
  for (const EncodedColumn& column : inputs) wanted.insert(tables::name_key(column.name));
  // With one more cell, a row of missing values is still a row.
  std::vector<std::string> header{"(row)"}, row{"1"}, others;
  for (const NamedCell& cell : cells) {
    if (!wanted.contains(tables::name_key(tables::tidy(cell.column)))) {
      others.push_back(cell.column);
      continue;
    }
    if (!seen.insert(tables::tidy(cell.column)).second)
      reject("the row has the column {} twice", tables::shown(cell.column));
    header.push_back(in_quotes(cell.column));
    row.push_back(in_quotes(text_of(cell, has_decimal_comma)));
  }
  const TableOptions form{.separator = ";",
                          .decimal = mark,
                          .date_order = options.date_order.empty() ? date_order : options.date_order,
                          .header = true,
                          .skip_rows = 0,
                          .missing = options.missing,
                          .skip_footer = 0};
  const Table table = Table::parse(fmt::format("{}\n{}\n", join(header, ";"), join(row, ";")), form, "the row");
  for (const EncodedColumn& column : inputs) {
    if (table.find(column.name)) continue;
    reject("the row lacks the column {}{}; an empty cell stands for a missing value", tables::shown(column.name),
           others.empty() ? "" : fmt::format(" (it also has {})", tables::shown(others)));
  }
  if (has_names) return encode_inputs(table);
  TableEncoding by_name = *this;
  by_name.has_names = true;
  return by_name.encode_inputs(table);
}

}  // namespace kerata
