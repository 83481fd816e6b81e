#pragma once

#include "data/table/columns.h"

namespace kerata::tables {

// The cells of one of the body's columns, with the spellings of each name joined.
Categories categories_of(const Dictionary& cells, ColumnKind kind, const Body& body, const MissingValues& missing,
                         const CategoryOptions& options);

}  // namespace kerata::tables
