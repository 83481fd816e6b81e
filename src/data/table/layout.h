#pragma once

#include <string>
#include <vector>

#include "data/table/records.h"
#include "data/table/spelling.h"
#include "kerata/table.h"

namespace kerata::tables {

// Where a table's header and rows are in its text.
struct Layout {
  Separator separator;
  std::size_t width = 0;
  Cells header;  // Empty if there is none.
  std::int64_t header_line = 0;
  Position body;
  bool ends_in_spare_cell = false;  // The rows end in a separator, which one of them may lack.
  bool starts_with_value = false;   // The first column holds numbers or dates.
  std::vector<std::string> notes;   // On the lines above the body that are left out.
};

Layout find_layout(std::string_view text, const TableOptions& options, const MissingValues& missing);

// The rows of the body: its records, less blank ones, comments, repeats of the header, and totals and notes at the end.
class BodyRows {
 public:
  BodyRows(std::string_view text, const Layout& layout)
      : layout_(layout), records_(text, layout.separator, layout.body) {}

  // Gives exactly `layout.width` cells, or throws. False at the end.
  bool next(Cells& cells);
  // Where the last row began.
  std::int64_t line() const { return line_; }
  // On the lines that were left out, once all are read.
  std::vector<std::string> notes() const;

 private:
  bool is_footer(const Cells& cells) const;
  bool only_footers_follow() const;
  [[noreturn]] void reject_width(const Cells& cells) const;

  const Layout& layout_;
  Records records_;
  std::int64_t line_ = 0;
  std::int64_t comments_ = 0;
  std::int64_t repeated_headers_ = 0;
  std::string footer_;
};

}  // namespace kerata::tables
