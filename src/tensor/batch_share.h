#pragma once

#include <functional>

#include "kerata/tensor.h"

// A replica computes on its share of a batch, which is padded to one size. That is right only for what treats each row
// by itself, so whatever looks across rows is computed on the real rows of the whole batch instead.
namespace kerata::tensor {

// The batch that a traced function has a share of.
struct BatchShare {
  Tensor valid;           // Bool, for each row of the share: false for padding, which comes last.
  std::int64_t rows = 0;  // The real ones of all replicas.
  Tensors columns{};      // The share itself.
};

struct RowResults {
  Tensors per_row{};  // With the rows of the inputs.
  Tensors sums{};     // This replica's terms of sums over the batch.
};

// It may be traced several times. Some inputs may be undefined or have no axis of rows. `valid` may be undefined too.
using RowPart = std::function<RowResults(const Tensors& inputs, const Tensor& valid)>;

// `part(inputs, valid)`, as if the traced batch had no padding and one replica. Where that takes the number of its
// rows, the trace notes that it serves no other. Where the inputs' rows can no longer be matched with the batch's, and
// that matters, it throws.
RowResults over_batch(const RowPart& part, const Tensors& inputs, const Tensor& valid = {});

// Every replica's share of `x`, one after another.
Tensor all_shares(const Tensor& x);

// Whether `part` looks across the rows of inputs like these, of which only the types are read.
bool looks_across_rows(const RowPart& part, const Tensors& inputs);

// `result`, each row of which depends only on that row of `inputs` and on its place in the whole batch, though its
// graph does not show that.
Tensor row_by_row(const Tensor& result, const Tensors& inputs);

}  // namespace kerata::tensor
