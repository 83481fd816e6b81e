#include <algorithm>
#include <array>

#include "core/format.h"
#include "data/table/layout.h"
#include "data/table/sample.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

constexpr std::size_t kMaxFooterBytes = 4096;
constexpr auto kWordsForTotal = std::to_array<std::string_view>(
    {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "totale", "totaal", "somme", "suma"});

bool is_totals_row(const Cells& cells) {
  const auto label = std::ranges::find_if_not(cells, &std::string_view::empty);
  return std::ranges::count(kWordsForTotal, name_key(*label)) > 0 &&
         std::all_of(label + 1, cells.end(), [](std::string_view cell) { return cell.empty() || is_value(cell); });
}

}  // namespace

bool BodyRows::is_footer(const Cells& cells) const {
  if (layout_.width == 1) return false;
  const bool is_note = count_filled(cells) == 1 && !cells[0].empty() && !is_value(cells[0]) &&
                       !MissingValues().contains(cells[0]) && (cells.size() == 1 || layout_.starts_with_value);
  return is_note || is_totals_row(cells);
}

bool BodyRows::only_footers_follow() const {
  Records rest = records_;
  for (Cells cells; rest.next(cells);) {
    if (count_filled(cells) > 0 && !is_comment(cells, layout_.separator) && !is_footer(cells)) return false;
  }
  return true;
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
  while (footer_.empty()) {
    line_ = records_.position().line;
    if (!records_.next(cells)) break;
    if (cells[0].empty() && count_filled(cells) == 0) continue;
    if (!layout_.header.empty() && cells[0] == layout_.header[0] && cells == layout_.header) {
      ++repeated_headers_;
      continue;
    }
    if (cells[0].starts_with('#') || cells[0].starts_with('`')) {
      const bool is_row = cells.size() == layout_.width && count_filled(cells) > 1 && layout_.separator.mark != ' ' &&
                          !layout_.starts_with_value;
      if (!is_row && is_comment(cells, layout_.separator)) {
        ++comments_;
        continue;
      }
    }
    if (records_.bytes_left() < kMaxFooterBytes && is_footer(cells) && only_footers_follow()) {
      footer_ = fmt::format("line {} to the end, as totals or notes, from {}", line_,
                            shown(*std::ranges::find_if_not(cells, &std::string_view::empty)));
      return false;
    }
    if (layout_.ends_in_spare_cell && cells.size() + 1 == layout_.width) cells.emplace_back();
    const bool past_header = !layout_.header.empty() && layout_.header.size() < cells.size() && !cells.back().empty();
    if (past_header && cells.size() == layout_.width) {
      reject("line {} has {} columns, but the header on line {} has {}; quote the cells that hold the separator", line_,
             cells.size(), layout_.header_line, layout_.header.size());
    }
    if (cells.size() != layout_.width) reject_width(cells);
    return true;
  }
  return false;
}

std::vector<std::string> BodyRows::notes() const {
  std::vector<std::string> notes;
  if (comments_ > 0) notes.push_back(counted(comments_, "comment line"));
  if (repeated_headers_ > 0) notes.push_back(counted(repeated_headers_, "repeat") + " of the header");
  if (!footer_.empty()) notes.push_back(footer_);
  return notes;
}

}  // namespace kerata::tables
