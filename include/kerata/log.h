#pragma once

#include <functional>
#include <string_view>

namespace kerata {

enum class LogLevel { Info, Warning };

using Logger = std::function<void(LogLevel level, std::string_view message)>;

/// Replaces the logger, which by default writes to standard error, and returns the previous one.
/// An empty logger drops every message.
Logger set_logger(Logger logger);

/// Hands one line, with no line end, to the logger.
void log(LogLevel level, std::string_view message);

}  // namespace kerata
