#include "kerata/table.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <new>
#include <ranges>
#include <unordered_map>

#include "core/format.h"
#include "core/memory.h"
#include "data/byte_source.h"
#include "data/table/categories.h"
#include "data/table/columns.h"
#include "data/table/decode.h"
#include "data/table/footer.h"
#include "data/table/huge_pages.h"
#include "data/table/other_formats.h"
#include "data/table/quotes.h"
#include "data/table/sample.h"
#include "data/table/sentences.h"
#include "data/table/summary_rows.h"
#include "data/table/table_limits.h"

namespace kerata {

struct Table::Contents {
  std::string name;
  tables::DecodedText text;    // The layout and the body hold views of it.
  std::string_view rows_text;  // Up to the footer.
  tables::MissingValues missing;
  tables::Layout layout;
  tables::Body body;
  std::unordered_map<std::string, std::size_t> by_name;
  std::unordered_multimap<std::string, std::size_t> by_key;
};

namespace tables {
namespace {

std::string read_unpacked(const std::filesystem::path& path) {
  const std::unique_ptr<data::ByteSource> source = data::open_file(path);
  std::string bytes;
  // One more than the file has, so that a file that is not packed takes one read.
  for (std::size_t size = data::nonempty_file_size(path) + 1;; size *= 2) {
    require_memory(size * kMemoryPerByte, "the table");
    const std::size_t done = bytes.size();
    reserve_on_huge_pages(bytes, size);
    bytes.resize(size);
    bytes.resize(done + source->read_some(std::as_writable_bytes(std::span(bytes).subspan(done))));
    if (bytes.size() < size) return bytes;
  }
}

template <class Work>
auto reading_table(const std::string& name, Work&& work) {
  return with_context(name, [&] {
    try {
      return work();
    } catch (const std::bad_alloc&) {
      reject("it is too large for the memory that this process may use");
    }
  });
}

std::optional<std::size_t> column_by_number(std::string_view text, std::int64_t columns) {
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < -columns || number >= columns) return {};
  return number < 0 ? number + columns : number;
}

std::string describe_kind(const std::vector<Column>& columns, ColumnKind kind, std::string_view label) {
  std::vector<std::string> names;
  for (const Column& column : columns) {
    if (column.kind == kind) names.push_back(column.name);
  }
  return names.empty() ? "" : fmt::format("\n  {} ({}): {}", label, names.size(), shown(names, 12));
}

std::string describe_missing(const std::vector<Column>& columns) {
  constexpr std::size_t kMostListed = 12;
  std::int64_t total = 0;
  std::vector<std::string> parts;
  for (const Column& column : columns) {
    total += column.missing;
    if (column.missing == 0 || parts.size() > kMostListed) continue;
    parts.push_back(parts.size() < kMostListed ? fmt::format("{} in {}", column.missing, shown(column.name)) : "...");
  }
  return total == 0 ? "\n  missing values: none" : fmt::format("\n  missing values ({}): {}", total, join(parts));
}

}  // namespace
}  // namespace tables

Table Table::read(const std::filesystem::path& path, const TableOptions& options) {
  return parse(tables::reading_table(path.string(), [&] { return tables::read_unpacked(path); }), options,
               path.string());
}

Table Table::parse(std::string bytes, const TableOptions& given, std::string name) {
  auto table = std::make_shared<Contents>();
  table->name = std::move(name);
  table->missing = tables::MissingValues(given.missing);
  tables::reading_table(table->name, [&] {
    tables::expect_no_binary_format(bytes);
    table->text = tables::decode(std::move(bytes), given.encoding);
    if (table->text.utf8.ends_with('\x1A')) table->text.utf8.pop_back();  // DOS's end of file.
    tables::expect_plain_table(table->text.utf8);
    const TableOptions options = given.has_sentences ? tables::for_sentences(table->text.utf8, given) : given;
    if (options.separator.empty() || options.separator == "tab" || options.separator == "\t")
      tables::quote_literal_quotes(table->text.utf8);
    std::string_view text = table->text.utf8;
    std::optional<tables::Footer> footer = tables::footer_of_lines(text, options.skip_footer.value_or(0));
    table->layout = tables::find_layout(footer ? text.substr(0, footer->offset) : text, options, table->missing);
    if (!options.skip_footer) footer = tables::find_footer(text, table->layout, options.skip_totals);
    if (footer) table->layout.notes.push_back(footer->note);
    table->rows_text = footer ? text.substr(0, footer->offset) : text;
    if (options.keep_empty_rows) table->layout.empty_rows_end = table->rows_text.find_last_not_of(",;| \t\r\n") + 1;
    table->body = tables::read_body(table->rows_text, table->layout, options, table->missing);
    if (options.skip_totals || options.skip_footer == 0) return;
    table->layout.summary_lines =
        tables::find_summary_lines(text, table->rows_text, table->layout, table->body, options.skip_footer.has_value());
    if (table->layout.summary_lines.empty()) return;
    table->body = {};  // Its memory is needed for the next.
    table->body = tables::read_body(table->rows_text, table->layout, options, table->missing);
  });
  for (std::size_t i = 0; i < table->body.columns.size(); ++i) {
    table->by_name.emplace(table->body.columns[i].name, i);
    table->by_key.emplace(tables::name_key(table->body.columns[i].name), i);
  }
  return Table(std::move(table));
}

const std::string& Table::name() const { return contents_->name; }
std::int64_t Table::rows() const { return contents_->body.rows; }
const std::vector<Column>& Table::columns() const { return contents_->body.columns; }
bool Table::has_header() const { return !contents_->layout.header.empty(); }
std::string Table::decimal() const { return contents_->body.decimal_commas ? "," : "."; }
std::string Table::date_order() const { return contents_->body.date_order; }

std::optional<std::size_t> Table::find(std::string_view name) const {
  const std::string tidied = tables::tidy(name);
  if (const auto exact = contents_->by_name.find(tidied); exact != contents_->by_name.end()) return exact->second;
  const auto [first, last] = contents_->by_key.equal_range(tables::name_key(tidied));
  return first != last && std::next(first) == last ? std::optional(first->second) : std::nullopt;
}

std::vector<std::size_t> Table::select(const std::vector<std::string>& wanted) const {
  const auto locate = [&](std::string_view text) {
    const auto by_number = tables::column_by_number(text, std::ssize(columns()));
    return by_number && !contents_->by_name.contains(std::string(text)) ? by_number : find(text);
  };
  std::vector<std::size_t> selected;
  for (const std::string& item : wanted) {
    const bool is_one = item.find(',') == item.npos || contents_->by_name.contains(tables::tidy(item));
    for (const auto part : std::views::split(item, is_one ? '\0' : ',')) {
      const std::string text = tables::tidy({part.begin(), part.end()});
      const std::optional<std::size_t> column = locate(text);
      if (column && std::ranges::count(selected, *column) == 0) selected.push_back(*column);
      if (column) continue;
      std::vector<std::string> names;
      for (const Column& known : columns()) names.push_back(known.name);
      reject("{} has no column {}: expected a number from 0 to {}{}", name(), tables::shown(text), names.size() - 1,
             has_header() ? ", or one of " + tables::shown(names, 40)
                          : ", since no header was found; if the first row is one, give --header");
    }
  }
  return selected;
}

std::span<const float> Table::numbers(std::size_t column) const {
  const tables::ColumnValues& values = contents_->body.values.at(column);
  if (!values.problem.empty()) reject("{}: {}", name(), values.problem);
  return values.numbers;
}

std::vector<float> Table::numbers_from(std::size_t column, double origin) const {
  const std::span<const float> rounded = numbers(column);
  const tables::ColumnValues& values = contents_->body.values[column];
  std::vector<float> shifted(rounded.begin(), rounded.end());
  tables::BodyRows body(contents_->rows_text, contents_->layout);
  tables::Cells cells;
  for (std::size_t row = 0; row < shifted.size(); ++row) {
    if (!values.cells) body.next(cells);  // Plain numbers are kept only as float32.
    if (std::isnan(shifted[row])) continue;
    const double exact = values.cells ? values.exact_by_code[values.cells->codes()[row]]
                                      : tables::read_plain_number(cells[column]).value().value;
    constexpr double kLargest = std::numeric_limits<float>::max();
    if (std::abs(exact - origin) > kLargest) reject("{}: {} is too far from {} for a float32", name(), exact, origin);
    shifted[row] = static_cast<float>(exact - origin);
  }
  return shifted;
}

Categories Table::categories(std::size_t column, const CategoryOptions& options) const {
  const Contents& table = *contents_;
  std::vector<tables::Dictionary> read_again;
  if (!table.body.values.at(column).cells) read_again = tables::read_cells(table.rows_text, table.layout, {column});
  const tables::Dictionary& cells = read_again.empty() ? *table.body.values[column].cells : read_again[0];
  return tables::categories_of(cells, columns()[column].kind, table.body, table.missing, options);
}

std::vector<std::string> Table::texts(std::size_t column) const {
  const Contents& table = *contents_;
  std::vector<tables::Dictionary> read_again;
  if (!table.body.values.at(column).cells) read_again = tables::read_cells(table.rows_text, table.layout, {column});
  const tables::Dictionary& cells = read_again.empty() ? *table.body.values[column].cells : read_again[0];
  std::vector<std::string> texts;
  for (const std::int32_t code : cells.codes())
    texts.push_back(tables::as_typed(cells.entries()[code].cell, table.text.utf8));
  return texts;
}

std::string Table::describe() const {
  const Contents& table = *contents_;
  std::string text =
      fmt::format("{}: {} and {}, {}, {}in {}, with {}", name(), tables::counted(rows(), "row"),
                  tables::counted(std::ssize(columns()), "column"), tables::describe(table.layout.separator),
                  table.body.decimal_commas ? "with decimal commas, " : "", table.text.encoding,
                  has_header() ? fmt::format("the header on line {}", table.layout.header_line) : "no header");
  for (const auto* notes : {&table.layout.notes, &table.body.notes}) {
    for (const std::string& note : *notes) text += "\n  left out: " + note;
  }
  for (std::size_t i = 0; i < columns().size(); ++i) {  // A loose quote may have joined rows.
    if (!table.body.values[i].cells) continue;
    const auto& entries = table.body.values[i].cells->entries();
    const auto spans = [](const auto& entry) { return entry.cell.find_first_of("\r\n") != entry.cell.npos; };
    if (const auto first = std::ranges::find_if(entries, spans); first != entries.end()) {
      text += fmt::format("\n  in {}, quotes join several lines into one cell, first on line {}",
                          tables::shown(columns()[i].name), first->first_line);
    }
  }
  text += tables::describe_kind(columns(), ColumnKind::Number, "numbers");
  text += tables::describe_kind(columns(), ColumnKind::Date, "dates");
  text += tables::describe_kind(columns(), ColumnKind::Text, "text");
  text += tables::describe_kind(columns(), ColumnKind::Empty, "empty");
  return text + tables::describe_missing(columns());
}

}  // namespace kerata
