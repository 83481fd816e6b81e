#include <algorithm>

#include "core/format.h"
#include "kerata/layer.h"
#include "nn/fixed_batch.h"
#include "nn/input_layer.h"
#include "nn/layers/operation.h"
#include "nn/shape_probe.h"
#include "tensor/operation.h"
#include "tensor/tensor_data.h"

namespace kerata {
namespace {

// What makes a tensor a symbol.
struct SymbolOrigin final : tensor::Symbolic {
  SymbolOrigin(std::shared_ptr<const Connection> source, int index) : source(std::move(source)), index(index) {}

  // A long chain of layers is let go of in a loop, since one destructor inside the next would overflow the stack.
  ~SymbolOrigin() override {
    thread_local std::vector<std::shared_ptr<const Connection>>* waiting = nullptr;
    if (waiting != nullptr) {
      waiting->push_back(std::move(source));
      return;
    }
    std::vector<std::shared_ptr<const Connection>> sources;
    waiting = &sources;
    for (source.reset(); !sources.empty(); source.reset()) {
      source = std::move(sources.back());
      sources.pop_back();
    }
    waiting = nullptr;
  }

  tensor::Values record(const tensor::Operation& operation, const tensor::Values& arguments) const override {
    return connect_operation(operation, arguments);
  }

  std::shared_ptr<const Connection> source;
  int index;
};

const SymbolOrigin& origin_of(const Tensor& x) {
  if (x.symbolic() == nullptr) {
    reject("expected a symbol, which comes from an Input, found {}",
           x.defined() ? "a tensor with values" : "an undefined tensor");
  }
  return static_cast<const SymbolOrigin&>(*x.symbolic());
}

std::shared_ptr<Connection> connect_input(const Shape& shape, const InputOptions& options) {
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 1 && size != kAnySize; })) {
    reject("Input: each size must be at least 1, or kAnySize, but the shape is {}", shape);
  }
  if (options.batch_size < 1 && options.batch_size != kAnySize) {
    reject("Input: batch_size must be at least 1, or kAnySize, found {}", options.batch_size);
  }
  return std::make_shared<Connection>(Connection{
      .layer = Layer(std::make_shared<nn::InputLayer>(), LayerOptions{.input_shape = shape, .name = options.name}),
      .output_shapes = {Shape{kAnySize} + shape},
      .output_dtypes = {options.dtype},
      .batch_size = options.batch_size});
}

std::shared_ptr<Tensor::Data> symbol_data(const std::shared_ptr<const Connection>& source, int index) {
  auto data = std::make_shared<Tensor::Data>();
  data->type = {source->output_dtypes.at(index), source->output_shapes.at(index)};
  data->symbolic = std::make_shared<SymbolOrigin>(source, index);
  return data;
}

}  // namespace

Symbol::Symbol(const std::shared_ptr<const Connection>& source, int index) : Tensor(symbol_data(source, index)) {}

Symbol::Symbol(const Tensor& x) : Tensor(x) { origin_of(x); }

const Connection& Symbol::source() const { return *origin_of(*this).source; }

int Symbol::index() const { return origin_of(*this).index; }

Input::Input(const Shape& shape, const InputOptions& options) : Symbol(connect_input(shape, options), 0) {}

Symbols Layer::connect(const Symbols& inputs, const Arguments& arguments) const {
  const auto connection = std::make_shared<Connection>(Connection{*this, inputs, arguments});
  Shapes shapes;
  for (const Symbol& input : inputs) {
    shapes.push_back(input.shape());
    if (connection->batch_size == kAnySize) connection->batch_size = input.source().batch_size;
  }
  const nn::FixedBatch batch(*connection);
  build(shapes, arguments);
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
