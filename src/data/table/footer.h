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

// Totals and notes. Throws if a line may as well be a row, unless its label is trusted.
std::optional<Footer> find_footer(std::string_view text, const Layout& layout, bool trusts_label);

}  // namespace kerata::tables
