#include "data/table/row_names.h"

#include <algorithm>
#include <set>

#include "data/table/values.h"

namespace kerata::tables {

std::optional<Layout> layout_with_row_names(std::string_view text, const Sample& sample, Separator separator) {
  const auto header = std::ranges::find(sample, false, &SampledRecord::comment);
  if (header == sample.end() || header + 1 == sample.end() || header[1].after_blank) return std::nullopt;
  const Cells& names = header->cells;
  // A title in quotes is one cell of several words.
  if (count_filled(names) < names.size() || (names.size() == 1 && names[0].find(' ') != names[0].npos))
    return std::nullopt;

  const auto is_quoted = [&](const SampledRecord& record) { return text[record.start.offset] == '"'; };
  // Without quotes, a title above rows that have no header looks much the same, and so do decimal commas.
  const bool may_be_bare = names.size() > 1 && std::ranges::none_of(names, is_value) && sample.end() - header > 2;
  bool are_quoted = is_quoted(*header), count_up = may_be_bare && separator.mark != ',';
  bool name_numbers = may_be_bare && separator.mark == '\t';
  std::set<std::string_view> row_names;
  for (auto row = header + 1; row != sample.end(); ++row) {
    const Cells& cells = row->cells;
    if (cells.size() != names.size() + 1 || cells[0].empty() || !row_names.insert(cells[0]).second) return std::nullopt;
    are_quoted = are_quoted && is_quoted(*row);
    count_up = count_up && cells[0] == std::to_string(row - header);
    name_numbers = name_numbers && !is_value(cells[0]) && is_value(cells[1]);
  }
  const auto ends_in_separator = [](const SampledRecord& row) { return row.cells.back().empty(); };
  if (!(are_quoted || count_up || name_numbers) || std::all_of(header + 1, sample.end(), ends_in_separator))
    return std::nullopt;
  return Layout{.separator = separator,
                .width = names.size(),
                .header = names,
                .header_line = header->start.line,
                .body = header->end,
                .has_row_names = true,
                .notes = {"the first cell of each row, as its name"}};
}

}  // namespace kerata::tables
