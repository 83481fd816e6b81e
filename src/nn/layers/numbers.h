#pragma once

#include <optional>
#include <string_view>

#include "kerata/fields.h"

// Numbers in configs: one, or nested lists, which Keras may have wrapped as a NumPy array or a tensor.
namespace kerata {

// Without the wrapping.
Config plain_numbers(const Config& config);
// As float32. Throws an InputError if the lists are ragged or hold anything but numbers.
Array numbers_to_array(const Config& config);

// Lists an option that is made of numbers.
template <class T>
void describe_numbers(Fields& fields, std::string_view key, T& value) {
  if (!fields.reading()) return fields(key, value);
  try {
    if (const std::optional<Config> found = fields.take(key)) from_config(plain_numbers(*found), value);
  } catch (const InputError& error) {
    fields.refuse(std::string(key) + ": " + error.what());
  }
}

}  // namespace kerata
