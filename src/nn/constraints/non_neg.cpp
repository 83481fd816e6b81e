#include "kerata/constraints.h"

namespace kerata {
namespace {

struct NonNegConstraint : ConstraintImpl {
  Tensor call(const Tensor& weight) const override { return maximum(weight, 0); }
};

const Registration<NonNegConstraint> non_neg_registration{"NonNeg"};

}  // namespace

NonNeg::NonNeg() : Constraint(std::make_shared<NonNegConstraint>()) {}

}  // namespace kerata
