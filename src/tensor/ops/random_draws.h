#pragma once

#include <functional>

#include "kerata/ops/random.h"
#include "tensor/python_values.h"
#include "tensor/random_bits.h"

namespace kerata::random {

// Independent tensors of one shape, which all follow from one seed.
class Draws {
 public:
  Draws(const Shape& shape, const Seed& seed);

  Tensor bits();
  // From 0 up to, but not including, 1.
  Tensor uniform();
  // The same without 0.
  Tensor open_uniform();
  Tensor normal();

  // In the body of a loop: others, which differ in each of its iterations.
  Draws for_iteration();

 private:
  Tensor places_;
  tensor::RandomKey key_;
};

// What `make` gives from such draws. Also outside a trace it is one program, which stores no step of the hash.
Tensor from_draws(const Shape& shape, Seed seed, const std::function<Tensor(Draws&)>& make);

void expect_float_draw(DType dtype);

Config encode(tensor::Values& values, const Seed& seed);
void decode(const tensor::Values& values, const Config& config, Seed& seed);

}  // namespace kerata::random
