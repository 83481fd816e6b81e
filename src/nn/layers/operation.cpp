#include "nn/layers/operation.h"

#include <algorithm>

#include "nn/layers/checks.h"
#include "nn/layers/numbers.h"
#include "nn/layers/operation_table.h"
#include "nn/layers/promotion.h"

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
    const std::vector<std::string>& known = rule().options;
    if (node_.options.is_null()) return;
    for (const auto& [key, value] : node_.options.as_object()) {
      // Some versions of Keras give every operation a dtype policy, which only its layers use.
      if (value.is_null() || key == "dtype" || std::ranges::find(known, key) != known.end()) continue;
      reject("the option {} of keras.ops's {} is not supported", key, node_.class_name);
    }
  }

  Tensors call(const Tensors& inputs, Call& call) const override {
    const OperationRule& function = rule();
    const std::size_t leading = std::max(function.operands, 1);
    if (node_.args.size() < leading || node_.args.size() > leading + function.options.size()) {
      reject("expected {} positional operands, found {} arguments", leading, node_.args.size());
    }
    const Tensors values = operands(inputs);
    OperationCall arguments{values, common_type(values), node_.options};
    for (std::size_t i = leading; i < node_.args.size(); ++i) {
      arguments.options.set(function.options[i - leading], node_.args[i]);
    }
    for (const std::string& key : function.options) {
      if (const Config* value = call.arguments().values.find(key)) arguments.options.set(key, *value);
    }
    const Tensor result = function.compute(arguments);
    // In Keras, a conversion that has nothing to do gives back its operand, mask and all.
    const bool converts = node_.class_name == "Cast" || node_.class_name == "ConvertToTensor";
    return {result.with_mask(converts && result.dtype() == values[0].dtype() ? values[0].mask() : Tensor())};
  }

  std::vector<std::string> keywords() const override { return rule().options; }
  bool takes_integers() const override { return true; }
  const OperationNode& node() const { return node_; }

 private:
  const OperationRule& rule() const {
    const auto found = operation_rules().find(node_.class_name);
    // Other modules use some of the same names for other functions.
    const bool known_module = std::ranges::any_of(std::array{".numpy", ".nn", ".core", ".ops"},
                                                  [&](const char* end) { return node_.module.ends_with(end); });
    if (found == operation_rules().end() || !known_module)
      reject("the operation {}.{} is not supported", node_.module, node_.class_name);
    return found->second;
  }

  Config::List operand_args() const {
    const int count = rule().operands;
    return count == 0 ? node_.args[0].as_list() : Config::List(node_.args.begin(), node_.args.begin() + count);
  }

  DType common_type(const Tensors& values) const {
    const Config::List args = operand_args();
    DType dtype = DType::Bool;
    bool has_python_integer = false;
    for (std::size_t i = rule().has_condition ? 1 : 0; i < args.size(); ++i) {
      has_python_integer |= args[i].is_integer();
      if (!args[i].is_integer()) dtype = promoted(dtype, values[i].dtype());
    }
    return has_python_integer && dtype == DType::Bool ? DType::Int32 : dtype;
  }

  Tensors operands(const Tensors& inputs) const {
    Tensors result;
    std::size_t used = 0;
    for (const Config& arg : operand_args()) {
      const Config* kind = arg.find("class_name");
      if (kind == nullptr || *kind != Config("__keras_tensor__")) {
        result.push_back(constant(arg));
      } else if (used++ < inputs.size()) {
        result.push_back(inputs[used - 1]);
      }
    }
    if (used != inputs.size() || used == 0) reject("expected {} tensors as operands, found {}", used, inputs.size());
    return result;
  }

  // A Python number takes the type of the tensor that it meets.
  static Tensor constant(const Config& arg) {
    if (arg.is_integer()) return arg.as_integer();
    if (arg.is_number()) return arg.as_number();
    return typed_array(arg);
  }

  OperationNode node_;
};

const Registration<OperationLayer> operation_registration{"Operation"};

}  // namespace

bool is_operation_module(std::string_view module) {
  return module.starts_with("keras.src.ops") || module.starts_with("keras.ops");
}

Layer make_operation(OperationNode node, const std::string& name) {
  return Layer(std::make_shared<OperationLayer>(std::move(node)), LayerOptions{.name = name});
}

const OperationNode* as_operation(const Layer& layer) {
  const auto* impl = dynamic_cast<const OperationLayer*>(&layer.impl());
  return impl != nullptr ? &impl->node() : nullptr;
}

}  // namespace kerata
