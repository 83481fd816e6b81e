#include <algorithm>
#include <tuple>

#include "core/format.h"
#include "kerata/initializers.h"
#include "nn/python_values.h"

namespace kerata::initializers {
namespace {

template <int kValue>
struct FilledInitializer : InitializerImpl {
  void describe(Fields& fields) override { fields.ignored("dtype"); }
  Array call(const Shape& shape, std::uint32_t /*seed*/) const override { return Array::full(shape, kValue); }
};

// Nested lists as NumPy would read them.
struct NestedNumbers {
  explicit NestedNumbers(const Config& config) {
    for (const Config* first = &config; first->is_list(); first = first->as_list().data()) {
      if (first->as_list().empty()) reject("value holds an empty list");
      shape = shape + Shape{std::ssize(first->as_list())};
    }
    append(config, 0);
  }

  void append(const Config& config, int axis) {
    if (axis == shape.rank()) return values.push_back(config.as_number());
    if (std::ssize(config.as_list()) != shape[axis]) reject("value holds lists of different lengths");
    for (const Config& item : config.as_list()) append(item, axis + 1);
  }

  Shape shape;
  std::vector<float> values;
};

// A model file may hold an array here, such as pretrained embeddings. It is repeated over the leading axes.
class ConstantInitializer : public InitializerImpl {
 public:
  explicit ConstantInitializer(double value = 0) : value_(value) {}

  void describe(Fields& fields) override {
    fields("value", value_);
    fields.ignored("dtype");
  }
  void check() const override { std::ignore = NestedNumbers(unwrap_array(value_)); }

  Array call(const Shape& shape, std::uint32_t /*seed*/) const override {
    const NestedNumbers given(unwrap_array(value_));
    if (given.values.size() == 1) return Array::full(shape, given.values.front());
    if (given.shape.rank() > shape.rank() || given.shape != shape.slice(shape.rank() - given.shape.rank())) {
      reject("a Constant of shape {} does not fit a weight of shape {}", given.shape, shape);
    }
    Array array = Array::uninitialized(shape);
    const std::span<float> values = array.mutable_values();
    for (auto next = values.begin(); next != values.end();) next = std::ranges::copy(given.values, next).out;
    return array;
  }

 private:
  Config value_;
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
