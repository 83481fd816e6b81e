#pragma once

#include <string>
#include <vector>

#include "data/table/records.h"

// The top of a table, from which its form is worked out.
namespace kerata::tables {

struct SampledRecord {
  Cells cells;
  Position start;
  Position end;
  bool comment = false;
  bool after_blank = false;
};

// The first few hundred records that are not blank. It stops before one that cannot be read.
using Sample = std::vector<SampledRecord>;

Sample take_sample(std::string_view text, Separator separator, Position start);
// The number of cells that most records have, leaving titles of one cell aside.
std::size_t usual_width(const Sample& sample);

// The one that splits the records most evenly, and into the most numbers.
Separator guess_separator(std::string_view text, Position start);
Separator separator_named(const std::string& name);
// Such as "separated by semicolons".
std::string describe(Separator separator);

std::size_t count_filled(const Cells& cells);
bool is_comment(const Cells& cells, Separator separator);

}  // namespace kerata::tables
