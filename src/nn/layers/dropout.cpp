#include "kerata/layers/dropout.h"

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/layers/shared_fields.h"

namespace kerata {
namespace {

class DropoutLayer : public UnaryLayer {
 public:
  DropoutLayer() = default;
  DropoutLayer(double rate, const DropoutOptions& options) : rate_(rate), seed_(options.seed) {
    if (options.noise_shape.rank() > 0) noise_shape_ = options.noise_shape;
  }

  void describe_options(Fields& fields) override {
    fields("rate", rate_);
    fields("seed", seed_);
    fields("noise_shape", noise_shape_);
  }

  void check() const override { expect_fraction("rate", rate_); }

  Tensor call(const Tensor& x, Call& call) const override {
    // One row of a pattern is for all rows; any other size there means the batch's, which replicas divide.
    const Shape pattern = noise_pattern(x.shape());
    const bool per_row = pattern.rank() > 0 && pattern[0] != 1;
    Shape shape = x.shape();
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (pattern[axis] == 1) {
        shape[axis] = 1;
      } else if (axis > 0 && pattern[axis] != kAnySize && pattern[axis] != shape[axis]) {
        reject("noise_shape {} cannot be broadcast to the input's shape, {}", *noise_shape_, x.shape());
      }
    }
    if (!call.training() || rate_ == 0) return x;
    return drop(x, call.uniform(shape, {.seed = seed_, .per_row = per_row}), rate_);
  }

  bool keeps_mask() const override { return true; }

 private:
  // `noise_shape` with the input's rank.
  Shape noise_pattern(const Shape& input) const {
    if (!noise_shape_) return Shape(std::vector(input.rank(), kAnySize));
    expect_rank_at_least(input, noise_shape_->rank());
    return Shape(std::vector<std::int64_t>(input.rank() - noise_shape_->rank(), 1)) + *noise_shape_;
  }

  double rate_ = 0;
  std::optional<std::int64_t> seed_;
  std::optional<Shape> noise_shape_;
};

template <int Rank>
class SpatialDropoutLayer : public UnaryLayer {
 public:
  SpatialDropoutLayer() = default;
  SpatialDropoutLayer(double rate, std::optional<std::int64_t> seed) : rate_(rate), seed_(seed) {}

  void describe_options(Fields& fields) override {
    fields("rate", rate_);
    fields("seed", seed_);
    fields.ignored("noise_shape");  // Some versions write it; none reads it.
    if (Rank == 2) describe_data_format(fields);
  }

  void check() const override { expect_fraction("rate", rate_); }

  Tensor call(const Tensor& x, Call& call) const override {
    expect_rank(x.shape(), Rank + 2);
    if (!call.training() || rate_ == 0) return x;
    return drop(x, call.uniform(x.shape().with(1, 1).with(Rank, 1), {.seed = seed_}), rate_);
  }

  bool keeps_mask() const override { return true; }

 private:
  double rate_ = 0;
  std::optional<std::int64_t> seed_;
};

const Registration<DropoutLayer> dropout_registration{"Dropout"};
const Registration<SpatialDropoutLayer<1>> spatial_dropout1d_registration{"SpatialDropout1D"};
const Registration<SpatialDropoutLayer<2>> spatial_dropout2d_registration{"SpatialDropout2D"};

}  // namespace

Dropout::Dropout(double rate, const DropoutOptions& options)
    : Layer(std::make_shared<DropoutLayer>(rate, options), options) {}

SpatialDropout1D::SpatialDropout1D(double rate, const SpatialDropoutOptions& options)
    : Layer(std::make_shared<SpatialDropoutLayer<1>>(rate, options.seed), options) {}

SpatialDropout2D::SpatialDropout2D(double rate, const SpatialDropoutOptions& options)
    : Layer(std::make_shared<SpatialDropoutLayer<2>>(rate, options.seed), options) {}

}  // namespace kerata
