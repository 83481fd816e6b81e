#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "core/format.h"
#include "kerata/config.h"

namespace kerata {
namespace {

using Json = nlohmann::ordered_json;

constexpr int kMaxNesting = 200;

// Python writes NaN and Infinity bare, which JSON forbids. They pass the parser as strings that start with a NUL.
std::string quote_non_finite(std::string_view json) {
  std::string quoted;
  bool in_string = false;
  for (std::size_t i = 0; i < json.size(); ++i) {
    if (!in_string) {
      for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
        if (!json.substr(i).starts_with(word)) continue;
        quoted += fmt::format(R"("\u0000{}")", word);
        i += word.size();
      }
      if (i == json.size()) break;
    }
    quoted += json[i];
    if (json[i] == '"') in_string = !in_string;
    if (json[i] == '\\' && i + 1 < json.size()) quoted += json[++i];
  }
  return quoted;
}

Config from_json_string(const std::string& text) {
  using namespace std::string_view_literals;
  using Limits = std::numeric_limits<double>;
  if (text == "\0NaN"sv) return Limits::quiet_NaN();
  if (text == "\0Infinity"sv) return Limits::infinity();
  if (text == "\0-Infinity"sv) return -Limits::infinity();
  return text;
}

Config from_json(const Json& json) {
  if (json.is_boolean()) return json.get<bool>();
  if (json.is_number_integer()) return json.get<std::int64_t>();
  if (json.is_number()) return json.get<double>();
  if (json.is_string()) return from_json_string(json.get<std::string>());
  if (json.is_array()) {
    Config::List items;
    for (const Json& item : json) items.push_back(from_json(item));
    return items;
  }
  if (!json.is_object()) return {};
  Config::Object members;
  for (const auto& [key, value] : json.items()) members.emplace_back(key, from_json(value));
  return members;
}

std::string dump_scalar(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

Config Config::parse(std::string_view json) {
  try {
    return from_json(Json::parse(quote_non_finite(json), [](int depth, Json::parse_event_t, Json&) {
      if (depth > kMaxNesting) reject("the JSON is nested more than {} levels deep", kMaxNesting);
      return true;
    }));
  } catch (const Json::exception& error) {
    reject("not valid JSON: {:.300}", error.what());
  }
}

std::string Config::dump() const {
  if (is_null()) return "null";
  if (is_bool()) return as_bool() ? "true" : "false";
  if (is_integer()) return std::to_string(as_integer());
  if (is_string()) return dump_scalar(as_string());
  if (is_number()) {
    if (std::isnan(as_number())) return "NaN";
    if (std::isinf(as_number())) return as_number() > 0 ? "Infinity" : "-Infinity";
    return dump_scalar(as_number());
  }
  std::vector<std::string> parts;
  if (is_list()) {
    for (const Config& item : as_list()) parts.push_back(item.dump());
    return fmt::format("[{}]", join(parts));
  }
  for (const auto& [key, value] : as_object()) parts.push_back(fmt::format("{}: {}", dump_scalar(key), value.dump()));
  return fmt::format("{{{}}}", join(parts));
}

}  // namespace kerata
