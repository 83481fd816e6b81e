#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "data/table/columns.h"

namespace kerata::tables {

// The lines of the rows that sum up others: subtotals, and totals and means at the end, whatever they are called.
// Throws if one may as well be data. `text` is the whole file, and `rows_text` the part that `body` was read from.
std::vector<std::int64_t> find_summary_lines(std::string_view text, std::string_view rows_text, const Layout& layout,
                                             const Body& body, bool end_is_settled);

}  // namespace kerata::tables
