#include "nn/layers/numbers.h"

#include <algorithm>

#include "core/format.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

template <Element T>
void collect_numbers(const Config& config, const Shape& shape, int axis, std::vector<T>& values) {
  if (axis == shape.rank()) {
    if (config.is_integer()) return values.push_back(static_cast<T>(config.as_integer()));
    if constexpr (std::is_same_v<T, float>) {
      if (!config.is_bool()) return values.push_back(static_cast<float>(config.as_number()));
    }
    return values.push_back(static_cast<T>(config.as_bool()));
  }
  if (std::ssize(config.as_list()) != shape[axis]) {
    reject("expected lists of one length, {}, found one of {}", shape[axis], config.as_list().size());
  }
  for (const Config& item : config.as_list()) collect_numbers(item, shape, axis + 1, values);
}

Array array_of(const Config& plain, DType dtype) {
  std::vector<std::int64_t> sizes;
  for (const Config* level = &plain; level->is_list(); level = level->as_list().data()) {
    if (level->as_list().empty()) reject("expected numbers, found an empty list");
    sizes.push_back(std::ssize(level->as_list()));
  }
  const Shape shape(std::move(sizes));
  return visit_dtype(dtype, [&]<class T>(T) {
    std::vector<T> values;
    collect_numbers(plain, shape, 0, values);
    return Array(shape, values);
  });
}

// The type that NumPy would give these Python numbers.
DType implied_dtype(const Config& plain) {
  if (!plain.is_list()) return plain.is_bool() ? DType::Bool : plain.is_integer() ? DType::Int32 : DType::Float32;
  DType dtype = DType::Bool;
  for (const Config& item : plain.as_list()) dtype = std::max(dtype, implied_dtype(item));
  return dtype;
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

Array numbers_to_array(const Config& config) { return array_of(plain_numbers(config), DType::Float32); }

Array typed_array(const Config& config) {
  const Config plain = plain_numbers(config);
  const Config* inner = config.find("config");
  const Config* stated = inner != nullptr ? inner->find("dtype") : nullptr;
  return array_of(plain, stated != nullptr ? computed_dtype(stated->as_string()) : implied_dtype(plain));
}

DType computed_dtype(const std::string& name) {
  expect_one_of("dtype", name, {"bool", "uint8", "int32", "int64", "uint32", "float32", "float64"});
  if (name.starts_with("float")) return DType::Float32;
  if (name.starts_with("int")) return DType::Int32;
  return name == "bool" ? DType::Bool : name == "uint8" ? DType::UInt8 : DType::UInt32;
}

}  // namespace kerata
