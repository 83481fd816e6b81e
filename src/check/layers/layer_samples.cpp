#include "check/arrays.h"
#include "check/layers/layer_cases.h"
#include "kerata/layers/dense.h"

namespace kerata::check {

Arrays sample_inputs(const LayerCase& layer_case, std::int64_t rows) {
  Arrays arrays;
  for (const auto& [sample, dtype] : layer_case.inputs) {
    const Shape shape = Shape{rows} + sample;
    const std::uint64_t seed = arrays.size() + 1;
    arrays.push_back(dtype == DType::Float32 ? random_array(shape, seed)
                                             : random_labels(shape, seed, dtype == DType::Bool ? 3 : 5).astype(dtype));
  }
  return arrays;
}

Arrays sample_targets(const LayerCase& layer_case, std::int64_t rows) {
  Arrays arrays;
  for (const Shape& sample : layer_case.outputs)
    arrays.push_back(random_array(Shape{rows} + sample, arrays.size() + 100));
  return arrays;
}

Model sample_model(const LayerCase& layer_case) {
  Symbols inputs, hidden;
  for (const auto& [shape, dtype] : layer_case.inputs) {
    inputs.push_back(Input(shape, {.dtype = dtype}));
    hidden.push_back(dtype == DType::Float32 ? Dense(shape[-1])(inputs.back()) : inputs.back());
  }
  Model model(inputs, layer_case.make().connect(hidden, layer_case.arguments));
  model.compile({.optimizer = "sgd", .loss = "mean_squared_error"});
  return model;
}

}  // namespace kerata::check
