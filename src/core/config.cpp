#include "kerata/config.h"

#include <algorithm>
#include <cmath>

#include "core/format.h"

namespace kerata {
namespace {

[[noreturn]] void reject_kind(const Config& found, std::string_view expected) {
  const std::string text = found.dump();
  reject("expected {}, found {:.80}{}", expected, text, text.size() > 80 ? "..." : "");
}

}  // namespace

Config::Config() = default;
Config::Config(bool value) : value_(value) {}
Config::Config(std::int64_t value) : value_(value) {}
Config::Config(double value) : value_(value) {}
Config::Config(std::string value) : value_(std::move(value)) {}
Config::Config(const char* value) : value_(std::string(value)) {}
Config::Config(List items) : value_(std::move(items)) {}
Config::Config(Object members) : value_(std::move(members)) {}
Config::Config(const Config&) = default;
Config::Config(Config&&) noexcept = default;
Config& Config::operator=(const Config& other) { return *this = Config(other); }
Config::~Config() = default;

// Both assignments go through a temporary, since `other` may be a part of this value.
Config& Config::operator=(Config&& other) noexcept {
  auto value = std::move(other.value_);
  value_ = std::move(value);
  return *this;
}

bool Config::is_null() const { return std::holds_alternative<std::monostate>(value_); }
bool Config::is_bool() const { return std::holds_alternative<bool>(value_); }
bool Config::is_integer() const { return std::holds_alternative<std::int64_t>(value_); }
bool Config::is_number() const { return is_integer() || std::holds_alternative<double>(value_); }
bool Config::is_string() const { return std::holds_alternative<std::string>(value_); }
bool Config::is_list() const { return std::holds_alternative<List>(value_); }
bool Config::is_object() const { return std::holds_alternative<Object>(value_); }

bool Config::as_bool() const {
  if (!is_bool()) reject_kind(*this, "true or false");
  return std::get<bool>(value_);
}

std::int64_t Config::as_integer() const {
  if (is_integer()) return std::get<std::int64_t>(value_);
  const double* number = std::get_if<double>(&value_);
  if (number == nullptr || *number != std::trunc(*number) || std::abs(*number) > 0x1p53) {
    reject_kind(*this, "a whole number");
  }
  return static_cast<std::int64_t>(*number);
}

double Config::as_number() const {
  if (!is_number()) reject_kind(*this, "a number");
  return is_integer() ? static_cast<double>(as_integer()) : std::get<double>(value_);
}

const std::string& Config::as_string() const {
  if (!is_string()) reject_kind(*this, "a string");
  return std::get<std::string>(value_);
}

const Config::List& Config::as_list() const {
  if (!is_list()) reject_kind(*this, "a list");
  return std::get<List>(value_);
}

const Config::Object& Config::as_object() const {
  if (!is_object()) reject_kind(*this, "an object");
  return std::get<Object>(value_);
}

const Config* Config::find(std::string_view key) const {
  if (!is_object()) return nullptr;
  for (const auto& [name, value] : as_object()) {
    if (name == key) return &value;
  }
  return nullptr;
}

const Config& Config::at(std::string_view key) const {
  const Config* member = find(key);
  if (member == nullptr) reject_kind(*this, fmt::format("an object with the key \"{}\"", key));
  return *member;
}

Config& Config::set(std::string_view key, Config value) {
  if (is_null()) value_ = Object{};
  if (!is_object()) reject_kind(*this, "an object");
  if (const Config* member = find(key)) {
    const_cast<Config&>(*member) = std::move(value);
  } else {
    std::get<Object>(value_).emplace_back(key, std::move(value));
  }
  return *this;
}

void Config::erase(std::string_view key) {
  if (auto* members = std::get_if<Object>(&value_)) {
    std::erase_if(*members, [&](const auto& member) { return member.first == key; });
  }
}

bool Config::operator==(const Config& other) const {
  if (is_number() && other.is_number()) return as_number() == other.as_number();
  if (!is_object() || !other.is_object()) return value_ == other.value_;
  return as_object().size() == other.as_object().size() && std::ranges::all_of(as_object(), [&](const auto& member) {
           const Config* twin = other.find(member.first);
           return twin != nullptr && *twin == member.second;
         });
}

}  // namespace kerata
