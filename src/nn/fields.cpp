#include "kerata/fields.h"

#include <limits>

#include "core/format.h"

namespace kerata {

Config to_config(const Shape& shape) {
  Config::List sizes;
  for (const std::int64_t size : shape) sizes.push_back(size == kAnySize ? Config() : Config(size));
  return sizes;
}

Config to_config(Size2D size) { return Config::List{size.height, size.width}; }

void from_config(const Config& config, int& value) {
  const std::int64_t number = config.as_integer();
  if (number < std::numeric_limits<int>::min() || number > std::numeric_limits<int>::max()) {
    reject("{} is out of range", number);
  }
  value = static_cast<int>(number);
}

void from_config(const Config& config, Shape& shape) {
  std::vector<std::int64_t> sizes;
  for (const Config& size : config.as_list()) sizes.push_back(size.is_null() ? kAnySize : size.as_integer());
  shape = Shape(std::move(sizes));
}

void from_config(const Config& config, Size2D& size) {
  std::vector<std::int64_t> sizes;
  from_config(config, sizes);
  if (config.is_list() && sizes.size() != 2) reject("expected a number or two, found {}", config.dump());
  size = {sizes.front(), sizes.back()};
}

std::optional<Config> Fields::take(std::string_view key) {
  const Config* member = reading_ ? config_.find(key) : nullptr;
  if (member == nullptr) return std::nullopt;
  Config value = *member;
  config_.erase(key);
  return value;
}

void Fields::fixed(std::string_view key, const Config& value) {
  if (const std::optional<Config> found = take(key); found && !found->is_null() && *found != value) {
    refuse(fmt::format("{}={:.80} is not supported, only {}", key, found->dump(), value.dump()));
  }
}

Config Fields::finish() {
  if (reading_ && !config_.is_null()) {
    for (const auto& [key, value] : config_.as_object()) {
      // An option that a later Keras adds is null where it is not used.
      if (!value.is_null()) refuse(fmt::format("the option {}={:.80} is not supported", key, value.dump()));
    }
  }
  if (!problems_.empty()) throw InputError(join(problems_, "; "));
  return config_;
}

}  // namespace kerata
