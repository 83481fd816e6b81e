#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "kerata/config.h"
#include "kerata/error.h"
#include "kerata/ops/axis_list.h"
#include "kerata/tensor.h"

// Converts the arguments and results of ops to and from the values that Python would use for them.
// A type of an op's own joins in with `encode` and `decode`, and with `holds_symbol` if it may hold a tensor. An enum
// needs only `keras_names`, and a struct of two to four tensors nothing. `decode` throws an InputError at a misfit.
namespace kerata {

struct Size2D;
enum class Padding;
constexpr auto keras_names(Padding) { return std::array{"valid", "same"}; }

namespace tensor {

// Python's values as JSON, in which `encode` has put a reference in place of each tensor.
struct Values {
  Config config{};
  Tensors tensors{};
};

bool is_tensor(const Config& config);
// The nested lists in a NumPy array or a constant tensor, as Keras writes these. Anything else comes back as it is.
const Config& without_array(const Config& config);
// Nested lists of numbers, by default in the type that NumPy would give them.
Array array_from_lists(const Config& lists, std::optional<DType> dtype = {});
Config array_to_lists(const Array& array);

Config encode(Values& values, const Tensor& x);
inline Config encode(Values& values, const Array& array) { return encode(values, Tensor(array)); }
Config encode(Values& values, const Shape& shape);
Config encode(Values& values, const AxisList& axes);
Config encode(Values& values, const Size2D& size);
Config encode(Values& values, DType dtype);
inline Config encode(Values& /*values*/, const std::string& text) { return text; }
inline Config encode(Values& /*values*/, std::monostate /*none*/) { return {}; }

// A number stays weak. None is an undefined tensor.
void decode(const Values& values, const Config& config, Tensor& x);
void decode(const Values& values, const Config& config, Array& array);
void decode(const Values& values, const Config& config, Shape& shape);
void decode(const Values& values, const Config& config, AxisList& axes);
void decode(const Values& values, const Config& config, Size2D& size);
// 64 bits are narrowed to 32. None is float32.
void decode(const Values& values, const Config& config, DType& dtype);
// None is false.
void decode(const Values& values, const Config& config, bool& truth);
void decode(const Values& values, const Config& config, std::string& text);
void decode(const Values& values, const Config& config, std::monostate& none);

namespace detail {

std::int64_t integer_within(const Config& config, std::int64_t least, std::int64_t most);
// None is the first.
std::size_t place_among(const Config& config, std::span<const char* const> names);
const Config::List& list_of(const Config& config, std::size_t count);
[[noreturn]] void refuse_value(const Config& config);

template <class T>
concept TensorStruct = std::is_aggregate_v<T> && requires(Tensor x) { T{x, x}; };

template <class T>
auto members_of(T& all) {
  if constexpr (requires(Tensor x) { T{x, x, x, x}; }) {
    auto& [a, b, c, d] = all;
    return std::array{&a, &b, &c, &d};
  } else if constexpr (requires(Tensor x) { T{x, x, x}; }) {
    auto& [a, b, c] = all;
    return std::array{&a, &b, &c};
  } else {
    auto& [a, b] = all;
    return std::array{&a, &b};
  }
}

struct AnyOption {
  void operator()(std::string_view /*name*/, auto& /*member*/) const {}
};

template <class T>
concept Options = requires(AnyOption option, T options) { list_options(option, options); };

}  // namespace detail

// What `decode` starts from.
template <class T>
T blank() {
  if constexpr (std::is_default_constructible_v<T>) {
    return T();
  } else {
    return T(0);
  }
}

template <class T>
T decoded(const Values& values, const Config& config) {
  T value = blank<T>();
  decode(values, config, value);
  return value;
}

template <class T>
Config encode(Values& values, const T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<double>(value);
  } else if constexpr (std::is_integral_v<T>) {
    return value;
  } else if constexpr (std::is_enum_v<T>) {
    return keras_names(value).at(static_cast<std::size_t>(value));
  } else {
    Config::List items;
    if constexpr (requires { value.begin(); }) {
      items.reserve(value.size());
      for (const auto& item : value) items.push_back(encode(values, item));
    } else {
      for (const auto* member : detail::members_of(value)) items.push_back(encode(values, *member));
    }
    return items.empty() ? Config() : Config(std::move(items));
  }
}

template <class T>
void decode(const Values& values, const Config& config, T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    value = static_cast<T>(without_array(config).as_number());
  } else if constexpr (std::is_integral_v<T>) {
    constexpr std::int64_t kMost = sizeof(T) < 8 ? std::numeric_limits<T>::max() : INT64_MAX;
    value = static_cast<T>(detail::integer_within(config, std::numeric_limits<T>::min(), kMost));
  } else if constexpr (std::is_enum_v<T>) {
    value = static_cast<T>(detail::place_among(config, keras_names(value)));
  } else {
    const auto members = detail::members_of(value);
    const Config::List& items = detail::list_of(config, members.size());
    for (std::size_t i = 0; i < members.size(); ++i) decode(values, items[i], *members[i]);
  }
}

template <class T>
Config encode(Values& values, const std::optional<T>& value) {
  return value ? encode(values, *value) : Config();
}

template <class T>
void decode(const Values& values, const Config& config, std::optional<T>& value) {
  value.reset();
  if (!config.is_null()) value.emplace(decoded<T>(values, config));
}

// A lone value is a list of one, and None an empty one.
template <class T>
void decode(const Values& values, const Config& config, std::vector<T>& list) {
  list.clear();
  const Config& items = std::is_same_v<T, Tensor> ? config : without_array(config);
  if (items.is_list()) {
    for (const Config& item : items.as_list()) list.push_back(decoded<T>(values, item));
  } else if (!items.is_null()) {
    list.push_back(decoded<T>(values, items));
  }
}

// A lone value stands for each element.
template <class T, std::size_t kCount>
void decode(const Values& values, const Config& config, std::array<T, kCount>& list) {
  const Config& items = without_array(config);
  for (std::size_t i = 0; i < kCount; ++i) {
    decode(values, items.is_list() ? detail::list_of(items, kCount)[i] : config, list[i]);
  }
}

template <class First, class Second>
Config encode(Values& values, const std::pair<First, Second>& pair) {
  return Config::List{encode(values, pair.first), encode(values, pair.second)};
}

template <class First, class Second>
void decode(const Values& values, const Config& config, std::pair<First, Second>& pair) {
  decode(values, detail::list_of(config, 2)[0], pair.first);
  decode(values, detail::list_of(config, 2)[1], pair.second);
}

template <class... Choices>
Config encode(Values& values, const std::variant<Choices...>& value) {
  return std::visit([&](const auto& held) { return encode(values, held); }, value);
}

// The first choice that fits.
template <class... Choices>
void decode(const Values& values, const Config& config, std::variant<Choices...>& value) {
  const auto fits = [&]<class T>(std::type_identity<T>) {
    try {
      value.template emplace<T>(decoded<T>(values, config));
      return true;
    } catch (const InputError&) {
      return false;
    }
  };
  if (!(fits(std::type_identity<Choices>()) || ...)) detail::refuse_value(config);
}

template <class T>
Config encode(Values& values, const std::map<std::string, T>& named) {
  Config members = Config::Object();
  for (const auto& [name, value] : named) members.set(name, encode(values, value));
  return members;
}

template <class T>
void decode(const Values& values, const Config& config, std::map<std::string, T>& named) {
  if (config.is_null()) return;
  for (const auto& [name, value] : config.as_object()) named.emplace(name, decoded<T>(values, value));
}

template <class T>
bool holds_symbol(const T& value) {
  bool found = false;
  if constexpr (std::is_same_v<T, Tensor>) {
    found = value.symbolic() != nullptr;
  } else if constexpr (detail::Options<T>) {
    auto look = [&](std::string_view /*name*/, const auto& member) { found = found || holds_symbol(member); };
    list_options(look, const_cast<T&>(value));
  } else if constexpr (requires { value.has_value(); }) {
    found = value && holds_symbol(*value);
  } else if constexpr (requires { value.valueless_by_exception(); }) {
    found = std::visit([](const auto& held) { return holds_symbol(held); }, value);
  } else if constexpr (requires { value.second; }) {
    found = holds_symbol(value.first) || holds_symbol(value.second);
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& item : value) found = found || holds_symbol(item);
  } else if constexpr (detail::TensorStruct<T>) {
    for (const auto* member : detail::members_of(value)) found = found || holds_symbol(*member);
  }
  return found;
}

}  // namespace tensor
}  // namespace kerata
