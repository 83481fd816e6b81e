#include "cli/output.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iostream>

namespace kerata::cli {
namespace {

Config without_non_finite(const Config& value) {
  if (value.is_list()) {
    Config::List items = value.as_list();
    for (Config& item : items) item = without_non_finite(item);
    return items;
  }
  if (value.is_object()) {
    Config::Object members = value.as_object();
    for (auto& [key, member] : members) member = without_non_finite(member);
    return members;
  }
  return value.is_number() && !std::isfinite(value.as_number()) ? Config() : value;
}

}  // namespace

void print_json(const Config& result) { std::cout << without_non_finite(result).dump() << '\n'; }

void print_table(const std::vector<std::vector<std::string>>& rows, std::size_t text_columns) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const auto& row : rows) {
    std::vector<std::string> cells(row.size());
    for (std::size_t i = 0; i < row.size(); ++i) {
      cells[i] = i < text_columns ? fmt::format("{:<{}}", row[i], widths[i]) : fmt::format("{:>{}}", row[i], widths[i]);
    }
    std::cout << fmt::format("{}\n", fmt::join(cells, "  "));
  }
}

Config Scores::to_json() const {
  Config json;
  for (const auto& [name, value] : logs) json.set(name, value);
  return json.set("samples", samples);
}

std::string Scores::to_line() const {
  std::string line = fmt::format("{} samples", samples);
  for (const auto& [name, value] : logs) {
    line += value != 0 && std::abs(value) < 1e-3 ? fmt::format(" - {}: {:.4e}", name, value)
                                                 : fmt::format(" - {}: {:.4f}", name, value);
  }
  return line;
}

}  // namespace kerata::cli
