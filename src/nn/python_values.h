#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "kerata/config.h"

// How Keras writes the Python values that JSON has no form for.
namespace kerata {

// The nested lists in a NumPy array or a tensor. Anything else comes back as it is.
inline Config unwrap_array(const Config& config) {
  const Config* class_name = config.find("class_name");
  const bool is_array = class_name && (*class_name == Config("__numpy__") || *class_name == Config("__tensor__"));
  return is_array ? config.at("config").at("value") : config;
}

// Keras calls a user's class or function "package>name". No built-in ever answers to such a name.
inline bool is_users_name(std::string_view name) { return name.find('>') != std::string_view::npos; }
inline std::string without_package(const std::string& name) { return name.substr(name.rfind('>') + 1); }
inline std::string as_users_name(const std::string& name) { return is_users_name(name) ? name : "Custom>" + name; }

// Whether a serialized class or function says that it comes from outside Keras. One from `__main__` has a null module.
inline bool names_foreign_module(const Config& config) {
  const Config* module = config.find("module");
  if (module == nullptr) return false;
  if (!module->is_string()) return true;
  const std::string package = module->as_string().substr(0, module->as_string().find('.'));
  return package != "keras" && package != "tf_keras" && package != "tensorflow" && package != "builtins";
}

// The name of a serialized object's class, with a package if it is a user's.
inline std::string qualified_class_name(const Config& config) {
  const std::string& name = config.at("class_name").as_string();
  if (!names_foreign_module(config)) return name;
  const Config* registered = config.find("registered_name");
  return registered && registered->is_string() && is_users_name(registered->as_string()) ? registered->as_string()
                                                                                         : as_users_name(name);
}

// Keras writes a function as its name, or as an object of the class "function". Empty for anything else.
inline std::optional<std::string> function_name(const Config& config) {
  if (config.is_string()) return config.as_string();
  const Config* class_name = config.find("class_name");
  if (!class_name || *class_name != Config("function")) return std::nullopt;
  const std::string& name = config.at("config").as_string();
  return names_foreign_module(config) ? as_users_name(name) : name;
}

// Keras wraps a function that is used as a loss or a metric in a class, with its arguments beside it. This gives the
// config of the function's own class. Anything that is no such `wrapper` comes back as it is.
inline Config unwrap_function(const Config& config, const char* wrapper) {
  const Config* class_name = config.find("class_name");
  if (!class_name || *class_name != Config(wrapper) || names_foreign_module(config)) return config;
  Config options = config.at("config");
  const Config function = options.at("fn");
  const std::optional<std::string> name = function_name(function);
  options.erase("fn");
  return Config::Object{{"class_name", name ? *name : qualified_class_name(function)}, {"config", options}};
}

}  // namespace kerata
