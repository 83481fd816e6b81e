#include "nn/layers/category_output.h"
#include "nn/ranges.h"

namespace kerata {

void CategoryOutput::describe(Fields& fields) {
  fields("output_mode", mode);
  if (mode == "binary") mode = "multi_hot";
  fields.fixed("sparse", false);
  if (gives_indices()) fields.ignored("dtype");  // Indices are int32.
}

void CategoryOutput::check() const { expect_one_of("output_mode", mode, {"int", "one_hot", "multi_hot", "count"}); }

Tensor CategoryOutput::encode(const Tensor& indices, std::int64_t count) const {
  if (gives_indices()) return indices;
  const Tensor marks = cast(expand_dims(indices, -1) == arange(count), DType::Float32);
  if (mode == "one_hot") return indices.rank() > 1 && indices.shape()[-1] == 1 ? squeeze(marks, -2) : marks;
  if (indices.rank() != 2)
    reject("the output_mode '{}' needs an input of (batch, values), found {}", mode, indices.shape());
  return mode == "count" ? sum(marks, 1) : max(marks, 1);
}

}  // namespace kerata
