#include "kerata/layers/normalization.h"

#include <cmath>
#include <limits>

#include "kerata/dataset.h"
#include "nn/layers/checks.h"
#include "nn/layers/numbers.h"

namespace kerata {
namespace {

// The mean and variance of each feature of the arrays added so far, by Welford's method.
class RunningMoments {
 public:
  RunningMoments(Axes axes, Shape features)
      : axes_(std::move(axes)), features_(std::move(features)), moments_(features_.elements()) {}

  void add(const Array& data) {
    const Shape pattern = broadcast_shape(data.shape(), axes_, features_);
    const std::vector<std::int64_t> feature_of = features_of_row(data.shape(), pattern);
    // A row at a time, so that 8-bit data is never converted whole.
    for (std::int64_t row = 0; row < data.rows(); ++row) {
      const Array values = data.slice(row, row + 1).astype(DType::Float32);
      for (std::size_t i = 0; const double value : values.values()) {
        auto& [count, mean, squares] = moments_[feature_of[i++]];
        const double distance = value - mean;
        mean += distance / ++count;
        squares += distance * (value - mean);
      }
    }
  }

  // The mean and the variance.
  std::pair<Array, Array> result() const {
    std::vector<float> means, variances;
    for (const auto& [count, mean, squares] : moments_) {
      if (!std::isfinite(squares))
        reject("expected finite data to adapt to, found NaN or infinity in feature {}", means.size());
      if (squares / count > std::numeric_limits<float>::max()) {
        reject("the variance of feature {} is too large for float32; scale the data down first", means.size());
      }
      means.push_back(static_cast<float>(mean));
      // A variance of 0 would multiply any other value of a constant feature by ten million.
      variances.push_back(squares == 0 ? 1.0F : static_cast<float>(squares / count));
    }
    return {Array(features_, means), Array(features_, variances)};
  }

 private:
  struct Moments {
    double count = 0, mean = 0, squares = 0;
  };

  // For each element of a row, its place in an array of the shape `pattern` that is broadcast over the rows.
  static std::vector<std::int64_t> features_of_row(const Shape& shape, const Shape& pattern) {
    std::vector<std::int64_t> places{0};
    for (int axis = 1; axis < shape.rank(); ++axis) {
      std::vector<std::int64_t> longer;
      for (const std::int64_t place : places) {
        for (std::int64_t i = 0; i < shape[axis]; ++i) longer.push_back(place * pattern[axis] + i % pattern[axis]);
      }
      places = std::move(longer);
    }
    return places;
  }

  Axes axes_;
  Shape features_;
  std::vector<Moments> moments_;
};

class NormalizationLayer : public UnaryLayer {
 public:
  explicit NormalizationLayer(const NormalizationOptions& options = {})
      : axes_(options.axis),
        given_mean_(statistic(options.mean)),
        given_variance_(statistic(options.variance)),
        invert_(options.invert) {}

  void describe_options(Fields& fields) override {
    std::optional<Axes> axes = axes_;
    fields("axis", axes);
    axes_ = axes.value_or(Axes{});
    describe_numbers(fields, "mean", given_mean_);
    describe_numbers(fields, "variance", given_variance_);
    fields("invert", invert_);
  }

  void check() const override {
    if (given_mean_.is_null() != given_variance_.is_null())
      reject("expected both mean and variance or neither, found one");
    if (adapts()) return;
    const Shape mean = numbers_to_array(given_mean_).shape(), variance = numbers_to_array(given_variance_).shape();
    if (mean != variance) reject("expected mean and variance of one shape, found {} and {}", mean, variance);
  }

  void build(const Shape& input) override {
    features_ = sizes_along(input, feature_axes(input, axes_));
    if (!adapts()) return;
    mean_ = add_weight("mean", features_, {.initializer = "zeros", .trainable = false});
    variance_ = add_weight("variance", features_, {.initializer = "ones", .trainable = false});
    add_weight("count", {}, {.initializer = "zeros", .trainable = false});  // Unused, but a part of Keras's files.
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Shape shape = broadcast_shape(x.shape(), feature_axes(x.shape(), axes_), features_);
    const auto spread = [&](const Weight& adapted, const Config& given) {
      return reshape(adapts() ? adapted.value() : broadcast_to(numbers_to_array(given), features_), shape);
    };
    const Tensor mean = spread(mean_, given_mean_);
    const Tensor deviation = maximum(sqrt(spread(variance_, given_variance_)), 1e-7);
    return invert_ ? mean + x * deviation : (x - mean) / deviation;
  }

  bool keeps_mask() const override { return true; }

  RunningMoments start_adapting(const Shape& input) const {
    if (!adapts()) reject("mean and variance were given, so there is nothing to adapt");
    return {feature_axes(input, axes_), features_};
  }

  void finish_adapting(const RunningMoments& moments) const {
    const auto [mean, variance] = moments.result();
    mean_.assign(mean);
    variance_.assign(variance);
  }

 private:
  static Config statistic(const std::vector<double>& values) {
    if (values.empty()) return {};
    return values.size() == 1 ? Config(values[0]) : to_config(values);
  }

  bool adapts() const { return given_mean_.is_null(); }

  Axes axes_;
  Config given_mean_, given_variance_;
  bool invert_;
  Shape features_;
  Weight mean_, variance_;
};

const Registration<NormalizationLayer> normalization_registration{"Normalization"};

}  // namespace

Normalization::Normalization(const NormalizationOptions& options)
    : Layer(std::make_shared<NormalizationLayer>(options), options) {}

void Normalization::adapt(const Array& data) const { adapt(Dataset::from_arrays(data).batch(1024)); }

void Normalization::adapt(const Dataset& data) const {
  const auto& layer = dynamic_cast<const NormalizationLayer&>(impl());
  with_context(name(), [&] {
    if (data.is_endless()) reject("expected a data set with an end to adapt to, found one that repeats for ever");
    std::optional<RunningMoments> moments;
    for (const Batch& batch : data.iterate(0, 0)) {
      const Array& x = batch.x.at(0);
      if (!moments) {
        build({x.shape().with(0, kAnySize)});
        moments = layer.start_adapting(x.shape());
      }
      moments->add(x);
    }
    if (!moments) reject("expected data to adapt to, found no rows");
    layer.finish_adapting(*moments);
  });
}

}  // namespace kerata
