#include "train/serving/inference.h"
#include <algorithm>
#include "core/format.h"
#include "train/model_impl.h"

namespace kerata::train {

tensor::TensorFunction inference_of(const Model& model) {
  return [model](const Tensors& x) {
    ForwardPass pass;
    return model.compute(x, {.training = false}, pass);
  };
}

graph::Types declared_rows(const Model& model) {
  if (model.inputs().empty()) reject("its input's shape is not known yet; start it with an Input, or fit it first");
  graph::Types rows;
  for (const Symbol& input : model.inputs()) rows.push_back({input.dtype(), input.shape().slice(1)});
  return rows;
}

graph::Types with_given_shapes(graph::Types rows, const Shapes& given) {
  if (!given.empty() && given.size() != rows.size())
    reject("it has {} input(s), but input_shapes has {}", rows.size(), given.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const Shape shape = given.empty() ? rows[i].shape : given[i];
    const auto fits = [](std::int64_t size, std::int64_t wanted) {
      return (size > 0 || size == kAnySize) && (wanted == kAnySize || size == wanted);
    };
    if (!std::ranges::equal(shape, rows[i].shape, fits))
      reject("a row of input {} has the shape {}, so it cannot be {}", i, rows[i].shape, shape);
    rows[i].shape = shape;
  }
  return rows;
}

graph::Types as_batches(graph::Types rows) {
  for (graph::Type& row : rows) row.shape = Shape{kAnySize} + row.shape;
  return rows;
}

}  // namespace kerata::train
