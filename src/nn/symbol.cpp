#include <algorithm>

#include "core/format.h"
#include "kerata/layer.h"
#include "nn/input_layer.h"
#include "nn/shape_probe.h"

namespace kerata {
namespace {

std::shared_ptr<Connection> connect_input(const Shape& shape, const InputOptions& options) {
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 1 && size != kAnySize; })) {
    reject("Input: each size must be at least 1, or kAnySize, but the shape is {}", shape);
  }
  return std::make_shared<Connection>(Connection{
      .layer = Layer(std::make_shared<nn::InputLayer>(), LayerOptions{.input_shape = shape, .name = options.name}),
      .output_shapes = {Shape{kAnySize} + shape},
      .output_dtypes = {options.dtype}});
}

}  // namespace

Input::Input(const Shape& shape, const InputOptions& options) : Symbol(connect_input(shape, options), 0) {}

Symbols Layer::connect(const Symbols& inputs, const Arguments& arguments) const {
  Shapes shapes;
  for (const Symbol& input : inputs) shapes.push_back(input.shape());
  build(shapes, arguments);
  const auto connection = std::make_shared<Connection>(Connection{*this, inputs, arguments});
  nn::infer_outputs(*connection);
  Symbols outputs;
  for (int i = 0; i < std::ssize(connection->output_shapes); ++i) outputs.emplace_back(connection, i);
  return outputs;
}

Symbol Layer::operator()(const Symbols& inputs, const Arguments& arguments) const {
  const Symbols outputs = connect(inputs, arguments);
  if (outputs.size() != 1) reject("{} has {} outputs; use connect() to get them all", name(), outputs.size());
  return outputs.front();
}

Symbol Layer::operator()(const Symbol& input, const Arguments& arguments) const {
  return (*this)(Symbols(1, input), arguments);
}

Symbol Layer::operator()(std::initializer_list<Symbol> inputs, const Arguments& arguments) const {
  return (*this)(Symbols(inputs), arguments);
}

}  // namespace kerata
