#include "nn/layers/support.h"

#include <algorithm>

namespace kerata {
namespace {

class DerivedInitializer : public InitializerImpl {
 public:
  using Values = std::function<Array(const Shape&, std::uint32_t)>;

  explicit DerivedInitializer(Values values) : values_(std::move(values)) {}
  Array call(const Shape& shape, std::uint32_t seed) const override { return values_(shape, seed); }

 private:
  Values values_;
};

}  // namespace

void expect_size(std::string_view option, std::int64_t value) {
  // Sizes are multiplied with each other, and the products must not overflow.
  constexpr std::int64_t kLargest = 1 << 30;
  if (value < 1) reject("{} must be at least 1, found {}", option, value);
  if (value > kLargest) reject("{} must be at most {}, found {}", option, kLargest, value);
}

void expect_size(std::string_view option, Size2D value) {
  expect_size(option, value.height);
  expect_size(option, value.width);
}

void expect_rank(const Shape& input, int rank) {
  if (input.rank() != rank) reject("expected an input with {} axes, the batch's included, found {}", rank, input);
}

void expect_rank_at_least(const Shape& input, int rank) {
  if (input.rank() < rank) {
    reject("expected an input with at least {} axes, the batch's included, found {}", rank, input);
  }
}

std::int64_t known_last_axis(const Shape& input) {
  if (input.rank() < 2 || input[-1] == kAnySize) reject("expected an input with a known last axis, found {}", input);
  return input[-1];
}

void expect_last_axis(const Shape& input, std::int64_t size) {
  if (input[-1] != size) reject("expected a last axis of size {}, found {}", size, input[-1]);
}

Axes feature_axes(const Shape& input, const Axes& axes) {
  Axes resolved;
  for (const int axis : axes) {
    resolved.push_back(input.resolve(axis));
    if (resolved.back() == 0) reject("axis {} of {} is the batch's; expected another", axis, input);
    if (input[axis] == kAnySize) reject("expected a known size on axis {}, found {}", axis, input);
  }
  std::ranges::sort(resolved);
  if (std::ranges::adjacent_find(resolved) != resolved.end()) reject("axis names an axis of {} twice", input);
  return resolved;
}

Shape sizes_along(const Shape& shape, const Axes& axes) {
  std::vector<std::int64_t> sizes;
  for (const int axis : axes) sizes.push_back(shape[axis]);
  return Shape(std::move(sizes));
}

Shape broadcast_shape(const Shape& input, const Axes& axes, const Shape& weight) {
  if (const Shape found = sizes_along(input, axes); found != weight) {
    reject("expected the sizes {} along axis, found {} in {}", weight, found, input);
  }
  Shape shape(std::vector<std::int64_t>(input.rank(), 1));
  for (const int axis : axes) shape[axis] = input[axis];
  return shape;
}

Axes other_axes(const Shape& shape, const Axes& axes) {
  Axes others;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (std::ranges::find(axes, axis) == axes.end()) others.push_back(axis);
  }
  return others;
}

void describe_weight(Fields& fields, const std::string& name, WeightOptions& options) {
  fields(name + "_initializer", options.initializer);
  fields(name + "_regularizer", options.regularizer);
  fields(name + "_constraint", options.constraint);
}

void describe_data_format(Fields& fields) {
  // Written out, since Keras would otherwise take it from the reader's keras.json.
  std::optional<std::string> format = "channels_last";
  fields("data_format", format);
  if (format && *format != "channels_last") {
    fields.refuse(fmt::format("data_format: only \"channels_last\" is supported, found \"{}\"", *format));
  }
}

void describe_plain_weights(Fields& fields) {
  fields.fixed("lora_rank", {});
  fields.fixed("lora_alpha", {});
  fields.fixed("quantization_config", {});
}

Tensor aligned_mask(const Tensor& x) {
  Tensor mask = x.mask();
  while (mask.defined() && mask.rank() < x.rank()) mask = expand_dims(mask, -1);
  return mask;
}

Initializer derived_initializer(DerivedInitializer::Values values) {
  return std::make_shared<DerivedInitializer>(std::move(values));
}

Tensor drop(const Tensor& x, const Tensor& noise, double rate) {
  const double scale = rate < 1 ? 1 / (1 - rate) : 0;
  return where(noise >= rate, x * scale, 0.0);
}

}  // namespace kerata
