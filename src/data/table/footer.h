#pragma once

#include <optional>
#include <string>

#include "data/table/layout.h"

namespace kerata::tables {

// The lines below a table's last row.
struct Footer {
  std::size_t offset = 0;
  std::string note;  // On what is left out.
};

// The last `lines` lines before any blank ones at the end.
std::optional<Footer> footer_of_lines(std::string_view text, std::int64_t lines);

// Such as "Subtotal".
bool is_word_for_subtotal(std::string_view cell);
// That, "Total", "East Total" or "Total East".
bool speaks_of_a_total(std::string_view cell);

// Names the flags that leave this line out, and that keep it.
[[noreturn]] void reject_doubtful_footer(std::string_view text, std::int64_t line, std::int64_t last_row_line);

// Totals and notes. Throws if a line may as well be a row, unless its label is trusted.
std::optional<Footer> find_footer(std::string_view text, const Layout& layout, bool trusts_label);

}  // namespace kerata::tables
