// Pooling and convolution, over the 1 to 3 axes between the batch and the channels.

#include "graph/definitions/rules.h"

namespace kerata::graph::definitions {
namespace {

void expect_windows(const Node& node, const Shape& images, std::initializer_list<const Sizes*> lists) {
  for (const Value& operand : node.operands) expect_dtype(node, operand, {DType::Float32});
  if (images.rank() < 3 || images.rank() > 5)
    reject("{} expects 3 to 5 axes, found shape {}", to_string(node.op), images);
  images.elements();  // Refuses an absurd size.
  for (const Sizes* list : lists) expect_rank(node, images, list->size() + 2);
}

// How many times a window fits along an axis.
std::int64_t window_positions(std::int64_t size, std::int64_t window, std::int64_t stride, std::int64_t pad_low,
                              std::int64_t pad_high) {
  if (window < 1 || stride < 1) reject("a window and its stride must be at least 1, found {} and {}", window, stride);
  if (pad_low < 0 || pad_high < 0) reject("padding must not be negative");
  if (window > size + pad_low + pad_high) reject("a window of {} does not fit an axis of size {}", window, size);
  return (size + pad_low + pad_high - window) / stride + 1;
}

Type pooled_type(const Node& node) {
  const auto& [reduction, window, stride, pad_low, pad_high] = node.get<PoolSpec>();
  Shape shape = operand_shape(node);
  expect_windows(node, shape, {&window, &stride, &pad_low, &pad_high});
  if (reduction != Reduction::Max && reduction != Reduction::Sum) reject("a window takes a sum or a maximum");
  for (int i = 0; i < std::ssize(window); ++i) {
    shape[i + 1] = window_positions(shape[i + 1], window[i], stride[i], pad_low[i], pad_high[i]);
    if (std::max(pad_low[i], pad_high[i]) >= window[i]) reject("a window must be wider than its padding");
  }
  return {DType::Float32, shape};
}

// Windows that tile the input each hand their gradient to their own elements.
Value spread_over_tiles(const Shape& input, const Value& g, const Sizes& window) {
  const std::size_t rank = input.rank();
  Sizes tiles{input[0]};
  Axes places{0};
  Shape covered = input;
  PadSpec rest{Sizes(rank), Sizes(rank), Sizes(rank)};
  for (int i = 0; i < std::ssize(window); ++i) {
    places.push_back(static_cast<int>(tiles.size()));
    tiles.insert(tiles.end(), {g->shape()[i + 1], window[i]});
    rest.high[i + 1] = input[i + 1] % window[i];
    covered[i + 1] -= rest.high[i + 1];
  }
  places.push_back(static_cast<int>(tiles.size()));
  tiles.push_back(input[-1]);
  return pad(reshape(broadcast(g, Shape(tiles), places), covered), rest);
}

Value sum_pool_gradient(const Shape& input, const Value& g, const PoolSpec& spec) {
  const Sizes none(spec.window.size());
  if (spec.window == spec.stride && spec.pad_low == none && spec.pad_high == none) {
    return spread_over_tiles(input, g, spec.window);
  }
  PadSpec padding{Sizes(input.rank()), Sizes(input.rank()), Sizes(input.rank())};
  for (int i = 0; i < std::ssize(spec.window); ++i) {
    padding.low[i + 1] = spec.window[i] - 1 - spec.pad_low[i];
    padding.high[i + 1] = input[i + 1] + spec.pad_low[i] - 1 - (g->shape()[i + 1] - 1) * spec.stride[i];
    padding.interior[i + 1] = spec.stride[i] - 1;
  }
  return reduce_window(pad(g, padding), {.reduction = Reduction::Sum, .window = spec.window});
}

Type convolved_type(const Node& node, const Shape& input, const Shape& kernel) {
  const auto& [stride, dilation, pad_low, pad_high, groups] = node.get<ConvSpec>();
  expect_windows(node, input, {&stride, &dilation, &pad_low, &pad_high});
  if (kernel.rank() != input.rank() || groups < 1 || input[-1] != Shape{kernel[-2], groups}.elements() ||
      kernel[-1] % groups != 0) {
    reject("cannot convolve {} with the kernel {} in {} group(s)", input, kernel, groups);
  }
  Shape shape = input.with(-1, kernel[-1]);
  for (int i = 0; i < std::ssize(stride); ++i) {
    if (dilation[i] < 1) reject("a dilation must be at least 1, found {}", dilation[i]);
    const std::int64_t window = Shape{kernel[i], dilation[i]}.elements() - dilation[i] + 1;
    shape[i + 1] = window_positions(input[i + 1], window, stride[i], pad_low[i], pad_high[i]);
  }
  return {DType::Float32, shape};
}

}  // namespace

constexpr Definition kReduceWindow{
    .name = "reduce_window",
    .operands = 1,
    .fields = fields_of<PoolSpec>,
    .type = pooled_type,
    .gradient = [](const Value& y, const Value& g, std::size_t) -> Value {
      const auto& spec = y->get<PoolSpec>();
      return spec.reduction == Reduction::Max ? max_pool_grad(y->operands[0], g, spec)
                                              : sum_pool_gradient(operand_shape(*y), g, spec);
    },
    .is_independent_along = along_the_first_axis,
};

constexpr Definition kMaxPoolGrad{
    .name = "max_pool_grad",
    .operands = 2,
    .fields = fields_of<PoolSpec>,
    .type = [](const Node& node) -> Type {
      if (node.get<PoolSpec>().reduction != Reduction::Max) reject("max_pool_grad's window must take the maximum");
      expect_type(node, node.operands[1], pooled_type(node));
      return node.operands[0]->type;
    },
    .gradient = [](const Value&, const Value&, std::size_t operand) -> Value {
      if (operand == 0) return nullptr;
      reject("max pooling has no second derivative in Kerata");
    },
    .is_independent_along = along_the_first_axis,
};

// The three convolution ops are one another's gradients.

constexpr Definition kConv{
    .name = "conv",
    .traits = kProduct,
    .operands = 2,
    .fields = fields_of<ConvSpec>,
    .type = [](const Node& node) { return convolved_type(node, operand_shape(node), operand_shape(node, 1)); },
    .gradient = [](const Value& y, const Value& g, std::size_t operand) -> Value {
      const Value &x = y->operands[0], &kernel = y->operands[1];
      return operand == 0 ? conv_input_grad(g, kernel, x->shape(), y->get<ConvSpec>())
                          : conv_kernel_grad(x, g, kernel->shape(), y->get<ConvSpec>());
    },
    .is_independent_along = along_the_first_axis,
};

constexpr Definition kConvInputGrad{
    .name = "conv_input_grad",
    .traits = kProduct,
    .operands = 2,
    .fields = fields_of<ConvSpec>,
    .type = [](const Node& node) -> Type {
      expect_type(node, node.operands[0], convolved_type(node, node.shape(), operand_shape(node, 1)));
      return {DType::Float32, node.shape()};
    },
    .gradient = [](const Value& y, const Value& g, std::size_t operand) -> Value {
      const Value& kernel = y->operands[1];
      return operand == 0 ? conv(g, kernel, y->get<ConvSpec>())
                          : conv_kernel_grad(g, y->operands[0], kernel->shape(), y->get<ConvSpec>());
    },
    .is_independent_along = along_the_first_axis,
};

constexpr Definition kConvKernelGrad{
    .name = "conv_kernel_grad",
    .traits = kProduct,
    .operands = 2,
    .fields = fields_of<ConvSpec>,
    .type = [](const Node& node) -> Type {
      expect_type(node, node.operands[1], convolved_type(node, operand_shape(node), node.shape()));
      return {DType::Float32, node.shape()};
    },
    .gradient = [](const Value& y, const Value& g, std::size_t operand) -> Value {
      const Value& x = y->operands[0];
      return operand == 0 ? conv_input_grad(y->operands[1], g, x->shape(), y->get<ConvSpec>())
                          : conv(x, g, y->get<ConvSpec>());
    },
};

}  // namespace kerata::graph::definitions
