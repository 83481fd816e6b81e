#include "core/format.h"
#include "kerata/initializers.h"

namespace kerata::initializers {
namespace {

template <int kValue>
struct FilledInitializer : InitializerImpl {
  void describe(Fields& fields) override { fields.ignored("dtype"); }
  Array call(const Shape& shape, std::uint32_t /*seed*/) const override { return Array::full(shape, kValue); }
};

class ConstantInitializer : public InitializerImpl {
 public:
  explicit ConstantInitializer(double value = 0) : values_{value} {}

  // Keras also takes a list, with one value for each place along the last axis.
  void describe(Fields& fields) override {
    if (fields.reading() || values_.size() != 1) {
      fields("value", values_);
    } else {
      fields("value", values_.front());
    }
    fields.ignored("dtype");
  }

  Array call(const Shape& shape, std::uint32_t /*seed*/) const override {
    if (values_.size() == 1) return Array::full(shape, values_.front());
    if (shape.rank() == 0 || shape[-1] != std::ssize(values_)) {
      reject("Constant has {} values, which do not fit a weight of shape {}", values_.size(), shape);
    }
    Array array = Array::uninitialized(shape);
    std::size_t index = 0;
    for (float& value : array.mutable_values()) value = values_[index++ % values_.size()];
    return array;
  }

 private:
  std::vector<double> values_;
};

class IdentityInitializer : public InitializerImpl {
 public:
  explicit IdentityInitializer(double gain = 1) : gain_(gain) {}

  void describe(Fields& fields) override {
    fields("gain", gain_);
    fields.ignored("dtype");
  }

  Array call(const Shape& shape, std::uint32_t /*seed*/) const override {
    if (shape.rank() != 2) reject("the Identity initializer expected a matrix, found the shape {}", shape);
    Array array = Array::zeros(shape);
    const std::span<float> values = array.mutable_values();
    for (std::int64_t i = 0; i < std::min(shape[0], shape[1]); ++i) values[i * shape[1] + i] = gain_;
    return array;
  }

 private:
  double gain_;
};

const Registration<FilledInitializer<0>> zeros_registration{"Zeros", "zero"};
const Registration<FilledInitializer<1>> ones_registration{"Ones", "one"};
const Registration<ConstantInitializer> constant_registration{"Constant"};
const Registration<IdentityInitializer> identity_registration{"Identity", "IdentityInitializer"};

}  // namespace

Zeros::Zeros() : Initializer(std::make_shared<FilledInitializer<0>>()) {}
Ones::Ones() : Initializer(std::make_shared<FilledInitializer<1>>()) {}
Constant::Constant(double value) : Initializer(std::make_shared<ConstantInitializer>(value)) {}
Identity::Identity(double gain) : Initializer(std::make_shared<IdentityInitializer>(gain)) {}

}  // namespace kerata::initializers
