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

bool BodyRows::next(Cells& cells) {
  while (true) {
    line_ = records_.position().line;
    if (!records_.next(cells)) return false;
    if (cells[0].empty() && count_filled(cells) == 0) continue;
    if (!layout_.header.empty() && cells[0] == layout_.header[0] && cells == layout_.header) {
      ++repeated_headers_;
      continue;
    }
    if (is_comment_among_rows(cells, layout_)) {
      ++comments_;
      continue;
    }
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
  if (comments_ > 0) notes.push_back(counted(comments_, "comment line"));
  if (repeated_headers_ > 0) notes.push_back(counted(repeated_headers_, "repeat") + " of the header");
  return notes;
}

}  // namespace kerata::tables
