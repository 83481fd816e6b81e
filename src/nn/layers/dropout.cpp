#include "kerata/layers/dropout.h"

#include <cmath>

#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/layers/data_format.h"

namespace kerata {
namespace {

// What all kinds of dropout share.
class DropoutBase : public UnaryLayer {
 public:
  void describe_options(Fields& fields) override {
    fields("rate", rate_);
    fields("seed", seed_);
  }

  void check() const override { expect_fraction("rate", rate_); }

  bool keeps_mask() const override { return true; }

 protected:
  DropoutBase(double rate, std::optional<std::int64_t> seed) : rate_(rate), seed_(seed) {}

  bool is_active(const Call& call) const { return call.training() && rate_ != 0; }
  double rate() const { return rate_; }
  std::optional<std::int64_t> seed() const { return seed_; }

 private:
  double rate_;
  std::optional<std::int64_t> seed_;
};

class DropoutLayer : public DropoutBase {
 public:
  explicit DropoutLayer(double rate = 0, const DropoutOptions& options = {}) : DropoutBase(rate, options.seed) {
    if (options.noise_shape.rank() > 0) noise_shape_ = options.noise_shape;
  }

  void describe_options(Fields& fields) override {
    DropoutBase::describe_options(fields);
    fields("noise_shape", noise_shape_);
  }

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
    if (!is_active(call)) return x;
    return dropped(x, call.uniform(shape, {.seed = seed(), .per_row = per_row}));
  }

 private:
  // Drops the elements whose uniform `noise` is below the rate.
  virtual Tensor dropped(const Tensor& x, const Tensor& noise) const { return drop(x, noise, rate()); }

  // `noise_shape` with the input's rank.
  Shape noise_pattern(const Shape& input) const {
    if (!noise_shape_) return Shape(std::vector(input.rank(), kAnySize));
    expect_rank_at_least(input, noise_shape_->rank());
    return Shape(std::vector<std::int64_t>(input.rank() - noise_shape_->rank(), 1)) + *noise_shape_;
  }

  std::optional<Shape> noise_shape_;
};

class AlphaDropoutLayer : public DropoutLayer {
 public:
  using DropoutLayer::DropoutLayer;

  void check() const override { expect_below_one("rate", rate()); }

 private:
  Tensor dropped(const Tensor& x, const Tensor& noise) const override {
    constexpr double kLowestSelu = -1.7580993408473766;
    const double scale = 1 / std::sqrt((1 - rate()) * (1 + rate() * kLowestSelu * kLowestSelu));
    return where(noise >= rate(), x, kLowestSelu) * scale - scale * kLowestSelu * rate();
  }
};

class GaussianDropoutLayer : public DropoutBase {
 public:
  explicit GaussianDropoutLayer(double rate = 0, std::optional<std::int64_t> seed = {}) : DropoutBase(rate, seed) {}

  void check() const override { expect_below_one("rate", rate()); }

  Tensor call(const Tensor& x, Call& call) const override {
    if (!is_active(call)) return x;
    return x * (call.normal(x.shape(), {.seed = seed()}) * std::sqrt(rate() / (1 - rate())) + 1.0);
  }
};

template <int Rank>
class SpatialDropoutLayer : public DropoutBase {
 public:
  explicit SpatialDropoutLayer(double rate = 0, const SpatialDropoutOptions& options = {})
      : DropoutBase(rate, options.seed), layout_(options.data_format) {}

  void describe_options(Fields& fields) override {
    DropoutBase::describe_options(fields);
    fields.ignored("noise_shape");  // Some versions write it; none reads it.
    if (Rank > 1) layout_.describe(fields);
  }

  void check() const override {
    DropoutBase::check();
    layout_.check();
    if (Rank == 1 && layout_.channels_first()) reject("data_format: in one dimension, Keras has no channels_first");
  }

  Tensor call(const Tensor& x, Call& call) const override {
    layout_.expect_spatial_rank(x.shape(), Rank);
    if (!is_active(call)) return x;
    Shape shape = x.shape();
    for (const int axis : layout_.spatial_axes(Rank)) shape[axis] = 1;
    return drop(x, call.uniform(shape, {.seed = seed()}), rate());
  }

 private:
  ChannelLayout layout_;
};

const Registration<DropoutLayer> dropout_registration{"Dropout"};
const Registration<AlphaDropoutLayer> alpha_dropout_registration{"AlphaDropout"};
const Registration<GaussianDropoutLayer> gaussian_dropout_registration{"GaussianDropout"};
const Registration<SpatialDropoutLayer<1>> spatial_dropout1d_registration{"SpatialDropout1D"};
const Registration<SpatialDropoutLayer<2>> spatial_dropout2d_registration{"SpatialDropout2D"};
const Registration<SpatialDropoutLayer<3>> spatial_dropout3d_registration{"SpatialDropout3D"};

}  // namespace

Dropout::Dropout(double rate, const DropoutOptions& options)
    : Layer(std::make_shared<DropoutLayer>(rate, options), options) {}

AlphaDropout::AlphaDropout(double rate, const DropoutOptions& options)
    : Layer(std::make_shared<AlphaDropoutLayer>(rate, options), options) {}

GaussianDropout::GaussianDropout(double rate, const GaussianDropoutOptions& options)
    : Layer(std::make_shared<GaussianDropoutLayer>(rate, options.seed), options) {}

SpatialDropout1D::SpatialDropout1D(double rate, const SpatialDropoutOptions& options)
    : Layer(std::make_shared<SpatialDropoutLayer<1>>(rate, options), options) {}

SpatialDropout2D::SpatialDropout2D(double rate, const SpatialDropoutOptions& options)
    : Layer(std::make_shared<SpatialDropoutLayer<2>>(rate, options), options) {}

SpatialDropout3D::SpatialDropout3D(double rate, const SpatialDropoutOptions& options)
    : Layer(std::make_shared<SpatialDropoutLayer<3>>(rate, options), options) {}

}  // namespace kerata
