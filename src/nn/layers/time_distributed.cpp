#include "kerata/layers/time_distributed.h"
#include <algorithm>
#include "core/format.h"
#include "nn/layers/checks.h"

namespace kerata {
namespace {

class TimeDistributedLayer : public UnaryLayer {
 public:
  explicit TimeDistributedLayer(Layer layer = {}) : layer_(std::move(layer)) {}

  void describe_options(Fields& fields) override {
    fields("layer", layer_);
    fields.unless("keras2_masks", keras2_masks_, false);
  }

  void check() const override {
    if (!layer_) reject("layer must be a layer, found none");
  }

  void build(const Shape& input) override {
    expect_rank_at_least(input, 3);
    layer_.build({Shape{kAnySize} + input.slice(2)});
  }

  Tensor call(const Tensor& x, Call& call) const override {
    expect_rank_at_least(x.shape(), 3);
    const Tensor& mask = x.mask();
    const Tensor step_mask = mask.defined() && mask.rank() > 2 ? mask : Tensor();
    const auto apply = [&](const auto& pick) {
      return call.invoke(layer_, {pick(x).with_mask(step_mask.defined() ? pick(step_mask) : Tensor())}).at(0);
    };
    if (call.training() && keeps_statistics()) {
      Tensors steps;
      for (std::int64_t step = 0; step < x.shape()[1]; ++step) {
        steps.push_back(apply([&](const Tensor& all) { return squeeze(slice(all, 1, step, step + 1), 1); }));
      }
      Tensors masks;
      for (const Tensor& step : steps) masks.push_back(step.mask());
      return with_mask(stack(steps, 1), masks[0].defined() ? stack(masks, 1) : Tensor(), mask);
    }
    const Tensor y = apply([](const Tensor& all) { return reshape(all, Shape{-1} + all.shape().slice(2)); });
    const auto by_step = [&](const Tensor& all) { return reshape(all, x.shape().slice(0, 2) + all.shape().slice(1)); };
    return with_mask(by_step(y), y.mask().defined() ? by_step(y.mask()) : Tensor(), mask);
  }

  bool takes_integers() const override { return true; }
  std::optional<std::int64_t> index_range() const override { return layer_.impl().index_range(); }
  std::vector<std::pair<std::string, Layer>> sublayers() const override { return {{"layer", layer_}}; }

 private:
  // Keras 3 drops every mask. Keras 2 passes on the inner layer's, or else the steps of which any part counts.
  Tensor with_mask(const Tensor& y, const Tensor& inner, const Tensor& given) const {
    if (!(inner.defined() || given.defined()) || !keras2_masks_) return y.with_mask({});
    return y.with_mask(inner.defined() ? inner : any(reshape(given, y.shape().slice(0, 2) + Shape{-1}), -1));
  }

  // Keras takes those of each step by itself. Any other layer gets all steps at once.
  bool keeps_statistics() const {
    return layer_.trainable() && !std::ranges::all_of(layer_.weights(), &Weight::trainable);
  }

  Layer layer_;
  bool keras2_masks_ = false;
};

const Registration<TimeDistributedLayer> time_distributed_registration{"TimeDistributed"};

}  // namespace

TimeDistributed::TimeDistributed(const Layer& layer, const LayerOptions& options)
    : Layer(std::make_shared<TimeDistributedLayer>(layer), options) {}

}  // namespace kerata
