#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kerata::tables {

struct Separator {
  char mark = ',';           // A space stands for a run of spaces and tabs, and '\n' for a table of one column.
  bool wide = false;         // For spaces: a single one is part of its cell, as in a table that is aligned for reading.
  bool has_comments = true;  // Among sentences, a line that begins with # is a row like any other.
};

struct Position {
  std::size_t offset = 0;
  std::int64_t line = 1;
};

// Views of the text, without their quotes and the spaces around them. A quote inside is still doubled.
using Cells = std::vector<std::string_view>;

// Splits text into records: lines, or several lines where quotes hold a line end.
class Records {
 public:
  Records(std::string_view text, Separator separator, Position start);

  // False at the end. Throws for a quote that is never closed, and past the limits.
  bool next(Cells& cells);
  // Where the next record starts.
  Position position() const { return {static_cast<std::size_t>(at_ - begin_), line_}; }
  std::size_t bytes_left() const { return end_ - at_; }

 private:
  bool is_padding(char c) const { return c == ' ' || (c == '\t' && separator_.mark != '\t'); }
  const char* skip_padding(const char* from) const;
  bool ends_cell(const char* at) const;
  bool read_quoted(std::string_view& cell, std::size_t column);
  std::string_view read_bare();
  void read_simple_cells(Cells& cells);

  const char* begin_;
  const char* at_;
  const char* end_;
  std::int64_t line_;
  Separator separator_;
};

// The start of the line that is `count` lines on, whatever quotes there are.
Position skip_lines(std::string_view text, Position from, std::int64_t count);

}  // namespace kerata::tables
