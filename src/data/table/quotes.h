#pragma once

#include <string>
#include <string_view>

namespace kerata::tables {

// In tab-separated text whose lines all have as many cells, a quote that its cell does not close shows that quotes are
// only text. The cells that begin with one are then quoted, so that they are read as typed.
void quote_literal_quotes(std::string& text);

// `cell` lies in `text`. If it stood in quotes, its own are doubled.
std::string as_typed(std::string_view cell, std::string_view text);

}  // namespace kerata::tables
