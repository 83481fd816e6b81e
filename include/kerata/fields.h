#pragma once

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kerata/config.h"
#include "kerata/error.h"
#include "kerata/ops.h"

namespace kerata {

/// How an option's type is written in a Keras config. Overload both for a type of your own.
inline Config to_config(const Config& value) { return value; }
Config to_config(const Shape& shape);
Config to_config(Size2D size);
template <class T>
  requires std::is_arithmetic_v<T> || std::same_as<T, std::string>
Config to_config(const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<double>(value);
  } else {
    return value;
  }
}
template <class T>
Config to_config(const std::vector<T>& values) {
  Config::List items;
  for (const T& value : values) items.push_back(to_config(value));
  return items;
}
template <class T>
Config to_config(const std::optional<T>& value) {
  return value ? to_config(*value) : Config();
}

inline void from_config(const Config& config, Config& value) { value = config; }
inline void from_config(const Config& config, bool& value) { value = config.as_bool(); }
inline void from_config(const Config& config, std::int64_t& value) { value = config.as_integer(); }
inline void from_config(const Config& config, double& value) { value = config.as_number(); }
inline void from_config(const Config& config, float& value) { value = static_cast<float>(config.as_number()); }
inline void from_config(const Config& config, std::string& value) { value = config.as_string(); }
void from_config(const Config& config, int& value);
void from_config(const Config& config, Shape& shape);
void from_config(const Config& config, Size2D& size);
template <class T>
void from_config(const Config& config, std::optional<T>& value) {
  if (config.is_null()) return value.reset();
  if constexpr (std::same_as<T, Size2D>) {
    from_config(config, value.emplace(0));
  } else {
    from_config(config, value.emplace());
  }
}
/// A lone value is read as a list of one.
template <class T>
void from_config(const Config& config, std::vector<T>& values) {
  values.clear();
  for (const Config& item : config.is_list() ? config.as_list() : Config::List{config}) {
    from_config(item, values.emplace_back());
  }
}

/// Lets one list of an object's options both write its Keras config and read it. When it reads, a key that the list
/// does not name is refused, so that no option is ignored in silence.
class Fields {
 public:
  /// Writes.
  Fields() : config_(Config::Object{}) {}
  /// Reads `config`.
  explicit Fields(Config config) : config_(std::move(config)), reading_(true) {}

  bool reading() const { return reading_; }

  /// An option. Where a config lacks it, `value` stays as it is.
  template <class T>
  void operator()(std::string_view key, T& value) {
    try {
      if (!reading_) {
        config_.set(key, to_config(value));
      } else if (const std::optional<Config> found = take(key)) {
        from_config(*found, value);
      }
    } catch (const InputError& error) {
      refuse(std::string(key) + ": " + error.what());
    }
  }
  /// An option that is written only where it differs from `usual`. So a class can gain one, and its earlier
  /// checkpoints still match.
  template <class T>
  void unless(std::string_view key, T& value, const std::type_identity_t<T>& usual) {
    if (reading_ || value != usual) (*this)(key, value);
  }
  /// An option that Kerata has only with this value, or null. It is not written.
  void fixed(std::string_view key, const Config& value);
  /// An option that cannot change a result. It is not written.
  void ignored(std::string_view key) { take(key); }

  /// Removes a key from what is left to read, and gives its value. Empty when writing.
  std::optional<Config> take(std::string_view key);
  /// Notes a problem, which `finish` then throws with the others.
  void refuse(std::string problem) { problems_.push_back(std::move(problem)); }

  /// Throws an `InputError` that lists every problem and every key left unread. Gives what was written.
  Config finish();

 private:
  Config config_;
  bool reading_ = false;
  std::vector<std::string> problems_;
};

}  // namespace kerata
