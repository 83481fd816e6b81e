#pragma once

#include <optional>
#include <string>

#include "kerata/config.h"

// How Keras writes the Python values that JSON has no form for.
namespace kerata {

// The nested lists in a NumPy array or a tensor. Anything else comes back as it is.
inline Config unwrap_array(const Config& config) {
  const Config* class_name = config.find("class_name");
  const bool is_array = class_name && (*class_name == Config("__numpy__") || *class_name == Config("__tensor__"));
  return is_array ? config.at("config").at("value") : config;
}

// Keras writes a function as its name, or as an object of the class "function". Empty for anything else.
inline std::optional<std::string> function_name(const Config& config) {
  if (config.is_string()) return config.as_string();
  const Config* class_name = config.find("class_name");
  if (class_name && *class_name == Config("function")) return config.at("config").as_string();
  return std::nullopt;
}

// Keras wraps a function that is used as a loss or a metric in a class, with its arguments beside it. This gives the
// config of the function's own class. Anything that is no such `wrapper` comes back as it is.
inline Config unwrap_function(const Config& config, const char* wrapper) {
  const Config* class_name = config.find("class_name");
  if (!class_name || *class_name != Config(wrapper)) return config;
  Config options = config.at("config");
  const Config function = options.at("fn");
  const std::optional<std::string> name = function_name(function);
  options.erase("fn");
  return Config::Object{{"class_name", name ? Config(*name) : function.at("class_name")}, {"config", options}};
}

}  // namespace kerata
