#pragma once

#include <optional>
#include <string>

#include "kerata/table.h"

namespace kerata::tables {

// Why a column seems only to tell the rows apart, if it does. A model would learn from it where each label lies.
std::optional<std::string> reason_to_take_for_identifiers(const Table& table, std::size_t column);

// Whether its numbers go up or down by one from row to row, as a row's number does, and a sorted measurement may.
bool may_count_rows(const Table& table, std::size_t column);

}  // namespace kerata::tables
