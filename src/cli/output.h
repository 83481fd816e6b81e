#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <string>
#include <vector>

#include "kerata/config.h"
#include "kerata/error.h"
#include "kerata/log.h"
#include "kerata/logs.h"

namespace kerata::cli {

// Ends the program with exit code 2.
template <class... Args>
[[noreturn]] void reject(fmt::format_string<Args...> message, Args&&... args) {
  throw InputError(fmt::format(message, std::forward<Args>(args)...));
}

// These go to standard error. Only results go to standard output.
template <class... Args>
void note(fmt::format_string<Args...> message, Args&&... args) {
  log(LogLevel::Info, fmt::format(message, std::forward<Args>(args)...));
}
template <class... Args>
void warn(fmt::format_string<Args...> message, Args&&... args) {
  log(LogLevel::Warning, fmt::format(message, std::forward<Args>(args)...));
}

// Strict JSON: NaN and infinity become null.
void print_json(const Config& result);

// Aligns the first `text_columns` to the left, and the rest to the right.
void print_table(const std::vector<std::vector<std::string>>& rows, std::size_t text_columns);

// The result of an evaluation.
struct Scores {
  Logs logs;
  std::int64_t samples = 0;

  Config to_json() const;
  std::string to_line() const;
};

}  // namespace kerata::cli
