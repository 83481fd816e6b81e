#include "data/table/layout.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/format.h"
#include "data/table/row_names.h"
#include "data/table/sample.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

std::size_t width_in_use(const Cells& cells) {
  std::size_t width = cells.size();
  while (width > 0 && cells[width - 1].empty()) --width;
  return width;
}

bool is_rule_or_bracketed(std::string_view cell) {
  return cell.find_first_not_of("-=:") == cell.npos || (cell.starts_with('(') && cell.ends_with(')')) ||
         (cell.starts_with('[') && cell.ends_with(']'));
}

// 0, 1, 2 and so on: what pandas writes for columns that have no names.
bool counts_from_zero(const Cells& cells) {
  const std::size_t first = cells[0].empty() ? 1 : 0;
  for (std::size_t i = first; i < cells.size(); ++i) {
    if (cells[i] != std::to_string(i - first)) return false;
  }
  return cells.size() >= 5;
}

// Tells titles, the header and units from the rows, mostly by the text that they have above columns of values.
class TopOfTable {
 public:
  TopOfTable(Sample sample, Separator separator, const TableOptions& options, const MissingValues& missing)
      : sample_(std::move(sample)),
        separator_(separator),
        options_(options),
        missing_(missing),
        width_(usual_width(sample_)),
        holds_values_(width_),
        holds_dates_(width_) {
    survey_columns();
  }

  Layout layout() const {
    Layout layout{.separator = separator_, .width = width_, .starts_with_value = holds_values_[0]};
    const std::optional<std::size_t> header = options_.header == false ? std::nullopt : find_header();
    const std::size_t top = header.value_or(first_below_titles());
    if (!header || !any_values()) expect_only_titles_above(top, header.has_value());
    if (top > 0) {
      layout.notes.push_back(fmt::format("{} above the table, from {}", counted(sample_[top].start.line - 1, "line"),
                                         shown(sample_[0].cells[0])));
    }
    layout.body = header ? sample_[top].end : sample_[top].start;
    if (!header) return layout;

    layout.header = names_in(sample_[top]);
    layout.header_line = sample_[top].start.line;
    layout.ends_in_spare_cell = used_width_ < width_ && width_in_use(layout.header) < width_;
    if (top + 1 < sample_.size() && is_units(sample_[top + 1].cells)) {
      layout.notes.push_back(fmt::format("line {}, as a row of units", sample_[top + 1].start.line));
      layout.body = sample_[top + 1].end;
    }
    return layout;
  }

 private:
  bool is_full(const SampledRecord& record) const { return !record.comment && record.cells.size() == width_; }
  bool any_values() const { return std::ranges::count(holds_values_, true) > 0; }

  // 1 for a value, -1 for text, 0 for neither.
  int vote(std::string_view cell) const {
    if (missing_.contains(cell)) return 0;
    return read_plain_number(cell) || is_value(cell) ? 1 : -1;
  }

  // A month above numbers is their column's name.
  int vote_in(std::size_t column, std::string_view cell) const {
    if (!holds_values_[column]) return 0;
    return !holds_dates_[column] && read_period(cell) ? -1 : vote(cell);
  }

  // From the later half of the sample, which is below any header.
  void survey_columns() {
    std::vector<const Cells*> rows;
    for (const SampledRecord& record : sample_) {
      if (is_full(record)) rows.push_back(&record.cells);
    }
    std::vector<int> balance(width_);
    for (std::size_t row = rows.size() / 2; row < rows.size(); ++row) {
      used_width_ = std::max(used_width_, width_in_use(*rows[row]));
      for (std::size_t i = 0; i < width_; ++i) {
        const int cell = vote((*rows[row])[i]);
        balance[i] += cell > 0 ? 3 : 2 * cell;  // A tie goes to the values.
        holds_dates_[i] = holds_dates_[i] || read_date((*rows[row])[i]).any();
      }
    }
    for (std::size_t i = 0; i < width_; ++i) holds_values_[i] = balance[i] > 0;
  }

  // Values less texts, in the columns that hold values.
  int balance_of(const Cells& cells) const {
    int balance = 0;
    for (std::size_t i = 0; i < std::min(width_, cells.size()); ++i) balance += vote_in(i, cells[i]);
    return balance;
  }

  // Without the "#" that numpy.savetxt puts in front of a header.
  Cells names_in(const SampledRecord& record) const {
    Cells names = record.cells;
    if (record.comment && separator_.mark == ' ' && names[0] == "#") names.erase(names.begin());
    if (!names.empty() && names[0].starts_with("# ")) names[0].remove_prefix(2);
    return names;
  }

  bool could_be_header(const SampledRecord& record) const {
    const Cells names = names_in(record);
    const std::size_t filled = count_filled(names);
    return width_in_use(names) <= width_ && names.size() >= used_width_ && filled > 0 &&
           (filled * 2 > used_width_ || (filled * 2 == used_width_ && names[0].empty()));
  }

  bool is_units(const Cells& cells) const {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const bool unit = i < width_ && holds_values_[i] ? vote(cells[i]) < 0 : false;
      if (!unit && (!is_rule_or_bracketed(cells[i]) || is_value(cells[i]))) return false;
    }
    return cells.size() == width_ && (width_ > 1 || is_rule_or_bracketed(cells[0]));
  }

  // As when the target "y" is no column, and a column holds "y" and "n".
  bool has_a_known_name_as_value(std::size_t line) const {
    const Cells& cells = sample_[line].cells;
    const std::string key = name_key(options_.known_names[0]);
    const auto name = std::ranges::find(cells, key, [](std::string_view cell) { return name_key(tidy(cell)); });
    const std::size_t column = name - cells.begin();
    return name != cells.end() &&
           std::any_of(sample_.begin() + line + 1, sample_.end(), [&](const SampledRecord& record) {
             return column < record.cells.size() && record.cells[column] == *name && record.cells != cells;
           });
  }

  std::optional<std::size_t> find_known_names() const {
    int rows_above = 0;  // One may be a title such as "Made on,2024-01-15".
    for (std::size_t i = 0; i < sample_.size() && !options_.known_names.empty() && rows_above < 2; ++i) {
      if (could_be_header(sample_[i]) && (i == 0 || !has_a_known_name_as_value(i))) {
        std::set<std::string> keys;
        for (const std::string_view name : names_in(sample_[i])) keys.insert(name_key(tidy(name)));
        const auto is_there = [&](const std::string& name) { return keys.contains(name_key(name)); };
        if (std::ranges::all_of(options_.known_names, is_there)) return i;
      }
      if (options_.skip_rows) break;
      rows_above += is_full(sample_[i]) && balance_of(sample_[i].cells) > 0 ? 1 : 0;
    }
    return std::nullopt;
  }

  // Of the lines of text that stand together above the first row of values, the one with the most different names.
  std::optional<std::size_t> find_text_above_values() const {
    std::optional<std::size_t> best;
    std::optional<std::size_t> rival;
    std::size_t most = 0;
    bool gap = false;
    for (std::size_t i = 0; i < sample_.size() && !(i > 0 && options_.skip_rows); ++i) {
      const Cells names = names_in(sample_[i]);
      const int balance = balance_of(names);
      if (is_full(sample_[i]) && balance > 0) break;
      gap = gap || sample_[i].after_blank;
      if (!could_be_header(sample_[i]) || std::ranges::all_of(names, is_rule_or_bracketed)) continue;
      if (balance > 0 || (balance == 0 && !has_text_above_values(names))) continue;
      std::set<std::string_view> distinct;
      for (const std::string_view name : names) {
        if (vote(name) < 0 || read_period(name)) distinct.insert(name);
      }
      if (!best || distinct.size() > most || (distinct.size() == most && (gap || sample_[*best].comment))) {
        best = i;
        rival.reset();
        most = distinct.size();
        gap = false;
      } else if (distinct.size() == most && !rival && is_units(names)) {
        rival = i;
      }
    }
    if (rival) {
      const std::int64_t first = sample_[*best].start.line;
      const std::int64_t second = sample_[*rival].start.line;
      reject("line {} and line {} could each be the header; give --skip-rows {} for the first, or --skip-rows {}",
             first, second, first - 1, second - 1);
    }
    return best;
  }

  bool has_text_above_values(const Cells& cells) const {
    for (std::size_t i = 0; i < std::min(width_, cells.size()); ++i) {
      if (vote_in(i, cells[i]) < 0) return true;
    }
    return false;
  }

  // In a table of text alone, the first row is data if one of its cells comes again in its column.
  bool comes_again(std::size_t top) const {
    const Cells& first = sample_[top].cells;
    return std::any_of(sample_.begin() + top + 1, sample_.end(), [&](const SampledRecord& record) {
      if (record.cells == first) return false;
      for (std::size_t i = 0; i < std::min(first.size(), record.cells.size()); ++i) {
        if (!first[i].empty() && first[i] == record.cells[i]) return true;
      }
      return false;
    });
  }

  std::optional<std::size_t> find_header() const {
    if (const auto known = find_known_names()) return known;
    if (const auto found = any_values() ? find_text_above_values() : std::nullopt) return found;
    const std::size_t top = first_below_titles();
    if (options_.header == true && !is_full(sample_[top]) && top + 1 < sample_.size()) reject_widths(top, top + 1);
    const bool is_header = options_.header == true || counts_from_zero(sample_[top].cells) ||
                           (!any_values() && could_be_header(sample_[top]) && !comes_again(top));
    return is_header && could_be_header(sample_[top]) ? std::optional(top) : std::nullopt;
  }

  std::size_t first_below_titles() const {
    for (std::size_t i = 0; i < sample_.size() && !options_.skip_rows; ++i) {
      const Cells& cells = sample_[i].cells;
      const bool padded_title = used_width_ > 1 && count_filled(cells) == 1 && vote(cells[0]) < 0;
      if (is_full(sample_[i]) && !padded_title) return i;
    }
    return 0;
  }

  [[noreturn]] void reject_widths(std::size_t upper, std::size_t lower) const {
    const SampledRecord& record = sample_[upper];
    const bool all_text = std::ranges::none_of(record.cells, is_value);
    reject("{}line {} has {}, but line {} has {}, {}; if line {} is a title, give --skip-rows {}, or else --separator",
           all_text ? "the header on " : "", record.start.line, counted(std::ssize(record.cells), "column"),
           sample_[lower].start.line, sample_[lower].cells.size(), describe(separator_), record.start.line,
           record.end.line - 1);
  }

  // A header or a row of another width must not pass for a title.
  void expect_only_titles_above(std::size_t top, bool has_header) const {
    if (options_.skip_rows && !has_header && !sample_[0].comment && !is_full(sample_[0]) && sample_.size() > 1) {
      reject_widths(0, 1);
    }
    for (std::size_t i = 0; i < top; ++i) {
      if (sample_[i].comment || is_full(sample_[i])) continue;
      const std::size_t filled = count_filled(sample_[i].cells);
      const bool adjoins = i + 1 == top && !sample_[top].after_blank;
      // One name above "1,5" may head a single column with decimal commas.
      const bool may_head_decimals = width_ == 2 && separator_.mark == ',' && holds_values_[0] && holds_values_[1];
      const bool suspect = filled > 1 ? (adjoins && !has_header) || (filled * 2 > width_ && (adjoins || !has_header))
                                      : (adjoins && may_head_decimals) || is_value(sample_[i].cells[0]);
      if (suspect) reject_widths(i, top);
    }
  }

  Sample sample_;
  Separator separator_;
  const TableOptions& options_;
  const MissingValues& missing_;
  std::size_t width_;
  std::size_t used_width_ = 0;  // Without the columns at the end that are empty.
  std::vector<bool> holds_values_;
  std::vector<bool> holds_dates_;
};

}  // namespace

Layout find_layout(std::string_view text, const TableOptions& options, const MissingValues& missing) {
  if (options.skip_rows < 0 && options.skip_rows)
    reject("--skip-rows must be 0 or more, but is {}", *options.skip_rows);
  Position start = skip_lines(text, {}, options.skip_rows.value_or(0));
  std::string named = options.separator;
  // Excel's first line, such as "sep=;".
  if (const std::string_view rest = text.substr(start.offset);
      rest.starts_with("sep=") && rest.find_first_of("\r\n") == 5) {
    if (named.empty()) named = rest[4];
    start = skip_lines(text, start, 1);
  }
  Separator separator = named.empty() ? guess_separator(text, start) : separator_named(named);
  separator.has_comments = !options.has_sentences || named != "tab";
  Sample sample = take_sample(text, separator, start);
  if (sample.empty()) {
    Records records(text, separator, start);
    for (Cells cells; records.next(cells);) continue;  // Throws what stopped the sample, if anything did.
    reject("it has no rows{}", options.skip_rows > 0 ? " below those that --skip-rows leaves out" : "");
  }
  if (options.header != false) {
    if (std::optional<Layout> layout = layout_with_row_names(text, sample, separator)) return *std::move(layout);
  }
  return TopOfTable(std::move(sample), separator, options, missing).layout();
}

}  // namespace kerata::tables
