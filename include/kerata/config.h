#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace kerata {

/// A JSON value: the form in which Keras describes layers, losses and optimizers. Objects keep their order.
class Config {
 public:
  using List = std::vector<Config>;
  using Object = std::vector<std::pair<std::string, Config>>;

  Config();
  Config(bool value);
  Config(std::int64_t value);
  template <std::integral T>
  Config(T value) : Config(static_cast<std::int64_t>(value)) {}
  Config(double value);
  Config(std::string value);
  Config(const char* value);
  Config(List items);
  Config(Object members);
  Config(const Config&);
  Config(Config&&) noexcept;
  Config& operator=(const Config&);
  Config& operator=(Config&&) noexcept;
  ~Config();

  /// Reads JSON, with Python's `NaN` and `Infinity`. Nesting is limited to 200 levels.
  static Config parse(std::string_view json);
  /// JSON on one line, with Python's `NaN` and `Infinity`.
  std::string dump() const;

  bool is_null() const;
  bool is_bool() const;
  bool is_integer() const;
  /// True for an integer too.
  bool is_number() const;
  bool is_string() const;
  bool is_list() const;
  bool is_object() const;

  /// Each throws an `InputError` if the value is of another kind.
  bool as_bool() const;
  std::int64_t as_integer() const;
  double as_number() const;
  const std::string& as_string() const;
  const List& as_list() const;
  const Object& as_object() const;

  /// The member, or null if this is no object or has no such key.
  const Config* find(std::string_view key) const;
  /// The member. Throws if there is none.
  const Config& at(std::string_view key) const;
  /// Adds or replaces a member. A null value becomes an object.
  Config& set(std::string_view key, Config value);
  /// Removes the member, if there is one.
  void erase(std::string_view key);

  /// Numbers compare by value, and objects in any order.
  bool operator==(const Config& other) const;

 private:
  std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Object> value_;
};

}  // namespace kerata
