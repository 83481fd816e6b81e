#include <algorithm>
#include <cctype>
#include <map>
#include <mutex>
#include <typeindex>

#include "core/format.h"
#include "kerata/component.h"
#include "nn/names.h"
#include "nn/python_values.h"

namespace kerata {
namespace {

struct RegisteredClass {
  std::string class_name;
  registry::Factory factory;
};

// A program's classes are kept apart from Kerata's, so that neither is taken for its namesake. Both by lookup_key().
struct FamilyClasses {
  std::map<std::string, RegisteredClass> built_in, own;
};

struct ClassRegistry {
  std::mutex mutex;
  std::map<std::type_index, FamilyClasses> by_family;
  std::map<std::type_index, std::string> registered_names;
};

// Whether it is in the namespace kerata, by its mangled name.
bool is_built_in(const std::type_info& type) { return std::string_view(type.name()).starts_with("N6kerata"); }

ClassRegistry& class_registry() {
  static ClassRegistry classes;
  return classes;
}

std::string lookup_key(std::string_view name) {
  std::string key;
  for (const unsigned char letter : name) {
    if (letter != '_') key += static_cast<char>(std::tolower(letter));
  }
  return key;
}

// As a user writes it: "glorot_uniform", but "rmsprop" and "adamw".
std::string short_name(const std::string& class_name) {
  const auto is_capital = [](unsigned char letter) { return std::isupper(letter) != 0; };
  const bool has_initials = class_name.size() > 1 && (is_capital(class_name[1]) || is_capital(class_name.back()));
  return has_initials ? lookup_key(class_name) : nn::to_snake_case(class_name);
}

std::optional<RegisteredClass> find_class(const std::type_info& family, const std::string& name) {
  const std::scoped_lock lock(class_registry().mutex);
  const FamilyClasses& classes = class_registry().by_family[family];
  if (const auto found = classes.built_in.find(lookup_key(name)); found != classes.built_in.end()) return found->second;
  for (const std::string& form : {name, without_package(name)}) {
    if (const auto found = classes.own.find(lookup_key(form)); found != classes.own.end()) return found->second;
  }
  return std::nullopt;
}

std::string registered_name(const Component& component) {
  const std::scoped_lock lock(class_registry().mutex);
  const auto found = class_registry().registered_names.find(typeid(component));
  return found == class_registry().registered_names.end() ? "" : found->second;
}

}  // namespace

std::string Component::class_name() const { return without_package(registered_name(*this)); }

namespace registry {

void add(const std::type_info& family, const std::type_info& type, std::vector<std::string> names, Factory factory) {
  const std::scoped_lock lock(class_registry().mutex);
  class_registry().registered_names[type] = names.at(0);
  FamilyClasses& classes = class_registry().by_family[family];
  for (const std::string& name : names) {
    (is_built_in(type) ? classes.built_in : classes.own)[lookup_key(name)] = {names[0], factory};
  }
}

std::vector<std::string> class_names(const std::type_info& family) {
  const std::scoped_lock lock(class_registry().mutex);
  const FamilyClasses& classes = class_registry().by_family[family];
  std::vector<std::string> names;
  for (const auto* part : {&classes.built_in, &classes.own}) {
    for (const auto& [key, entry] : *part) {
      if (key == lookup_key(entry.class_name)) names.push_back(entry.class_name);
    }
  }
  return names;
}

std::shared_ptr<Component> create(const std::type_info& family, std::string_view noun, const Config& config) {
  const std::string name = config.is_string() ? config.as_string() : qualified_class_name(config);
  const std::optional<RegisteredClass> found = find_class(family, name);
  if (!found && is_users_name(name)) {
    reject("the {} \"{}\" is not Keras's, but a user's own code; to load it, register a C++ class as \"{}\"", noun,
           name, without_package(name));
  }
  if (!found && config.is_string()) {
    std::vector<std::string> known;
    for (const std::string& class_name : class_names(family)) known.push_back(short_name(class_name));
    reject("unknown {} \"{}\"; the known ones are {}", noun, name, join(known));
  }
  if (!found) reject("unknown {} class \"{}\"", noun, name);

  std::shared_ptr<Component> component = found->factory();
  with_context(found->class_name, [&] {
    const Config* options = config.find("config");
    Fields fields(options != nullptr ? *options : Config());
    component->describe(fields);
    fields.finish();
  });
  check(*component);
  return component;
}

Config serialize(Component& component, std::string_view noun, std::string_view module) {
  const std::string name = component.class_name();
  if (name.empty()) {
    reject("the {} {} cannot be saved, since it has no Keras class name; give it a Registration", noun,
           nn::display_name(component));
  }
  Fields fields;
  component.describe(fields);
  const std::string registered = registered_name(component);
  const bool is_own = !registered.empty() && !is_built_in(typeid(component));
  return Config::Object{{"module", is_own ? Config() : Config(std::string(module))},
                        {"class_name", name},
                        {"config", with_context(name, [&] { return fields.finish(); })},
                        {"registered_name", is_own ? Config(registered) : Config()}};
}

void check(const Component& component) {
  with_context(nn::display_name(component), [&] { component.check(); });
}

}  // namespace registry
}  // namespace kerata
