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

Tensor joint_softmax(const Tensor& x, const Axes& axes) {
  return axes.size() == 1 ? softmax(x, axes[0] - x.rank()) : exp(joint_log_softmax(x, axes));
}

Tensor joint_log_softmax(const Tensor& x, const Axes& axes) {
  const Tensor shifted = x - stop_gradient(max(x, axes, true));
  return shifted - log(sum(exp(shifted), axes, true));
}

Initializer derived_initializer(DerivedInitializer::Values values) {
  return std::make_shared<DerivedInitializer>(std::move(values));
}

Tensor drop(const Tensor& x, const Tensor& noise, double rate) {
  const double scale = rate < 1 ? 1 / (1 - rate) : 0;
  return where(noise >= rate, x * scale, 0.0);
}

}  // namespace kerata
