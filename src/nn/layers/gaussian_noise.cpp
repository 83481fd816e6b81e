#include "kerata/layers/gaussian_noise.h"

#include "nn/layers/checks.h"

namespace kerata {
namespace {

class GaussianNoiseLayer : public UnaryLayer {
 public:
  GaussianNoiseLayer() = default;
  GaussianNoiseLayer(double stddev, std::optional<std::int64_t> seed) : stddev_(stddev), seed_(seed) {}

  void describe_options(Fields& fields) override {
    fields("stddev", stddev_);
    fields("seed", seed_);
  }

  void check() const override { expect_fraction("stddev", stddev_); }

  Tensor call(const Tensor& x, Call& call) const override {
    if (!call.training() || stddev_ == 0) return x;
    return x + call.normal(x.shape(), {.seed = seed_}) * stddev_;
  }

  bool keeps_mask() const override { return true; }

 private:
  double stddev_ = 0;
  std::optional<std::int64_t> seed_;
};

const Registration<GaussianNoiseLayer> gaussian_noise_registration{"GaussianNoise"};

}  // namespace

GaussianNoise::GaussianNoise(double stddev, const GaussianNoiseOptions& options)
    : Layer(std::make_shared<GaussianNoiseLayer>(stddev, options.seed), options) {}

}  // namespace kerata
