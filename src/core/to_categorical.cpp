#include <algorithm>

#include "core/format.h"
#include "core/value_checks.h"
#include "kerata/array.h"

namespace kerata {

Array to_categorical(const Array& labels, std::int64_t num_classes) {
  if (num_classes < 0) reject("to_categorical: num_classes must not be negative, but is {}", num_classes);
  const std::vector<std::int32_t> values = labels.to_vector<std::int32_t>();
  if (num_classes == 0) {
    for (const std::int32_t label : values) num_classes = std::max(num_classes, std::int64_t{label} + 1);
  }
  check_indices(labels, num_classes, "the labels", "label");
  Shape shape = labels.shape();
  if (shape.rank() > 1 && shape[-1] == 1) shape = shape.slice(0, -1);
  Array one_hot = Array::zeros(shape + Shape{num_classes});
  const std::span<float> out = one_hot.mutable_values();
  for (std::int64_t i = 0; i < std::ssize(values); ++i) out[i * num_classes + values[i]] = 1;
  return one_hot;
}

}  // namespace kerata
