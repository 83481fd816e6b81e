#include "data/table/records.h"

#include <algorithm>

#include "core/format.h"
#include "data/table/table_limits.h"

namespace kerata::tables {
namespace {

bool is_line_end(char c) { return c == '\n' || c == '\r'; }

const char* past_line_end(const char* at, const char* end) {
  return at + (at[0] == '\r' && at + 1 < end && at[1] == '\n' ? 2 : 1);
}

}  // namespace

Records::Records(std::string_view text, Separator separator, Position start)
    : begin_(text.data()),
      at_(begin_ + start.offset),
      end_(begin_ + text.size()),
      line_(start.line),
      separator_(separator) {}

inline const char* Records::skip_padding(const char* from) const {
  while (from < end_ && is_padding(*from)) ++from;
  return from;
}

inline bool Records::ends_cell(const char* at) const {
  if (at == end_ || is_line_end(*at)) return true;
  if (separator_.mark != ' ') return *at == separator_.mark;
  return *at == '\t' || (*at == ' ' && (!separator_.wide || (at + 1 < end_ && is_padding(at[1]))));
}

inline std::string_view Records::read_bare() {
  const char* const first = at_;
  const char* last = first;
  if (const char mark = separator_.mark; mark != ' ') {
    while (last < end_ && *last != mark && !is_line_end(*last)) ++last;
  } else {
    while (!ends_cell(last)) ++last;
  }
  at_ = last;
  while (last > first && (is_padding(last[-1]) || last[-1] == '\0')) --last;  // Fixed-width exports pad with NUL.
  return {first, last};
}

// False if the quotes turn out to be part of a bare cell, such as: "Big" Joe.
bool Records::read_quoted(std::string_view& cell, std::size_t column) {
  const char* first = at_ + 1;
  std::int64_t lines = 0;
  for (const char* at = first; at < end_ && at - first <= static_cast<std::ptrdiff_t>(kMaxCellBytes);) {
    if (is_line_end(*at)) {
      at = past_line_end(at, end_);
      ++lines;
    } else if (*at != '"') {  // NOLINT(bugprone-branch-clone): an escaped quote, below, is passed over too.
      ++at;
    } else if (at + 1 < end_ && at[1] == '"' && !(at[-1] == '\\' && ends_cell(at + 2))) {
      at += 2;
    } else if (const char* after = skip_padding(at + 1); ends_cell(at + 1) || ends_cell(after)) {
      while (first < at && *first == ' ') ++first;
      while (at > first && at[-1] == ' ') --at;
      cell = {first, at};
      at_ = after;
      line_ += lines;
      return true;
    } else if (at[-1] == '\\') {
      ++at;
    } else {
      if (lines == 0) return false;
      break;
    }
  }
  reject("line {}, column {}: the quote that opens this cell is not closed; close it, or remove it", line_, column);
}

// The cells that have no quote and no padding, and that the separator ends: nearly all. Stops before any other.
inline void Records::read_simple_cells(Cells& cells) {
  const char mark = separator_.mark;
  if (mark == ' ' || mark == '\n') return;
  const char* first = at_;
  const char* const end =
      first + std::min<std::size_t>(end_ - first, kMaxColumns - 1 - std::min(cells.size(), kMaxColumns - 1));
  for (const char* at = first; at < end; ++at) {
    if (*at == mark) {
      cells.emplace_back(first, at - first);
      first = at + 1;
    } else if (static_cast<unsigned char>(*at) <= '"') {
      break;
    }
  }
  at_ = first;
}

bool Records::next(Cells& cells) {
  if (at_ == end_) return false;
  cells.clear();
  while (true) {
    read_simple_cells(cells);
    at_ = skip_padding(at_);
    std::string_view cell;
    if (at_ == end_ || *at_ != '"' || !read_quoted(cell, cells.size())) cell = read_bare();
    if (cell.size() > kMaxCellBytes) {
      reject("line {}, column {}: the cell is past the limit of {} MiB", line_, cells.size(), kMaxCellBytes >> 20);
    }
    if (cells.size() == kMaxColumns) reject("line {} is past the limit of {} columns", line_, kMaxColumns);
    cells.push_back(cell);
    if (separator_.mark == ' ') at_ = skip_padding(at_);
    if (at_ == end_) return true;
    if (is_line_end(*at_)) break;
    if (separator_.mark != ' ') ++at_;
  }
  at_ = past_line_end(at_, end_);
  ++line_;
  return true;
}

Position skip_lines(std::string_view text, Position from, std::int64_t count) {
  const char* const end = text.data() + text.size();
  const char* at = text.data() + from.offset;
  for (; count > 0 && at < end; --count, ++from.line) {
    at = std::find_if(at, end, is_line_end);
    if (at < end) at = past_line_end(at, end);
  }
  return {static_cast<std::size_t>(at - text.data()), from.line};
}

}  // namespace kerata::tables
