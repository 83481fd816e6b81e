#include "kerata/layers/rescaling.h"

#include "nn/layers/checks.h"
#include "nn/layers/numbers.h"

namespace kerata {
namespace {

class RescalingLayer : public UnaryLayer {
 public:
  RescalingLayer() = default;
  RescalingLayer(Config scale, double offset) : scale_(std::move(scale)), offset_(offset) {}

  void describe_options(Fields& fields) override {
    describe_numbers(fields, "scale", scale_);
    describe_numbers(fields, "offset", offset_);
  }

  void check() const override {
    with_context("scale", [&] { numbers_to_array(scale_); });
    with_context("offset", [&] { numbers_to_array(offset_); });
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    return x * Tensor(numbers_to_array(scale_)) + Tensor(numbers_to_array(offset_));
  }

  bool keeps_mask() const override { return true; }

 private:
  Config scale_, offset_ = 0.0;
};

const Registration<RescalingLayer> rescaling_registration{"Rescaling"};

}  // namespace

Rescaling::Rescaling(double scale, const RescalingOptions& options)
    : Layer(std::make_shared<RescalingLayer>(scale, options.offset), options) {}

Rescaling::Rescaling(const std::vector<double>& scale, const RescalingOptions& options)
    : Layer(std::make_shared<RescalingLayer>(to_config(scale), options.offset), options) {}

}  // namespace kerata
