#include "kerata/layers/time_distributed.h"
#include <algorithm>
#include <atomic>
#include "core/format.h"
#include "nn/layers/checks.h"

namespace kerata {
namespace {

class TimeDistributedLayer : public UnaryLayer {
 public:
  explicit TimeDistributedLayer(Layer layer = {}) : layer_(std::move(layer)) {}

  void describe_options(Fields& fields) override {
    fields("layer", layer_);
    if (fields.take("from_keras2")) is_from_keras2_ = true;
    // Only where it matters, since Keras 3 then refuses the file.
    if (!fields.reading() && masked_in_keras2_) fields("from_keras2", is_from_keras2_);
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
    if (mask.defined() && is_from_keras2_) masked_in_keras2_ = true;
    const Tensor step_mask = mask.defined() && mask.rank() > 2 ? mask : Tensor();
    const auto apply = [&](const auto& pick) {
      return call.invoke(layer_, {pick(x).with_mask(step_mask.defined() ? pick(step_mask) : Tensor())}).at(0);
    };
    if (call.training() && keeps_statistics()) {
      Tensors steps;
      for (std::int64_t step = 0; step < x.shape()[1]; ++step) {
        steps.push_back(apply([&](const Tensor& all) { return squeeze(slice(all, 1, step, step + 1), 1); }));
      }
      return stack(steps, 1);
    }
    const Tensor y = apply([](const Tensor& all) { return reshape(all, Shape{-1} + all.shape().slice(2)); });
    return reshape(y, x.shape().slice(0, 2) + y.shape().slice(1));
  }

  bool keeps_mask() const override { return is_from_keras2_; }
  bool takes_integers() const override { return true; }
  std::optional<std::int64_t> index_range() const override { return layer_.impl().index_range(); }
  std::vector<std::pair<std::string, Layer>> sublayers() const override { return {{"layer", layer_}}; }

 private:
  // Keras takes those of each step by itself. Any other layer gets all steps at once.
  bool keeps_statistics() const {
    return layer_.trainable() && !std::ranges::all_of(layer_.weights(), &Weight::trainable);
  }

  Layer layer_;
  bool is_from_keras2_ = false;  // That passes a mask on, which Keras 3 drops.
  mutable std::atomic<bool> masked_in_keras2_ = false;
};

const Registration<TimeDistributedLayer> time_distributed_registration{"TimeDistributed"};

}  // namespace

TimeDistributed::TimeDistributed(const Layer& layer, const LayerOptions& options)
    : Layer(std::make_shared<TimeDistributedLayer>(layer), options) {}

}  // namespace kerata
