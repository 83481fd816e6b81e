#include "nn/layers/numbers.h"

#include "tensor/python_values.h"

namespace kerata {

Config plain_numbers(const Config& config) {
  if (const Config* inner = config.find("config")) return plain_numbers(*inner);
  if (const Config* value = config.find("value")) return plain_numbers(*value);
  if (!config.is_list()) return config;
  Config::List items;
  for (const Config& item : config.as_list()) items.push_back(plain_numbers(item));
  return items;
}

Array numbers_to_array(const Config& config) {
  Array numbers = tensor::array_from_lists(plain_numbers(config), DType::Float32);
  if (numbers.size() == 0) throw InputError("expected numbers, found an empty list");
  return numbers;
}

}  // namespace kerata
