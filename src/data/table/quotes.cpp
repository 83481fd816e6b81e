#include "data/table/quotes.h"
#include <algorithm>
#include <functional>
#include <ranges>
#include <utility>

namespace kerata::tables {
namespace {

// Calls `visit` with each cell of tab-separated text, and with the character that ends it.
void for_each_tabbed_cell(std::string_view text, const std::function<void(std::string_view, char)>& visit) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\t\r\n"), text.size());
    visit(text.substr(0, end), end < text.size() ? text[end] : '\n');
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

bool has_literal_quotes(std::string_view text) {
  if (text.find('\t') == text.npos || text.find('"') == text.npos) return false;
  std::size_t width = 0, cells = 0;
  bool is_regular = true, is_left_open = false;
  for_each_tabbed_cell(text, [&](std::string_view cell, char end) {
    is_left_open |= cell.starts_with('"') && std::ranges::count(cell, '"') % 2 == 1;
    if (end != '\t' && cells == 0 && cell.empty()) return;
    ++cells;
    if (end == '\t') return;
    is_regular &= cells > 1 && (width == 0 || cells == width);
    width = std::exchange(cells, 0);
  });
  return is_regular && is_left_open;
}

}  // namespace

void quote_literal_quotes(std::string& text) {
  if (!has_literal_quotes(text)) return;
  std::string quoted;
  for_each_tabbed_cell(text, [&](std::string_view cell, char end) {
    const std::size_t first = cell.find_first_not_of(' ');
    const std::size_t quotes = first != cell.npos && cell[first] == '"' ? 1 : 0;
    quoted.append(quotes, '"');
    for (const char c : cell) quoted.append(c == '"' ? 1 + quotes : 1, c);
    quoted.append(quotes, '"') += end;
  });
  text = std::move(quoted);
}

std::string as_typed(std::string_view cell, std::string_view text) {
  if (cell.find('"') == cell.npos) return std::string(cell);
  const std::string_view before = text.substr(0, cell.data() - text.data());
  if (!before.substr(0, before.find_last_not_of(' ') + 1).ends_with('"')) return std::string(cell);
  std::string typed;
  for (std::size_t i = 0; i < cell.size(); ++i) {
    if (cell.substr(i, 2) == R"("")" || (cell.substr(i, 2) == R"(\")" && cell.substr(i + 1, 2) != R"("")")) ++i;
    typed += cell[i];
  }
  return typed;
}

}  // namespace kerata::tables
