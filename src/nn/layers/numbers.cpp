#include "nn/layers/numbers.h"

#include "core/format.h"

namespace kerata {
namespace {

void collect_numbers(const Config& config, const Shape& shape, int axis, std::vector<float>& values) {
  if (axis == shape.rank()) {
    return values.push_back(static_cast<float>(config.is_bool() ? config.as_bool() : config.as_number()));
  }
  if (std::ssize(config.as_list()) != shape[axis]) {
    reject("expected lists of one length, {}, found one of {}", shape[axis], config.as_list().size());
  }
  for (const Config& item : config.as_list()) collect_numbers(item, shape, axis + 1, values);
}

}  // namespace

Config plain_numbers(const Config& config) {
  if (const Config* inner = config.find("config")) return plain_numbers(*inner);
  if (const Config* value = config.find("value")) return plain_numbers(*value);
  if (!config.is_list()) return config;
  Config::List items;
  for (const Config& item : config.as_list()) items.push_back(plain_numbers(item));
  return items;
}

Array numbers_to_array(const Config& config) {
  const Config plain = plain_numbers(config);
  std::vector<std::int64_t> sizes;
  for (const Config* level = &plain; level->is_list(); level = level->as_list().data()) {
    if (level->as_list().empty()) reject("expected numbers, found an empty list");
    sizes.push_back(std::ssize(level->as_list()));
  }
  const Shape shape(std::move(sizes));
  std::vector<float> values;
  collect_numbers(plain, shape, 0, values);
  return {shape, values};
}

}  // namespace kerata
