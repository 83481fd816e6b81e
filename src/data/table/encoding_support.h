#pragma once

#include <cstdint>
#include <vector>

#include "kerata/table_encoding.h"

namespace kerata::tables {

// A target column, read as classes or as numbers.
struct TargetCells {
  Categories classes;
  std::vector<float> numbers;
};

// The rows in which no target is missing. Throws if there is none.
std::vector<std::int32_t> rows_with_targets(const Table& table, const std::vector<TargetCells>& targets);

// Each row's number, less `origin`.
std::vector<float> numbers_less(const Table& table, std::size_t column, double origin);

// Throws if the column's numbers are not in the unit that the input was learned in.
void expect_learned_unit(const EncodedColumn& input, const Table& table, std::size_t column);

// Unless it is a known category, "None" is one more way to have no value.
bool is_none(std::string_view name);

}  // namespace kerata::tables
