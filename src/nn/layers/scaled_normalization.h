#pragma once

#include <utility>

#include "kerata/layer.h"

namespace kerata {

// The base of the normalizations that end with a learned scale, gamma, and offset, beta. Either may be left out.
template <class Options>
class ScaledNormalization : public UnaryLayer {
 public:
  explicit ScaledNormalization(Options options = {}) : options_(std::move(options)) {}

  bool keeps_mask() const override { return true; }

 protected:
  void describe_gamma_and_beta(Fields& fields) {
    fields("center", options_.center);
    fields("scale", options_.scale);
    fields("beta_initializer", options_.beta_initializer);
    fields("gamma_initializer", options_.gamma_initializer);
    fields("beta_regularizer", options_.beta_regularizer);
    fields("gamma_regularizer", options_.gamma_regularizer);
    fields("beta_constraint", options_.beta_constraint);
    fields("gamma_constraint", options_.gamma_constraint);
  }

  void add_gamma(const Shape& shape) {
    gamma_ =
        add_weight("gamma", shape, {options_.gamma_initializer, options_.gamma_regularizer, options_.gamma_constraint});
  }
  void add_beta(const Shape& shape) {
    beta_ = add_weight("beta", shape, {options_.beta_initializer, options_.beta_regularizer, options_.beta_constraint});
  }

  // In the shape in which they are broadcast. Undefined if they were not added.
  Tensor gamma(const Shape& shape) const { return gamma_.defined() ? reshape(gamma_, shape) : Tensor(); }
  Tensor beta(const Shape& shape) const { return beta_.defined() ? reshape(beta_, shape) : Tensor(); }

  Options options_;

 private:
  Weight gamma_, beta_;
};

}  // namespace kerata
