#include "kerata/layers/merge.h"

#include <algorithm>
#include <numeric>

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "tensor/promotion.h"

namespace kerata {
namespace {

// The inputs with one rank and one type. One that gains axes loses its mask.
Tensors align_for_merge(const Tensors& inputs) {
  if (inputs.empty()) reject("expected at least one input, found none");
  const int rank = std::ranges::max(inputs, {}, &Tensor::rank).rank();
  const DType dtype = tensor::result_type(inputs);
  Tensors aligned;
  for (const Tensor& input : inputs) {
    expect_rank_at_least(input.shape(), 1);
    Tensor x = cast(input, dtype).with_mask(input.mask());
    while (x.rank() < rank) x = expand_dims(x, 1);
    for (std::size_t other = 0; other < aligned.size(); ++other) {
      for (int axis = 0; axis < rank; ++axis) {
        const std::int64_t a = aligned[other].shape()[axis], b = x.shape()[axis];
        if (a == b || a == 1 || b == 1) continue;
        reject("expected inputs whose sizes are equal or 1, found {} and {}", inputs[other].shape(), input.shape());
      }
    }
    aligned.push_back(x);
  }
  return aligned;
}

// Undefined unless every input has a mask.
Tensor union_of_masks(const Tensors& inputs) {
  Tensor result;
  for (const Tensor& x : inputs) {
    if (!x.mask().defined()) return {};
    result = result.defined() ? result | x.mask() : x.mask();
  }
  return result;
}

Tensor merge_sum(const Tensors& inputs) { return std::accumulate(inputs.begin() + 1, inputs.end(), inputs[0]); }

Tensor merge_mean(const Tensors& inputs) { return merge_sum(inputs) / std::ssize(inputs); }

Tensor merge_difference(const Tensors& inputs) {
  if (inputs.size() != 2) reject("expected 2 inputs, found {}", inputs.size());
  return inputs[0] - inputs[1];
}

Tensor merge_product(const Tensors& inputs) {
  Tensor product;
  for (const Tensor& x : inputs) {
    const Tensor factor = x.mask().defined() ? where(aligned_mask(x), x, 1) : x;
    product = product.defined() ? product * factor : factor;
  }
  const Tensor mask = union_of_masks(inputs);
  if (mask.defined()) product = where(aligned_mask(product.with_mask(mask)), product, 0);
  return cast(product, inputs[0].dtype());
}

template <Tensor (*Pick)(const Tensor&, const Tensor&)>
Tensor merge_extreme(const Tensors& inputs) {
  Tensor result = inputs[0];
  for (auto x = inputs.begin() + 1; x != inputs.end(); ++x) {
    // A masked side takes the value of the other.
    const Tensor next = x->mask().defined() ? where(aligned_mask(*x), *x, result) : *x;
    const Tensor last = result.mask().defined() ? where(aligned_mask(result), result, next) : result;
    result = Pick(last, next).with_mask(union_of_masks({result, *x}));
  }
  return result;
}

template <Tensor (*Merge)(const Tensors&)>
class MergeLayer : public LayerImpl {
 public:
  Tensors call(const Tensors& inputs, Call& /*call*/) const override {
    const Tensors aligned = align_for_merge(inputs);
    return {Merge(aligned).with_mask(union_of_masks(aligned))};
  }

  bool takes_integers() const override { return true; }
};

using AddLayer = MergeLayer<merge_sum>;
using SubtractLayer = MergeLayer<merge_difference>;
using MultiplyLayer = MergeLayer<merge_product>;
using AverageLayer = MergeLayer<merge_mean>;
using MaximumLayer = MergeLayer<merge_extreme<maximum>>;
using MinimumLayer = MergeLayer<merge_extreme<minimum>>;

const Registration<AddLayer> add_layer_registration{"Add"};
const Registration<SubtractLayer> subtract_layer_registration{"Subtract"};
const Registration<MultiplyLayer> multiply_layer_registration{"Multiply"};
const Registration<AverageLayer> average_layer_registration{"Average"};
const Registration<MaximumLayer> maximum_layer_registration{"Maximum"};
const Registration<MinimumLayer> minimum_layer_registration{"Minimum"};

}  // namespace

Add::Add(const LayerOptions& options) : Layer(std::make_shared<AddLayer>(), options) {}
Subtract::Subtract(const LayerOptions& options) : Layer(std::make_shared<SubtractLayer>(), options) {}
Multiply::Multiply(const LayerOptions& options) : Layer(std::make_shared<MultiplyLayer>(), options) {}
Average::Average(const LayerOptions& options) : Layer(std::make_shared<AverageLayer>(), options) {}
Maximum::Maximum(const LayerOptions& options) : Layer(std::make_shared<MaximumLayer>(), options) {}
Minimum::Minimum(const LayerOptions& options) : Layer(std::make_shared<MinimumLayer>(), options) {}

}  // namespace kerata
