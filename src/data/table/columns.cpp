#include "data/table/columns.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <map>

#include "core/format.h"
#include "core/memory.h"
#include "data/table/table_limits.h"

namespace kerata::tables {
namespace {

Conventions conventions_in(const TableOptions& options) {
  const std::string& decimal = options.decimal;
  const Conventions forced{{decimal == "." || decimal == "point", decimal == "," || decimal == "comma"},
                           {options.date_order == "dmy", options.date_order == "mdy"}};
  if (!decimal.empty() && !forced.numbers.decides())
    reject("--decimal: expected point or comma, found \"{}\"", decimal);
  if (!options.date_order.empty() && !forced.dates.decides()) {
    reject("--date-order: expected dmy or mdy, found \"{}\"", options.date_order);
  }
  return forced;
}

// The first pass over a column, which is also the last if it holds only plain numbers and missing values.
class PlainColumn {
 public:
  void add(const RowBlock& block, std::size_t column, const MissingValues& missing) {
    if (!plain_) return;
    std::array<float, RowBlock::kMaxRows> values;
    int marks = marks_;
    for (std::size_t row = 0; row < block.rows(); ++row) {
      const std::string_view cell = block.cell(row, column);
      const std::optional<PlainNumber> number = read_plain_number(cell);
      if (number && std::abs(number->value) <= std::numeric_limits<float>::max() && !missing.contains(number->value)) {
        marks |= (number->mark == '.' ? kPoint : (number->mark == ',' ? kComma : 0))
                 << (number->may_be_thousands ? 2 : 0);
        values[row] = static_cast<float>(number->value);
        least = std::min(least, number->value);
        most = std::max(most, number->value);
      } else if (missing.contains(cell)) {
        if (!cell.empty() && !missing.was_given(cell)) markers.insert(cell);
        ++missing_cells;
        values[row] = std::numeric_limits<float>::quiet_NaN();
      } else {
        plain_ = false;
        numbers = std::vector<float>();
        return;
      }
    }
    marks_ = marks;
    numbers.insert(numbers.end(), values.begin(), values.begin() + block.rows());
  }

  bool is_plain() const { return plain_; }

  Evidence evidence() const { return {(marks_ & kPoint) != 0, (marks_ & kComma) != 0}; }

  // Whether each mark was rightly read as the decimal one.
  bool is_settled(const Evidence& forced) const {
    const int sure = marks_ & (kPoint | kComma);
    const int unsure = marks_ >> 2;
    if (forced.decides()) return plain_ && ((sure | unsure) & (forced.first ? kComma : kPoint)) == 0;
    return plain_ && (unsure == 0 || (unsure == sure && evidence().decides()));
  }

  std::vector<float> numbers;
  double least = HUGE_VAL, most = -HUGE_VAL;
  std::int64_t missing_cells = 0;
  std::set<std::string_view> markers;

 private:
  static constexpr int kPoint = 1, kComma = 2;

  int marks_ = 0;  // Those that must be decimal, and two bits up, those that may set off thousands.
  bool plain_ = true;
};

// No fewer than there are rows, unless line ends are mixed.
std::size_t estimate_rows(std::string_view body, std::size_t width) {
  const char line_end = body.find('\n') == body.npos ? '\r' : '\n';
  std::size_t lines = 1;
  for (std::size_t at = body.find(line_end); at != body.npos; at = body.find(line_end, at + 1)) ++lines;
  return std::min(lines, body.size() / width + 1);
}

std::vector<Column> named_columns(const Layout& layout) {
  std::vector<Column> columns(layout.width);
  std::map<std::string, int> uses;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::string name = i < layout.header.size() ? tidy(layout.header[i]) : "";
    if (name.empty()) name = fmt::format("column {}", i);
    const int use = ++uses[name];
    columns[i].name = use == 1 ? name : fmt::format("{} ({})", name, use);
  }
  return columns;
}

void add_markers(const Dictionary& cells, const MissingValues& missing, std::set<std::string_view>& markers) {
  for (const Dictionary::Entry& entry : cells.entries()) {
    if (missing.contains(entry.cell)) markers.insert(entry.cell);
  }
}

// Those that a separator at the end of each line makes.
void drop_spare_columns(Body& body, const Layout& layout) {
  for (std::size_t i = layout.width - 1; i > 0 && body.columns[i].kind == ColumnKind::Empty; --i) {
    if (i < layout.header.size() && !layout.header[i].empty()) break;
    body.columns.pop_back();
    body.values.pop_back();
  }
}

}  // namespace

std::vector<Dictionary> read_cells(std::string_view text, const Layout& layout,
                                   const std::vector<std::size_t>& columns) {
  std::vector<Dictionary> dictionaries(columns.size());
  BodyRows rows(text, layout);
  for (RowBlock block; !columns.empty() && block.fill_from(rows);) {
    for (std::size_t i = 0; i < columns.size(); ++i) dictionaries[i].add(block, columns[i]);
  }
  return dictionaries;
}

Body read_body(std::string_view text, const Layout& layout, const TableOptions& options, const MissingValues& missing) {
  const Conventions forced = conventions_in(options);
  Body body{.columns = named_columns(layout), .values = std::vector<ColumnValues>(layout.width)};
  std::vector<PlainColumn> plain(layout.width);
  const std::size_t expected = estimate_rows(text.substr(layout.body.offset), layout.width);
  require_memory(text.size() + expected * layout.width * sizeof(float), "the table");
  for (PlainColumn& column : plain) reserve_on_huge_pages(column.numbers, expected);

  BodyRows rows(text, layout);
  for (RowBlock block; block.fill_from(rows); body.rows += static_cast<std::int64_t>(block.rows())) {
    if (body.rows >= kMaxRows) reject("line {} is past the limit of {} rows", block.line(0), kMaxRows);
    for (std::size_t i = 0; i < plain.size(); ++i) {
      plain[i].add(block, i, missing);
      // Text mostly shows in the first rows, and then needs no second pass.
      std::optional<Dictionary>& cells = body.values[i].cells;
      if (body.rows == 0 && !plain[i].is_plain()) cells.emplace().reserve(expected);
      if (cells) cells->add(block, i);
    }
  }
  if (body.rows == 0 && layout.header.empty()) reject("it has no rows");
  if (body.rows == 0) {
    reject("it has a header on line {} but no rows; if that line is a row, give --no-header", layout.header_line);
  }
  body.notes = rows.notes();

  Conventions table;
  std::vector<std::size_t> unsettled;
  for (std::size_t i = 0; i < plain.size(); ++i) {
    if (!plain[i].is_settled(forced.numbers)) {
      unsettled.push_back(i);
      plain[i].numbers = std::vector<float>();
      continue;
    }
    table.numbers.add(plain[i].evidence());
    body.columns[i].missing = plain[i].missing_cells;
    body.columns[i].kind = plain[i].missing_cells == body.rows ? ColumnKind::Empty : ColumnKind::Number;
    if (plain[i].missing_cells < body.rows) {
      body.markers_among_numbers.merge(plain[i].markers);
      body.columns[i].least = plain[i].least;
      body.columns[i].most = plain[i].most;
    }
    body.values[i].numbers = std::move(plain[i].numbers);
  }

  std::vector<std::size_t> unread = unsettled;
  std::erase_if(unread, [&](std::size_t i) { return body.values[i].cells.has_value(); });
  std::vector<Dictionary> dictionaries = read_cells(text, layout, unread);
  for (std::size_t i = 0; i < unread.size(); ++i) body.values[unread[i]].cells = std::move(dictionaries[i]);
  std::vector<ColumnReader> readers;
  readers.reserve(unsettled.size());
  for (const std::size_t i : unsettled) {
    readers.emplace_back(body.columns[i], body.values[i], forced, missing);
    table.numbers.add(readers.back().evidence().numbers);
    table.dates.add(readers.back().evidence().dates);
  }
  // Where commas or spaces separate the columns, a point is decimal unless something says otherwise.
  const bool points_are_decimal = !table.numbers.first && !table.numbers.second &&
                                  (layout.separator.mark == ',' || layout.separator.mark == ' ' || layout.width == 1);
  const std::int64_t first_line = layout.header.empty() ? layout.body.line : 0;
  for (std::size_t i = 0; i < readers.size(); ++i) {
    const auto has_comma = [](const Dictionary::Entry& entry) { return entry.cell.find(',') != entry.cell.npos; };
    Conventions conventions = table;
    const bool is_number = body.columns[unsettled[i]].kind != ColumnKind::Text;
    if (points_are_decimal && is_number &&
        std::ranges::none_of(body.values[unsettled[i]].cells->entries(), has_comma)) {
      conventions.numbers.first = true;
    }
    readers[i].read_values(conventions, first_line);
    if (is_number) add_markers(*body.values[unsettled[i]].cells, missing, body.markers_among_numbers);
  }
  body.decimal_commas = table.numbers.second;
  if (table.dates.decides()) body.date_order = table.dates.first ? "dmy" : "mdy";
  drop_spare_columns(body, layout);
  return body;
}

}  // namespace kerata::tables
