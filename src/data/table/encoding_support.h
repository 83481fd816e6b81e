#pragma once

#include <cstdint>
#include <vector>

#include "kerata/table.h"

namespace kerata::tables {

// A target column, read as classes or as numbers.
struct TargetCells {
  Categories classes;
  std::span<const float> numbers;
};

// The rows in which no target is missing. Throws if there is none.
std::vector<std::int32_t> rows_with_targets(const Table& table, const std::vector<TargetCells>& targets);

// Unless it is a known category, "None" is one more way to have no value.
bool is_none(std::string_view name);

}  // namespace kerata::tables
