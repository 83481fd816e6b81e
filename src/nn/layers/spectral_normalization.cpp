#include "kerata/layers/spectral_normalization.h"

#include "kerata/initializers.h"
#include "nn/layers/checks.h"
#include "nn/layers/spectral_normalization.h"

namespace kerata {
namespace {

Weight kernel_or_embeddings(const Layer& layer) {
  for (const Weight& weight : layer.impl().own_weights()) {
    if (weight.name() == layer.name() + "/kernel" || weight.name() == layer.name() + "/embeddings") return weight;
  }
  reject("the layer {} has no kernel and no embeddings", layer.name());
}

class SpectralNormalizationLayer : public UnaryLayer {
 public:
  SpectralNormalizationLayer() = default;
  SpectralNormalizationLayer(Layer layer, int iterations) : layer_(std::move(layer)), iterations_(iterations) {}

  void describe_options(Fields& fields) override {
    fields("layer", layer_);
    fields("power_iterations", iterations_);
  }

  void check() const override {
    constexpr int kMostIterations = 1000;  // Each is written out in the graph.
    if (!layer_) reject("layer must be a layer, found none");
    if (iterations_ < 1 || iterations_ > kMostIterations) {
      reject("power_iterations must be from 1 to {}, found {}", kMostIterations, iterations_);
    }
  }

  void build(const Shape& input) override {
    layer_.build({input});
    kernel_ = kernel_or_embeddings(layer_);
    vector_u_ = add_weight("vector_u", {1, kernel_.shape()[-1]},
                           {.initializer = initializers::TruncatedNormal({.stddev = 0.02}), .trainable = false});
  }

  Tensor call(const Tensor& x, Call& call) const override {
    if (call.training()) divide_kernel();
    return call.invoke(layer_, {x}).at(0);
  }

  bool takes_integers() const override { return layer_.impl().takes_integers(); }
  std::optional<std::int64_t> index_range() const override { return layer_.impl().index_range(); }
  std::vector<std::pair<std::string, Layer>> sublayers() const override { return {{"layer", layer_}}; }

  const Weight& kernel() const { return kernel_; }

 private:
  void divide_kernel() const {
    const Tensor kernel = stop_gradient(kernel_), matrix = reshape(kernel, {-1, kernel.shape()[-1]});
    Tensor u = vector_u_, v_times_matrix;
    for (int i = 0; i < iterations_; ++i) {
      v_times_matrix = matmul(normalize(matmul(u, transpose(matrix))), matrix);
      u = normalize(v_times_matrix);
    }
    const Tensor is_zero = all(kernel == 0), singular_value = where(is_zero, 1.0, sum(v_times_matrix * u));
    vector_u_.assign(where(is_zero, vector_u_, u));
    // The second term is 0. Through it the weight gets the gradient of its new value, which the optimizer then changes.
    kernel_.assign(kernel / singular_value + (kernel_ - kernel));
  }

  Layer layer_;
  int iterations_ = 1;
  Weight kernel_, vector_u_;
};

const Registration<SpectralNormalizationLayer> spectral_normalization_registration{"SpectralNormalization"};

}  // namespace

Weight normalized_kernel(const Layer& layer) {
  const auto* wrapper = dynamic_cast<const SpectralNormalizationLayer*>(&layer.impl());
  return wrapper != nullptr ? wrapper->kernel() : Weight();
}

SpectralNormalization::SpectralNormalization(const Layer& layer, const SpectralNormalizationOptions& options)
    : Layer(std::make_shared<SpectralNormalizationLayer>(layer, options.power_iterations), options) {}

}  // namespace kerata
