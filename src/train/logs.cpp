#include "kerata/logs.h"

#include <algorithm>
#include <limits>

#include "core/format.h"

namespace kerata {

std::optional<double> Logs::find(std::string_view name) const {
  for (const auto& [key, value] : entries_) {
    if (key == name) return value;
  }
  return std::nullopt;
}

double Logs::operator[](std::string_view name) const {
  const std::optional<double> value = find(name);
  if (!value) reject("the logs have no \"{}\"; they have {}", name, join(names()));
  return *value;
}

void Logs::set(std::string_view name, double value) {
  const auto entry = std::ranges::find(entries_, name, &decltype(entries_)::value_type::first);
  if (entry == entries_.end()) {
    entries_.emplace_back(name, value);
  } else {
    entry->second = value;
  }
}

std::vector<std::string> Logs::names() const {
  std::vector<std::string> keys;
  keys.reserve(entries_.size());
  for (const auto& [key, value] : entries_) keys.push_back(key);
  return keys;
}

std::vector<std::string> History::names() const {
  Logs all;
  for (const Logs& logs : epochs) {
    for (const auto& [key, value] : logs) all.set(key, value);
  }
  return all.names();
}

std::vector<double> History::operator[](std::string_view name) const {
  const std::vector<std::string> known = names();
  if (!epochs.empty() && std::ranges::find(known, name) == known.end()) {
    reject("the history has no \"{}\"; it has {}", name, join(known));
  }
  std::vector<double> values;
  values.reserve(epochs.size());
  for (const Logs& logs : epochs) values.push_back(logs.find(name).value_or(std::numeric_limits<double>::quiet_NaN()));
  return values;
}

}  // namespace kerata
