#pragma once

#include <string>

#include "kerata/loss.h"

namespace kerata {

// What Keras adds to keep clear of log(0) and of division by 0.
inline constexpr double kKerasEpsilon = 1e-7;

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

// The logits, for whatever was told `from_logits`: a softmax or a sigmoid is never applied twice.
Tensor logits_of(const Tensor& y_pred);

// What each row of `scores` gives the class that `labels` names.
Tensor score_of_class(const Tensor& scores, const Tensor& labels);

// Throws unless `values` has one or more for each row of `y_pred`.
void expect_value_per_row(const Tensor& values, const Tensor& y_pred);

// `x`, which runs over the leading axes of `values`, in a shape that broadcasts to theirs. `what` is its name in
// errors.
Tensor over_leading_axes(const Tensor& x, const Tensor& values, std::string_view what);

}  // namespace kerata
