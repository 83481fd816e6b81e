#include <algorithm>

#include "core/format.h"
#include "data/table/layout.h"
#include "data/table/sample.h"

namespace kerata::tables {

bool is_comment_among_rows(const Cells& cells, const Layout& layout) {
  if (!cells[0].starts_with('#') && !cells[0].starts_with('`')) return false;
  const bool is_row = cells.size() == layout.width_in_file() && count_filled(cells) > 1 &&
                      layout.separator.mark != ' ' && !layout.starts_with_value;
  return !is_row && is_comment(cells, layout.separator);
}

void BodyRows::reject_width(const Cells& cells) const {
  std::string_view fix = "give every row as many, with empty cells for missing values";
  if (layout_.separator.mark == ' ') fix = "write NA for a missing value, and quote text that holds spaces";
  if (layout_.separator.mark != ' ' && cells.size() > layout_.width) fix = "quote the cells that hold the separator";
  const std::string others =
      layout_.header.empty() ? "most rows have" : fmt::format("the header on line {} has", layout_.header_line);
  reject("line {} has {}, but {} {}, {}; {}, or name another --separator", line_, counted(std::ssize(cells), "column"),
         others, layout_.width, describe(layout_.separator), fix);
}

void BodyRows::LeftOut::add(std::int64_t line) {
  constexpr std::int64_t kMostListed = 12;
  if (++count <= kMostListed) first_lines.push_back(line);
}

std::string BodyRows::LeftOut::places() const {
  std::vector<std::string> lines(first_lines.size());
  std::ranges::transform(first_lines, lines.begin(), [](std::int64_t line) { return std::to_string(line); });
  return fmt::format(", on line{} {}{}", count > 1 ? "s" : "", join(lines),
                     count > std::ssize(first_lines) ? ", ..." : "");
}

inline bool BodyRows::is_left_out(const Cells& cells, std::size_t offset) {
  if (cells[0].empty() && count_filled(cells) == 0) {
    if (cells.size() != layout_.width_in_file()) return true;  // A blank line.
    if (offset < layout_.empty_rows_end) return false;
    empty_rows_.add(line_);
  } else if (!layout_.header.empty() && cells[0] == layout_.header[0] && cells == layout_.header) {
    repeated_headers_.add(line_);
  } else if (is_comment_among_rows(cells, layout_)) {
    comments_.add(line_);
  } else if (std::ranges::binary_search(layout_.summary_lines, line_)) {
    summaries_.add(line_);
  } else {
    return false;
  }
  return true;
}

bool BodyRows::next(Cells& cells) {
  while (true) {
    const Position start = records_.position();
    line_ = start.line;
    if (!records_.next(cells)) return false;
    if (is_left_out(cells, start.offset)) continue;
    if (layout_.has_row_names) cells.erase(cells.begin());
    if (layout_.ends_in_spare_cell && cells.size() + 1 == layout_.width) cells.emplace_back();
    const bool past_header = !layout_.header.empty() && layout_.header.size() < cells.size() && !cells.back().empty();
    if (past_header && cells.size() == layout_.width) {
      reject("line {} has {} columns, but the header on line {} has {}; quote the cells that hold the separator", line_,
             cells.size(), layout_.header_line, layout_.header.size());
    }
    if (cells.size() != layout_.width) reject_width(cells);
    return true;
  }
}

std::vector<std::string> BodyRows::notes() const {
  std::vector<std::string> notes;
  const auto add = [&](const LeftOut& lines, std::string_view one, std::string_view many) {
    if (lines.count > 0) notes.push_back(counted(lines.count, one, many) + lines.places());
  };
  add(empty_rows_, "empty row", "empty rows");
  add(comments_, "comment", "comments");
  add(repeated_headers_, "repeat of the header", "repeats of the header");
  add(summaries_, "row of totals or means", "rows of totals or means");
  return notes;
}

}  // namespace kerata::tables
