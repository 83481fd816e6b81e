#pragma once

#include <string_view>

// Files that are given as a table and are something else. Each of these throws, and names what it found.
namespace kerata::tables {

void expect_no_binary_format(std::string_view bytes);
void expect_plain_table(std::string_view text);

}  // namespace kerata::tables
