#include "kerata/log.h"

#include <fmt/format.h>

#include <cstdio>
#include <mutex>
#include <utility>

namespace kerata {
namespace {

void log_to_stderr(LogLevel level, std::string_view message) {
  std::fputs(fmt::format("{}{}\n", level == LogLevel::Warning ? "warning: " : "", message).c_str(), stderr);
}

struct LoggerSlot {
  std::recursive_mutex mutex;
  Logger logger = log_to_stderr;
};

LoggerSlot& logger_slot() {
  static LoggerSlot slot;
  return slot;
}

}  // namespace

Logger set_logger(Logger logger) {
  const std::scoped_lock lock(logger_slot().mutex);
  return std::exchange(logger_slot().logger, std::move(logger));
}

void log(LogLevel level, std::string_view message) {
  const std::scoped_lock lock(logger_slot().mutex);
  if (logger_slot().logger) logger_slot().logger(level, message);
}

}  // namespace kerata
