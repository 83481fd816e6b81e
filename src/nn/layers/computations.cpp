#include "nn/layers/computations.h"

namespace kerata {
namespace {

class DerivedInitializer : public InitializerImpl {
 public:
  using Values = std::function<Array(const Shape&, std::uint32_t)>;

  explicit DerivedInitializer(Values values) : values_(std::move(values)) {}
  Array call(const Shape& shape, std::uint32_t seed) const override { return values_(shape, seed); }

 private:
  Values values_;
};

}  // namespace

Tensor aligned_mask(const Tensor& x) {
  Tensor mask = x.mask();
  while (mask.defined() && mask.rank() < x.rank()) mask = expand_dims(mask, -1);
  return mask;
}

Initializer derived_initializer(DerivedInitializer::Values values) {
  return std::make_shared<DerivedInitializer>(std::move(values));
}

Tensor drop(const Tensor& x, const Tensor& noise, double rate) {
  const double scale = rate < 1 ? 1 / (1 - rate) : 0;
  return where(noise >= rate, x * scale, 0.0);
}

}  // namespace kerata
