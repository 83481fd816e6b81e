#include "kerata/initializers.h"
#include "nn/initializers/draws.h"
#include "nn/ranges.h"

namespace kerata::initializers {
namespace {

class UniformInitializer : public RandomInitializer {
 public:
  explicit UniformInitializer(const RandomUniformOptions& options = {})
      : RandomInitializer(options.seed), minval_(options.minval), maxval_(options.maxval) {}

  void describe(Fields& fields) override {
    RandomInitializer::describe(fields);
    fields("minval", minval_);
    fields("maxval", maxval_);
  }
  void check() const override { expect_at_least("maxval", maxval_, minval_); }

 private:
  Array draw(const Shape& shape, std::uint64_t seed) const override {
    return draw_uniform(shape, seed, minval_, maxval_);
  }

  double minval_, maxval_;
};

template <auto kDraw>
class NormalInitializer : public RandomInitializer {
 public:
  explicit NormalInitializer(const NormalOptions& options = {})
      : RandomInitializer(options.seed), mean_(options.mean), stddev_(options.stddev) {}

  void describe(Fields& fields) override {
    RandomInitializer::describe(fields);
    fields("mean", mean_);
    fields("stddev", stddev_);
  }
  void check() const override { expect_at_least("stddev", stddev_, 0); }

 private:
  Array draw(const Shape& shape, std::uint64_t seed) const override { return kDraw(shape, seed, mean_, stddev_); }

  double mean_, stddev_;
};

const Registration<UniformInitializer> uniform_registration{"RandomUniform", "uniform"};
const Registration<NormalInitializer<draw_normal>> normal_registration{"RandomNormal", "normal"};
const Registration<NormalInitializer<draw_truncated_normal>> truncated_normal_registration{"TruncatedNormal"};

}  // namespace

RandomUniform::RandomUniform(const RandomUniformOptions& options)
    : Initializer(std::make_shared<UniformInitializer>(options)) {}
RandomNormal::RandomNormal(const NormalOptions& options)
    : Initializer(std::make_shared<NormalInitializer<draw_normal>>(options)) {}
TruncatedNormal::TruncatedNormal(const NormalOptions& options)
    : Initializer(std::make_shared<NormalInitializer<draw_truncated_normal>>(options)) {}

}  // namespace kerata::initializers
