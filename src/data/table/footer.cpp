#include "data/table/footer.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "core/format.h"
#include "data/table/sample.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

constexpr std::size_t kMaxFooterBytes = 4096;
constexpr auto kWordsForTotal = std::to_array<std::string_view>(
    {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "totale", "totaal", "somme", "suma"});
constexpr auto kWordsForSubtotal =
    std::to_array<std::string_view>({"subtotal", "subtotals", "subtotale", "subtotaal", "zwischensumme", "soustotal"});

std::string_view without_blank_end(std::string_view text) {
  return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

std::size_t start_of_last_line(std::string_view text) { return text.find_last_of("\r\n") + 1; }

std::size_t first_filled(const Cells& cells) {
  return std::ranges::find_if_not(cells, &std::string_view::empty) - cells.begin();
}

bool is_note(const Cells& cells, const Layout& layout) {
  return count_filled(cells) == 1 && !cells[0].empty() && !is_value(cells[0]) && !MissingValues().contains(cells[0]) &&
         (cells.size() == 1 || layout.starts_with_value);
}

bool is_word_for_total(std::string_view cell) {
  return !cell.empty() && !is_digit(cell.back()) && std::ranges::count(kWordsForTotal, name_key(cell)) > 0;
}

bool is_called_total(const Cells& cells) {
  const std::size_t label = first_filled(cells);
  return is_word_for_total(cells[label]) &&
         std::all_of(cells.begin() + label + 1, cells.end(),
                     [](std::string_view cell) { return cell.empty() || is_value(cell); });
}

bool may_be_footer(const Cells& cells, const Layout& layout) {
  return is_note(cells, layout) || is_called_total(cells);
}

bool says_nothing(const Cells& cells, const Layout& layout) {
  return count_filled(cells) == 0 || is_comment_among_rows(cells, layout) || cells == layout.header;
}

// From the last lines alone, which spares most tables a pass over their rows.
bool may_have_footer(std::string_view body, const Layout& layout) {
  for (body = without_blank_end(body); !body.empty();) {
    const std::size_t start = start_of_last_line(body);
    if (std::ranges::count(body.substr(start), '"') % 2 != 0) return true;  // It may end a cell of several lines.
    Cells cells;
    try {
      Records(body.substr(start), layout.separator, {}).next(cells);
    } catch (const InputError&) {
      return true;  // The pass meets the same error, at its true line.
    }
    if (!says_nothing(cells, layout)) return may_be_footer(cells, layout);
    body = without_blank_end(body.substr(0, start));
  }
  return false;
}

// A cell's number under each decimal mark, since the table's own is not yet known.
std::optional<std::array<double, 2>> both_readings(std::string_view cell) {
  if (const auto plain = read_plain_number(cell); plain && !plain->may_be_thousands)
    return {{plain->value, plain->value}};
  const auto [point, comma] = read_number(cell);
  if (!point && !comma) return std::nullopt;
  return {{point ? *point : *comma, comma ? *comma : *point}};
}

struct ColumnSums {
  std::array<double, 2> sums{};
  double largest = 0;
  std::int64_t numbers = 0, nonzero_numbers = 0, texts = 0;

  void add(std::string_view cell) {
    const auto number = both_readings(cell);
    if (!number) {
      texts += cell.empty() || read_date(cell).any() ? 0 : 1;
      return;
    }
    for (const int mark : {0, 1}) sums[mark] += (*number)[mark];
    largest = std::max(largest, std::min(std::abs((*number)[0]), std::abs((*number)[1])));
    ++numbers;
    nonzero_numbers += (*number)[0] != 0 ? 1 : 0;
  }

  // Totals are often rounded.
  bool gives(const std::array<double, 2>& number, double divisor) const {
    const auto is_close = [&](int mark) {
      return std::abs(sums[mark] / divisor - number[mark]) <= std::abs(number[mark]) / 200;
    };
    return is_close(0) || is_close(1);
  }
};

// What the rows say about a line below them, since a "Total" may also be a company or a kind of eclipse.
class RowsAbove {
 public:
  enum class Verdict { Row, Footer, Either };

  explicit RowsAbove(const Layout& layout) : layout_(layout), sums_(layout.width_in_file()) {}

  void add(const Cells& cells) {
    ++rows_;
    has_subtotals_ = has_subtotals_ || speaks_of_a_total(cells[first_filled(cells)]);
    for (std::size_t i = 0; i < std::min(cells.size(), sums_.size()); ++i) sums_[i].add(cells[i]);
    for (std::size_t i = 0; i < cells.size(); ++i) {
      if (is_word_for_total(cells[i])) totals_.emplace(i, name_key(cells[i]));
    }
  }

  Verdict judge(const SampledRecord& line) const {
    const Cells& cells = line.cells;
    const bool is_full =
        cells.size() == sums_.size() || (layout_.ends_in_spare_cell && cells.size() + 1 == sums_.size());
    if (!is_full || is_note(cells, layout_)) return Verdict::Footer;
    if (rows_ == 0) return Verdict::Row;
    const std::size_t label = first_filled(cells);
    if (sums_[label].texts * 2 < rows_) return Verdict::Footer;

    int numbers = 0, sums = 0;
    bool stands_apart = line.after_blank;
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const ColumnSums& column = sums_[i];
      stands_apart = stands_apart || (cells[i].empty() && column.texts == rows_);
      const auto number = both_readings(cells[i]);
      if (!number || column.nonzero_numbers == 0) continue;
      ++numbers;
      sums += column.gives(*number, 1) || (has_subtotals_ && column.gives(*number, 2)) ? 1 : 0;
      stands_apart = stands_apart || std::abs((*number)[0]) > 2 * column.largest ||
                     (column.numbers > 1 && column.gives(*number, static_cast<double>(column.numbers)));
    }
    if (totals_.contains({label, name_key(cells[label])}))
      return sums > 0 && sums == numbers ? Verdict::Either : Verdict::Row;
    if (sums > 0 && sums * 2 > numbers) return Verdict::Footer;
    return sums > 0 || stands_apart ? Verdict::Either : Verdict::Row;
  }

 private:
  const Layout& layout_;
  std::vector<ColumnSums> sums_;
  std::set<std::pair<std::size_t, std::string>> totals_;  // Words for a total, each with its column.
  std::int64_t rows_ = 0;
  bool has_subtotals_ = false;  // With them, the rows add up to twice their total.
};

}  // namespace

bool is_word_for_subtotal(std::string_view cell) { return std::ranges::count(kWordsForSubtotal, name_key(cell)) > 0; }

bool speaks_of_a_total(std::string_view cell) {
  // A column may have millions of texts, and each of the words starts with one of these letters.
  const auto is_such = [](std::string_view word) {
    return word.size() >= 3 && std::string_view("tsgzTSGZ").find(word[0]) != word.npos && !is_digit(word.back()) &&
           (is_word_for_total(word) || is_word_for_subtotal(word));
  };
  const std::size_t space = cell.find(' ');
  return is_such(cell.substr(0, space)) || (space != cell.npos && is_such(cell.substr(cell.rfind(' ') + 1)));
}

void reject_doubtful_footer(std::string_view text, std::int64_t line, std::int64_t last_row_line) {
  const Position start = skip_lines(text, {}, line - 1);
  std::int64_t lines = 1;
  for (Position at = start; (at = skip_lines(text, at, 1)).offset < without_blank_end(text).size();) ++lines;
  reject(
      "line {}, {}, may be a row or sum up the rows above; give --skip-footer {} to leave it out, or --skip-footer {} "
      "to keep it",
      line, shown(text.substr(start.offset, text.find_first_of("\r\n", start.offset) - start.offset)), lines,
      std::max<std::int64_t>(lines - 1 - (last_row_line - line), 0));
}

std::optional<Footer> footer_of_lines(std::string_view text, std::int64_t lines) {
  if (lines < 0) reject("--skip-footer must be 0 or more, but is {}", lines);
  if (lines == 0) return std::nullopt;
  std::string_view rest = without_blank_end(text);
  for (std::int64_t line = 0; line < lines && !rest.empty(); ++line) {
    if (rest.ends_with('\n')) rest.remove_suffix(1);
    if (rest.ends_with('\r')) rest.remove_suffix(1);
    rest = rest.substr(0, start_of_last_line(rest));
  }
  return Footer{rest.size(),
                fmt::format("{} below the table, from {}", counted(lines, "line"), shown(text.substr(rest.size())))};
}

std::optional<Footer> find_footer(std::string_view text, const Layout& layout, bool trusts_label) {
  if (layout.width == 1 || !may_have_footer(text.substr(layout.body.offset), layout)) return std::nullopt;
  RowsAbove above(layout);
  Sample tail;
  Records records(text, layout.separator, layout.body);
  bool after_blank = false;
  for (SampledRecord record; record.start = records.position(), records.next(record.cells);) {
    record.after_blank = std::exchange(after_blank, count_filled(record.cells) == 0);
    if (says_nothing(record.cells, layout)) continue;
    if (records.bytes_left() < kMaxFooterBytes && may_be_footer(record.cells, layout)) {
      tail.push_back(record);
      continue;
    }
    for (const SampledRecord& row : std::exchange(tail, {})) above.add(row.cells);
    above.add(record.cells);
  }

  std::optional<Footer> footer;
  for (const auto& line : tail) {
    const std::string label = shown(line.cells[first_filled(line.cells)]);
    const RowsAbove::Verdict verdict = trusts_label ? RowsAbove::Verdict::Footer : above.judge(line);
    if (verdict == RowsAbove::Verdict::Either) reject_doubtful_footer(text, line.start.line, line.start.line);
    if (verdict == RowsAbove::Verdict::Row) {
      above.add(line.cells);
      footer.reset();
    } else if (!footer) {
      footer = {line.start.offset,
                fmt::format("line {} to the end, as totals or notes, from {}", line.start.line, label)};
    }
  }
  return footer;
}

}  // namespace kerata::tables
