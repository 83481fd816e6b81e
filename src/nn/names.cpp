#include "nn/names.h"

#include <cxxabi.h>

#include <cctype>
#include <cstdlib>
#include <map>

#include "core/format.h"
#include "kerata/layer.h"

namespace kerata {
namespace {

thread_local std::map<std::string, int> names_given;

}  // namespace

void reset_layer_names() { names_given.clear(); }

namespace nn {

std::string to_snake_case(std::string_view name) {
  const auto is_lower = [&](std::size_t i) { return i < name.size() && name[i] >= 'a' && name[i] <= 'z'; };
  std::string snake;
  for (std::size_t i = 0; i < name.size(); ++i) {
    const auto letter = static_cast<unsigned char>(name[i]);
    if (i > 0 && std::isupper(letter) != 0 && (is_lower(i - 1) || is_lower(i + 1))) snake += '_';
    snake += static_cast<char>(std::tolower(letter));
  }
  return snake;
}

std::string display_name(const Component& component) {
  if (std::string name = component.class_name(); !name.empty()) return name;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(typeid(component).name(), nullptr, nullptr, nullptr), std::free);
  std::string name = demangled ? demangled.get() : "Custom";
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

std::string unique_name(const std::string& stem) {
  const int earlier = names_given[stem]++;
  return earlier == 0 ? stem : fmt::format("{}_{}", stem, earlier);
}

}  // namespace nn
}  // namespace kerata
