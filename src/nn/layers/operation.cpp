#include "nn/layers/operation.h"

#include <algorithm>

#include "core/format.h"
#include "nn/names.h"

namespace kerata {
namespace {

class OperationLayer : public LayerImpl {
 public:
  explicit OperationLayer(OperationNode node = {}) : node_(std::move(node)) {}

  void describe_options(Fields& fields) override {
    fields("module", node_.module);
    fields("function", node_.class_name);
    fields("options", node_.options);
    fields("args", node_.args);
  }

  void check() const override {
    const tensor::Overloads& overloads = overloads_of(node_);
    if (node_.options.is_null()) return;
    Config options = node_.options;
    options.erase("dtype");
    with_context(node_.class_name, [&] { tensor::expect_known_arguments(overloads, options); });
  }

  Tensors call(const Tensors& inputs, Call& call) const override {
    tensor::Values arguments = named_arguments(node_, inputs, call.arguments());
    if (node_.class_name == "BroadcastTo") fill_open_sizes(arguments);
    tensor::Values results = call_operation(overloads_of(node_), arguments);
    if (results_form_.is_null()) results_form_ = results.config;
    // In Keras, a conversion that has nothing to do gives back its operand, mask and all.
    const bool converts = node_.class_name == "Cast" || node_.class_name == "ConvertToTensor";
    for (Tensor& y : results.tensors)
      y = y.with_mask(converts && y.dtype() == inputs[0].dtype() ? inputs[0].mask() : Tensor());
    return std::move(results.tensors);
  }

  bool autocast() const override { return false; }
  bool takes_integers() const override { return true; }

  const OperationNode& node() const { return node_; }
  const Config& results_form() const { return results_form_; }

 private:
  // A size that Keras did not know is the operand's own. So is the batch's, which Kerata never fixes.
  void fill_open_sizes(tensor::Values& arguments) const {
    const Shape& own = arguments.tensors.at(0).shape();
    Shape shape = tensor::decoded<Shape>(arguments, arguments.config.at("shape"));
    if (results_form_.is_null()) has_batch_ = own.rank() == shape.rank() && own.rank() > 0 && own[0] != 1;
    for (int axis = -std::min(own.rank(), shape.rank()); axis < 0; ++axis) {
      if (shape[axis] == kAnySize || (has_batch_ && axis == -own.rank())) shape[axis] = own[axis];
    }
    arguments.config.set("shape", encode(arguments, shape));
  }

  OperationNode node_;
  // Both are written once, by the call that finds the outputs' shapes.
  mutable Config results_form_;
  mutable bool has_batch_ = false;
};

const Registration<OperationLayer> operation_registration{"Operation"};

}  // namespace

Layer make_operation(OperationNode node, const std::string& name) {
  return Layer(std::make_shared<OperationLayer>(std::move(node)), LayerOptions{.name = name});
}

const OperationNode* as_operation(const LayerImpl& layer) {
  const auto* impl = dynamic_cast<const OperationLayer*>(&layer);
  return impl != nullptr ? &impl->node() : nullptr;
}

tensor::Values connect_operation(const tensor::Operation& operation, const tensor::Values& arguments) {
  const OperationUse use(operation, arguments);
  const Layer layer = make_operation(use.node, nn::unique_name(nn::to_snake_case(use.node.class_name)));
  const Symbols outputs = layer.connect(use.inputs, use.arguments);
  return {static_cast<const OperationLayer&>(layer.impl()).results_form(), outputs};
}

}  // namespace kerata
