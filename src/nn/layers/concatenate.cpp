#include "kerata/layers/concatenate.h"

#include <algorithm>

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"

namespace kerata {
namespace {

class ConcatenateLayer : public LayerImpl {
 public:
  explicit ConcatenateLayer(int axis = -1) : axis_(axis) {}

  void describe_options(Fields& fields) override { fields("axis", axis_); }

  Tensors call(const Tensors& inputs, Call& /*call*/) const override {
    if (inputs.empty()) reject("expected at least one input, found none");
    const Shape& first = inputs[0].shape();
    const int axis = feature_axes(first, {axis_})[0];
    for (const Tensor& x : inputs) {
      if (x.rank() != first.rank() || x.shape().with(axis, 0) != first.with(axis, 0)) {
        reject("expected inputs that differ only on axis {}, found {} and {}", axis_, first, x.shape());
      }
    }
    return {concatenate(inputs, axis).with_mask(joined_mask(inputs, axis))};
  }

  bool takes_integers() const override { return true; }

 private:
  // Features joined into one step keep it if any of them does.
  static Tensor joined_mask(const Tensors& inputs, int axis) {
    if (std::ranges::none_of(inputs, [](const Tensor& x) { return x.mask().defined(); })) return {};
    Tensors masks;
    for (const Tensor& x : inputs) {
      const Tensor mask = x.mask().defined() ? any(aligned_mask(x), -1, true) : ones({}, DType::Bool);
      masks.push_back(broadcast_to(mask, x.shape().with(-1, 1)));
    }
    return any(concatenate(masks, axis), -1);
  }

  int axis_;
};

const Registration<ConcatenateLayer> concatenate_registration{"Concatenate"};

}  // namespace

Concatenate::Concatenate(const ConcatenateOptions& options)
    : Layer(std::make_shared<ConcatenateLayer>(options.axis), options) {}

}  // namespace kerata
