#pragma once

#include <optional>

#include "data/table/layout.h"
#include "data/table/sample.h"

namespace kerata::tables {

// The layout, if the table is as R's write.table saves it: with a name for each row, and none for that column.
std::optional<Layout> layout_with_row_names(std::string_view text, const Sample& sample, Separator separator);

}  // namespace kerata::tables
