#include "nn/layers/computations.h"
#include <algorithm>
#include <map>
#include "core/format.h"
#include "nn/names.h"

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

Initializer drawn_as_matrix(const Initializer& given, std::int64_t rows) {
  return derived_initializer([=](const Shape& shape, std::uint32_t seed) {
    return given.impl().call({rows, shape.elements() / rows}, seed).reshape(shape);
  });
}

std::vector<std::pair<std::string, Layer>> listed_layers(const std::string& attribute,
                                                         const std::vector<Layer>& layers) {
  std::vector<std::pair<std::string, Layer>> named;
  std::map<std::string, int> counts;
  for (const Layer& layer : layers) {
    const std::string stem = attribute + "/" + nn::to_snake_case(nn::display_name(layer.impl()));
    const int count = counts[stem]++;
    named.emplace_back(count == 0 ? stem : fmt::format("{}_{}", stem, count), layer);
  }
  return named;
}

Initializer with_unit_forget_bias(const Initializer& given) {
  return derived_initializer([given](const Shape& shape, std::uint32_t seed) {
    Array bias = given.impl().call(shape, seed);
    const std::int64_t units = shape[0] / 4;
    std::ranges::fill(bias.mutable_values().subspan(units, units), 1.0F);
    return bias;
  });
}

}  // namespace kerata
