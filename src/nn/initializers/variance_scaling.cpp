#include <cmath>

#include "kerata/initializers.h"
#include "nn/initializers/draws.h"
#include "nn/ranges.h"

namespace kerata::initializers {
namespace {

class VarianceScalingInitializer : public RandomInitializer {
 public:
  explicit VarianceScalingInitializer(VarianceScalingOptions options = {})
      : RandomInitializer(options.seed), options_(std::move(options)) {}

  void describe(Fields& fields) override {
    describe_fans(fields);
    fields("scale", options_.scale);
    fields("mode", options_.mode);
    fields("distribution", options_.distribution);
  }

  void check() const override {
    expect_positive("scale", options_.scale);
    expect_one_of("mode", options_.mode, {"fan_in", "fan_out", "fan_avg"});
    expect_one_of("distribution", options_.distribution,
                  {"truncated_normal", "normal", "untruncated_normal", "uniform"});
  }

 protected:
  void describe_fans(Fields& fields) {
    RandomInitializer::describe(fields);
    // Only the latest versions of Keras 3 know these keys.
    fields.unless("input_axes", options_.input_axes, {});
    fields.unless("output_axes", options_.output_axes, {});
  }

 private:
  std::pair<double, double> fans(const Shape& shape) const {
    if (options_.input_axes && options_.output_axes) {
      const auto size = [&](const Axes& axes) {
        double product = 1;
        for (const int axis : axes) product *= shape[axis];
        return product;
      };
      return {size(*options_.input_axes), size(*options_.output_axes)};
    }
    if (shape.rank() < 2) return {shape.elements(), shape.elements()};
    const double window = shape.slice(0, shape.rank() - 2).elements();
    return {window * shape[-2], window * shape[-1]};
  }

  Array draw(const Shape& shape, std::uint64_t seed) const override {
    const auto [in, out] = fans(shape);
    const double fan = options_.mode == "fan_in" ? in : options_.mode == "fan_out" ? out : (in + out) / 2;
    const double stddev = std::sqrt(options_.scale / std::max(1.0, fan));
    if (options_.distribution == "uniform") {
      const double limit = std::sqrt(3.0) * stddev;
      return draw_uniform(shape, seed, -limit, limit);
    }
    if (options_.distribution == "untruncated_normal") return draw_normal(shape, seed, 0, stddev);
    constexpr double kTruncatedStddev = 0.87962566103423978;  // Of a standard normal, cut off at -2 and 2.
    return draw_truncated_normal(shape, seed, 0, stddev / kTruncatedStddev);
  }

  VarianceScalingOptions options_;
};

enum class Author { Glorot, He, Lecun };
enum class Spread { Uniform, Normal };

template <Author kAuthor, Spread kSpread>
struct NamedScaling : VarianceScalingInitializer {
  explicit NamedScaling(const FanOptions& options = {})
      : VarianceScalingInitializer({.scale = kAuthor == Author::He ? 2.0 : 1.0,
                                    .mode = kAuthor == Author::Glorot ? "fan_avg" : "fan_in",
                                    .distribution = kSpread == Spread::Uniform ? "uniform" : "truncated_normal",
                                    .seed = options.seed,
                                    .input_axes = options.input_axes,
                                    .output_axes = options.output_axes}) {}

  void describe(Fields& fields) override { describe_fans(fields); }
};

using GlorotUniformScaling = NamedScaling<Author::Glorot, Spread::Uniform>;
using GlorotNormalScaling = NamedScaling<Author::Glorot, Spread::Normal>;
using HeUniformScaling = NamedScaling<Author::He, Spread::Uniform>;
using HeNormalScaling = NamedScaling<Author::He, Spread::Normal>;
using LecunUniformScaling = NamedScaling<Author::Lecun, Spread::Uniform>;
using LecunNormalScaling = NamedScaling<Author::Lecun, Spread::Normal>;

const Registration<VarianceScalingInitializer> variance_scaling_registration{"VarianceScaling"};
const Registration<GlorotUniformScaling> glorot_uniform_registration{"GlorotUniform"};
const Registration<GlorotNormalScaling> glorot_normal_registration{"GlorotNormal"};
const Registration<HeUniformScaling> he_uniform_registration{"HeUniform"};
const Registration<HeNormalScaling> he_normal_registration{"HeNormal"};
const Registration<LecunUniformScaling> lecun_uniform_registration{"LecunUniform"};
const Registration<LecunNormalScaling> lecun_normal_registration{"LecunNormal"};

}  // namespace

VarianceScaling::VarianceScaling(const VarianceScalingOptions& options)
    : Initializer(std::make_shared<VarianceScalingInitializer>(options)) {}
GlorotUniform::GlorotUniform(const FanOptions& options)
    : Initializer(std::make_shared<GlorotUniformScaling>(options)) {}
GlorotNormal::GlorotNormal(const FanOptions& options) : Initializer(std::make_shared<GlorotNormalScaling>(options)) {}
HeUniform::HeUniform(const FanOptions& options) : Initializer(std::make_shared<HeUniformScaling>(options)) {}
HeNormal::HeNormal(const FanOptions& options) : Initializer(std::make_shared<HeNormalScaling>(options)) {}
LecunUniform::LecunUniform(const FanOptions& options) : Initializer(std::make_shared<LecunUniformScaling>(options)) {}
LecunNormal::LecunNormal(const FanOptions& options) : Initializer(std::make_shared<LecunNormalScaling>(options)) {}

}  // namespace kerata::initializers
