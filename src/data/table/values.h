#pragma once

#include <array>
#include <cstdint>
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

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }

// By std::from_chars, for long numbers and exponents.
std::optional<double> read_unsigned(std::string_view digits, char mark);

// Inline, since most of a table's time is spent here.
[[gnu::always_inline]] inline std::optional<PlainNumber> read_plain_number(std::string_view cell) {
  static constexpr std::array kPowersOfTen{1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                           1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  const char* at = cell.data();
  const char* const end = at + cell.size();
  const bool negative = at < end && *at == '-';
  if (at < end && (negative || *at == '+')) ++at;
  const char* const first = at;
  std::uint64_t digits = 0;
  const auto read_digits = [&] {
    const char* const from = at;
    for (; at < end && is_digit(*at); ++at) digits = digits * 10 + (*at - '0');
    return at - from;
  };
  PlainNumber number;
  const std::ptrdiff_t whole = read_digits();
  if (at < end && (*at == '.' || *at == ',')) number.mark = *at++;
  const std::ptrdiff_t fraction = read_digits();
  if (whole + fraction == 0) return std::nullopt;
  if (at == end && whole + fraction < std::ssize(kPowersOfTen)) {
    // Both are exact doubles, so the quotient is the one that from_chars would give, with no second look at the digits.
    number.value = static_cast<double>(static_cast<std::int64_t>(digits)) / kPowersOfTen[fraction];
    number.may_be_thousands = fraction == 3 && whole >= 1 && whole <= 3 && *first != '0';
  } else {
    const auto value = at == end || *at == 'e' || *at == 'E' ? read_unsigned({first, end}, number.mark) : std::nullopt;
    if (!value) return std::nullopt;
    number.value = *value;
  }
  if (negative) number.value = -number.value;
  return number;
}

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
// The first day of a month, a quarter or a week, such as 2024-03, Mar 2024, 2024-Q1 or 2024-W09. `read_date` reads
// these too.
std::optional<double> read_period(std::string_view cell);

inline bool is_value(std::string_view cell) { return read_number(cell).any() || read_date(cell).any(); }

}  // namespace kerata::tables
