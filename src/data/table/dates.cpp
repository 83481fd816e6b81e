#include <array>
#include <chrono>

#include "data/table/spelling.h"
#include "data/table/values.h"

namespace kerata::tables {
namespace {

constexpr std::array<std::string_view, 12> kMonthNames{"january",   "february", "march",    "april",
                                                       "may",       "june",     "july",     "august",
                                                       "september", "october",  "november", "december"};

// A number, or a month's name.
struct DatePart {
  int value = 0;
  std::size_t digits = 0;

  bool is_name() const { return digits == 0 && value > 0; }
  bool is_short() const { return digits == 1 || digits == 2; }
};

DatePart take_digits(std::string_view& text, std::size_t most) {
  DatePart part;
  for (; part.digits < most && !text.empty() && is_digit(text[0]); ++part.digits, text.remove_prefix(1)) {
    part.value = part.value * 10 + (text[0] - '0');
  }
  return part;
}

DatePart take_part(std::string_view& text) {
  if (text.empty() || is_digit(text[0])) return take_digits(text, 4);
  if (text.size() < 3 || is_digit(text[1]) || is_digit(text[2])) return {};
  const std::string_view word = text.substr(0, text.find_first_of(" -./"));
  for (std::size_t month = 0; word.size() >= 3 && month < kMonthNames.size(); ++month) {
    if (!equal_ignoring_case(word, kMonthNames[month].substr(0, word.size()))) continue;
    text.remove_prefix(word.size());
    return {static_cast<int>(month) + 1, 0};
  }
  return {};
}

// Returns the character that it took, or 0.
char take_one_of(std::string_view& text, std::string_view characters) {
  if (text.empty() || characters.find(text[0]) == characters.npos) return 0;
  const char taken = text[0];
  text.remove_prefix(1);
  return taken;
}

// What follows a date, such as "T13:45:10.5+01:00" or " 1:45 PM", in days.
std::optional<double> read_time(std::string_view text) {
  if (text.empty()) return 0;
  if (take_one_of(text, " T") == 0) return std::nullopt;
  DatePart hour = take_digits(text, 2);
  if (hour.digits == 0 || hour.value > 24 || take_one_of(text, ":") == 0) return std::nullopt;
  int minutes = take_digits(text, 2).value;
  const int seconds = take_one_of(text, ":") != 0 ? take_digits(text, 2).value : 0;
  if (take_one_of(text, ".,") != 0) take_digits(text, 9);
  take_one_of(text, " ");
  if (equal_ignoring_case(text, "am") || equal_ignoring_case(text, "pm")) {
    hour.value = hour.value % 12 + (equal_ignoring_case(text, "pm") ? 12 : 0);
  } else if (const char sign = take_one_of(text, "+-"); sign != 0) {
    const int zone_hours = take_digits(text, 2).value;
    take_one_of(text, ":");
    minutes -= (zone_hours * 60 + take_digits(text, 2).value) * (sign == '+' ? 1 : -1);
    if (!text.empty()) return std::nullopt;
  } else if (!text.empty() && text != "Z" && text != "UTC") {
    return std::nullopt;
  }
  return ((hour.value * 60 + minutes) * 60 + seconds) / 86400.0;
}

std::optional<double> day_number(DatePart year, DatePart month, DatePart day, double time) {
  if ((year.digits != 4 && year.digits != 2) || month.digits > 2 || !day.is_short()) return std::nullopt;
  if (year.digits == 2) year.value += year.value < 30 ? 2000 : 1900;  // As spreadsheets do.
  const auto date = std::chrono::year(year.value) / month.value / day.value;
  if (!date.ok()) return std::nullopt;
  constexpr std::chrono::sys_days kDayZero = std::chrono::year(1899) / 12 / 30;
  return static_cast<double>((std::chrono::sys_days(date) - kDayZero).count()) + time;
}

// Outside these years, 1234-05 is more likely a code.
bool is_likely_year(DatePart year) { return year.digits == 4 && year.value >= 1700 && year.value < 2200; }

// `unit` is 'Q' for a quarter, 'W' for an ISO week, and otherwise stands for a month.
std::optional<double> first_day_of(DatePart year, char unit, DatePart number) {
  if (!is_likely_year(year) || number.value < 1 || number.digits > 2) return std::nullopt;
  if (unit == 'Q') number.value = number.value * 3 - 2;
  if (unit != 'W') return day_number(year, number, {1, 1}, 0);
  const std::chrono::weekday fourth{std::chrono::sys_days(std::chrono::year(year.value) / 1 / 4)};  // It is in week 1.
  const int days_on = (number.value - 1) * 7 - static_cast<int>(fourth.iso_encoding() - 1);
  return number.value <= 53 ? day_number(year, {1, 1}, {4, 1}, days_on) : std::nullopt;
}

}  // namespace

std::optional<double> read_period(std::string_view cell) {
  const bool starts_with_quarter = take_one_of(cell, "Q") != 0;
  const DatePart first = take_part(cell);
  const char mark = take_one_of(cell, "-/ ");
  const bool year_is_first = first.digits == 4 && !starts_with_quarter;
  const char unit = year_is_first ? take_one_of(cell, "QW") : starts_with_quarter ? 'Q' : '\0';
  const bool is_month = year_is_first && mark == 0 && unit == 0 && take_one_of(cell, "M") != 0;
  const DatePart second = take_part(cell);
  const DatePart number = year_is_first ? second : first;
  const bool is_marked = unit != 0 ? number.is_short() : is_month || (mark != 0 && (mark != ' ' || number.is_name()));
  return cell.empty() && is_marked ? first_day_of(year_is_first ? first : second, unit, number) : std::nullopt;
}

Readings read_date(std::string_view cell) {
  if (const std::optional<double> day = read_period(cell)) return {day, day};
  const DatePart a = take_part(cell);
  const char mark = take_one_of(cell, "-./ ");
  if (mark == 0) return {};
  const DatePart b = take_part(cell);
  if (a.is_name()) take_one_of(cell, ",");
  if (take_one_of(cell, "-./ ") != mark) return {};
  const DatePart c = take_part(cell);
  const std::optional<double> time = read_time(cell);
  const bool named = a.is_name() || b.is_name();
  // 1.2.10 and 10-20-30 are more often codes than dates.
  if (!time || (!named && (mark == ' ' || (mark != '/' && a.digits != 4 && c.digits != 4)))) return {};

  const auto sure = [](std::optional<double> day) { return Readings{day, day}; };
  if (a.digits == 4) return sure(day_number(a, b, c, *time));
  if (a.is_name()) return sure(day_number(c, a, b, *time));
  if (b.is_name() || mark == '.') return sure(day_number(c, b, a, *time));
  return {day_number(c, b, a, *time), day_number(c, a, b, *time)};
}

}  // namespace kerata::tables
