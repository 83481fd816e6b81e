#pragma once

#include <string>

#include "kerata/loss.h"
#include "tensor/ops/crossentropy.h"
#include "tensor/ops/normalization.h"

namespace kerata {

// A loss that Keras has a class for, with the config keys that those share.
class KerasLoss : public LossImpl {
 public:
  explicit KerasLoss(std::string how_to_reduce) { reduction = std::move(how_to_reduce); }

  void describe(Fields& fields) final;
  void check() const final;
  Targets targets() const override { return Targets::Numbers; }

  // The options that the metric of the same name has too.
  virtual void describe_options(Fields& /*fields*/) {}
  virtual void check_options() const {}
};

// Throws unless `values` has one or more for each row of `y_pred`.
void expect_value_per_row(const Tensor& values, const Tensor& y_pred);

// `x`, which runs over the leading axes of `values`, in a shape that broadcasts to theirs. `what` is its name in
// errors.
Tensor over_leading_axes(const Tensor& x, const Tensor& values, std::string_view what);

}  // namespace kerata
