#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerata/table_encoding.h"

// The weights of a run whose first checkpoint has version 1 fit the numbers that Kerata 0.1 made of its table.
// These give the options that make the same numbers.
namespace kerata::cli {

// `targets` is empty where the model brings its encoding.
Table read_as_in_version_1(const std::string& path, TableOptions options,
                           const std::optional<std::vector<std::string>>& targets);
EncodingOptions encode_as_in_version_1(const Table& table, EncodingOptions options);

}  // namespace kerata::cli
