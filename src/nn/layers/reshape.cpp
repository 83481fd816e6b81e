#include "kerata/layers/reshape.h"

#include <algorithm>

#include "nn/layers/checks.h"

namespace kerata {
namespace {

class ReshapeLayer : public UnaryLayer {
 public:
  explicit ReshapeLayer(const Shape& target = {}) : target_(target.sizes()) {}

  void describe_options(Fields& fields) override { fields("target_shape", target_); }

  void check() const override {
    if (std::ranges::count(target_, -1) > 1) reject("target_shape may hold -1 once, found it more often");
    for (const std::int64_t size : target_) {
      if (size != -1) expect_size("each size of target_shape", size);
    }
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    expect_rank_at_least(x.shape(), 1);
    const Shape sample = x.shape().slice(1);
    std::vector<std::int64_t> sizes = target_;
    if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
      *open = 1;
      *open = sample.elements() / Shape(sizes).elements();
    }
    if (Shape(sizes).elements() != sample.elements()) {
      reject("expected samples that fit target_shape {}, found {}, with {} elements", Shape(target_), sample,
             sample.elements());
    }
    return reshape(x, Shape{x.shape()[0]} + Shape(sizes));
  }

  bool takes_integers() const override { return true; }

 private:
  std::vector<std::int64_t> target_;  // Not a Shape, whose -1 is written as null.
};

const Registration<ReshapeLayer> reshape_registration{"Reshape"};

}  // namespace

Reshape::Reshape(const Shape& target_shape, const LayerOptions& options)
    : Layer(std::make_shared<ReshapeLayer>(target_shape), options) {}

}  // namespace kerata
