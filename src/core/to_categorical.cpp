#include <cmath>

#include "core/format.h"
#include "kerata/array.h"

namespace kerata {

Array to_categorical(const Array& labels, std::int64_t num_classes) {
  if (num_classes < 0) reject("to_categorical: num_classes must not be negative, but is {}", num_classes);
  const std::vector<float> values = labels.to_vector();
  if (num_classes == 0) {
    for (const std::int32_t label : labels.to_vector<std::int32_t>()) {
      num_classes = std::max(num_classes, std::int64_t{label} + 1);
    }
  }
  Shape shape = labels.shape();
  if (shape.rank() > 1 && shape[-1] == 1) shape = shape.slice(0, -1);
  Array one_hot = Array::zeros(shape + Shape{num_classes});
  const std::span<float> out = one_hot.mutable_values();
  for (std::int64_t i = 0; i < std::ssize(values); ++i) {
    const float label = values[i];
    if (!(label >= 0 && label < static_cast<float>(num_classes) && label == std::floor(label))) {
      reject("row {} has the label {}, but labels must be whole numbers from 0 to {}",
             shape.rank() > 1 ? i / shape.slice(1).elements() : i, label, num_classes - 1);
    }
    out[i * num_classes + static_cast<std::int64_t>(label)] = 1;
  }
  return one_hot;
}

}  // namespace kerata
