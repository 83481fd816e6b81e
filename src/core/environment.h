#pragma once

#include <cstdlib>
#include <string>

namespace kerata {

// A variable that is empty counts as one that is not set.
inline std::string environment_variable(const char* name, const std::string& fallback = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

}  // namespace kerata
