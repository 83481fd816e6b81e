#include "train/input_type.h"

#include "core/stored_arrays.h"

namespace kerata::train {
namespace {

// Takes the place of the layer behind an `Input`, to hold the type.
class TypedInputLayer : public LayerImpl {
 public:
  explicit TypedInputLayer(std::string type) : type(std::move(type)) {}
  std::string class_name() const override { return "InputLayer"; }
  Tensors call(const Tensors& inputs, Call& /*call*/) const override { return inputs; }

  std::string type;
};

}  // namespace

Symbol typed_input(const Shape& shape, const std::string& type, const std::string& name, std::int64_t batch_size) {
  const DType dtype = with_context(fmt::format("an input of type {} is not supported", type),
                                   [&] { return narrowed_dtype_named(type); });
  const Input plain(shape, {.dtype = dtype, .name = name, .batch_size = batch_size});
  const auto input = std::make_shared<Connection>(plain.source());
  input->layer =
      Layer(std::make_shared<TypedInputLayer>(type), LayerOptions{.input_shape = shape, .name = input->layer.name()});
  return {input, 0};
}

std::string input_type_name(const Connection& input) {
  const auto* layer = dynamic_cast<const TypedInputLayer*>(&input.layer.impl());
  return layer != nullptr ? layer->type : std::string(to_string(input.output_dtypes.front()));
}

}  // namespace kerata::train
