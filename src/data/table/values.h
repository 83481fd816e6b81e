#pragma once

#include <optional>
#include <string_view>

// The numbers and dates that cells stand for.
namespace kerata::tables {

// Digits with at most a sign, one decimal point or comma, and an exponent: nearly every number in a table.
struct PlainNumber {
  double value = 0;
  char mark = 0;                  // The decimal mark, if there is one.
  bool may_be_thousands = false;  // As in 1.234 and 12,500.
};

std::optional<PlainNumber> read_plain_number(std::string_view cell);

// What a cell means under each of two conventions, where it is valid under that one.
struct Readings {
  std::optional<double> first;
  std::optional<double> second;

  bool any() const { return first || second; }
  bool ambiguous() const { return first && second && *first != *second; }
};

// With a decimal point, and with a decimal comma. Also reads 1,234.5, 1 234,5, (12), 12-, $12 and 12%.
Readings read_number(std::string_view cell);
// With the day first, and with the month first. In days, as spreadsheets count them.
Readings read_date(std::string_view cell);

inline bool is_value(std::string_view cell) { return read_number(cell).any() || read_date(cell).any(); }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

}  // namespace kerata::tables
