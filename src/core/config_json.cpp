#include <cmath>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/format.h"
#include "kerata/config.h"

namespace kerata {
namespace {

using Json = nlohmann::json;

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

// As in Python, a key that is repeated keeps its first place and takes its last value.
Config::Object without_repeated_keys(Config::Object members) {
  Config::Object unique;
  std::map<std::string, std::size_t> places;
  for (auto& [key, value] : members) {
    const auto [place, is_new] = places.try_emplace(key, unique.size());
    if (is_new) unique.emplace_back(std::move(key), Config());
    unique[place->second].second = std::move(value);
  }
  return unique;
}

// Builds a Config from the parser's events. The parser's own documents take quadratic time for long lists and objects.
class ConfigBuilder final : public nlohmann::json_sax<Json> {
 public:
  Config result() && { return std::move(open_.front().items.front()); }

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(std::int64_t value) override { return add(value); }
  bool number_unsigned(std::uint64_t value) override {
    return std::in_range<std::int64_t>(value) ? add(value) : add(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*text*/) override { return add(value); }
  bool string(std::string& text) override { return add(from_json_string(text)); }
  bool binary(binary_t& /*bytes*/) override { return false; }  // JSON has none.

  bool start_array(std::size_t /*size*/) override { return open(); }
  bool end_array() override { return add(close().items); }
  bool start_object(std::size_t /*size*/) override { return open(); }
  bool key(std::string& name) override {
    open_.back().members.emplace_back(std::move(name), Config());
    return true;
  }
  bool end_object() override { return add(without_repeated_keys(close().members)); }

  bool parse_error(std::size_t /*place*/, const std::string& /*token*/, const Json::exception& error) override {
    reject("not valid JSON: {:.300}", error.what());
  }

 private:
  // A list, or an object once it has a key.
  struct Container {
    Config::List items;
    Config::Object members;
  };

  bool add(Config value) {
    Container& container = open_.back();
    (container.members.empty() ? container.items.emplace_back() : container.members.back().second) = std::move(value);
    return true;
  }
  bool open() {
    if (std::ssize(open_) > kMaxNesting) reject("the JSON is nested more than {} levels deep", kMaxNesting);
    open_.emplace_back();
    return true;
  }
  Container close() {
    Container last = std::move(open_.back());
    open_.pop_back();
    return last;
  }

  std::vector<Container> open_ = std::vector<Container>(1);  // The first holds the document.
};

std::string dump_scalar(const Json& json) { return json.dump(-1, ' ', false, Json::error_handler_t::replace); }

}  // namespace

Config Config::parse(std::string_view json) {
  ConfigBuilder builder;
  Json::sax_parse(quote_non_finite(json), &builder);
  return std::move(builder).result();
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
