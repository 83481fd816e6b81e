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
  bool ends_in_spare_cell = false;          // The rows end in a separator, which one of them may lack.
  bool starts_with_value = false;           // The first column holds numbers or dates.
  bool has_row_names = false;               // Each row starts with one more cell, for which the header has no name.
  std::size_t empty_rows_end = 0;           // Before this offset, a row whose cells are all empty is a row.
  std::vector<std::int64_t> summary_lines;  // Of totals and means that are left out, in order.
  std::vector<std::string> notes;           // On the lines around the body that are left out.

  std::size_t width_in_file() const { return width + (has_row_names ? 1 : 0); }
};

Layout find_layout(std::string_view text, const TableOptions& options, const MissingValues& missing);

bool is_comment_among_rows(const Cells& cells, const Layout& layout);

// The rows of the body: its records, less blank ones, comments, summaries and repeats of the header.
// `text` has no footer.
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
  // Lines of one kind that are left out.
  struct LeftOut {
    std::int64_t count = 0;
    std::vector<std::int64_t> first_lines;

    void add(std::int64_t line);
    std::string places() const;
  };

  bool is_left_out(const Cells& cells, std::size_t offset);
  [[noreturn]] void reject_width(const Cells& cells) const;

  const Layout& layout_;
  Records records_;
  std::int64_t line_ = 0;
  LeftOut empty_rows_, comments_, repeated_headers_, summaries_;
};

}  // namespace kerata::tables
