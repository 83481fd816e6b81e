#include "nn/layers/operation_node.h"

#include <algorithm>

#include "core/format.h"
#include "tensor/tensor_data.h"

namespace kerata {
namespace {

constexpr std::string_view kOpsPackage = "keras.src.ops.";

// Whether Keras's class takes the parameter in its `call`. The others are in its config.
bool is_operand(const tensor::Operation& operation, std::string_view parameter) {
  // Besides the first, of any class that has one of this name, or of the class that is named.
  constexpr std::string_view kOperands =
      " angle beta bias choicelist constant_values coordinates default depthwise_kernel end_points gamma image2 indices"
      " kernel key mask mean operands output output_length output_shape pattern pointwise_kernel predictions q scale"
      " segment_ids sequence_lengths start_indices start_points step stop target_length transform translation updates"
      " value values variance x1 x2 y linalg.Lstsq.b linalg.Solve.b linalg.SolveTriangular.b nn.BatchNorm.offset"
      " numpy.Average.weights numpy.Digitize.bins numpy.Full.fill_value numpy.FullLike.fill_value numpy.Isclose.atol"
      " numpy.Isclose.rtol ";
  const auto is_listed = [&](const auto& word) { return kOperands.find(fmt::format(" {} ", word)) != kOperands.npos; };
  if (parameter == operation.parameters.front()) return operation.id != "numpy.Einsum" && operation.id != "numpy.Full";
  return is_listed(parameter) || is_listed(fmt::format("{}.{}", operation.id, parameter));
}

// These two classes ask each operand for its dtype.
bool takes_numbers(const tensor::Operation& operation) {
  return operation.id != "numpy.Hypot" && operation.id != "numpy.Heaviside";
}

// Python's `*operands` and `**axes_lengths`.
bool spreads_its_operand(const tensor::Operation& operation) {
  return operation.id == "numpy.Einsum" || operation.id == "numpy.Meshgrid";
}
constexpr const char* kOtherKeywords = "axes_lengths";

bool is_python_object(const Config& config, const char* class_name) {
  const Config* found = config.find("class_name");
  return found != nullptr && *found == class_name;
}

// `config`, with what `change` makes of each value that is neither a list nor a tuple.
template <class Change>
Config with_each_leaf(const Config& config, const Change& change) {
  if (is_python_object(config, "__tuple__")) return with_each_leaf(config.at("config"), change);
  if (!config.is_list()) return change(config);
  Config::List items;
  items.reserve(config.as_list().size());
  for (const Config& item : config.as_list()) items.push_back(with_each_leaf(item, change));
  return items;
}

// The parameters that positional arguments stand for. Older versions of Keras passed some options that way too.
std::vector<std::string_view> positional_parameters(const tensor::Operation& operation, const Config& given) {
  std::vector<std::string_view> names = operation.parameters;
  std::ranges::stable_partition(names, [&](std::string_view name) { return is_operand(operation, name); });
  std::erase_if(names, [&](std::string_view name) { return given.find(name) && !given.at(name).is_null(); });
  return names;
}

// Keras's config holds no arrays, only lists.
Config write_constant(const Tensor& x, bool is_in_config, bool takes_numbers) {
  const Array values = x.to_array();
  Config lists = tensor::array_to_lists(values);
  if (is_in_config || (takes_numbers && x.data().number)) return lists;
  const Config::Object array{{"value", std::move(lists)}, {"dtype", std::string(to_string(values.dtype()))}};
  return Config::Object{{"class_name", "__tensor__"}, {"config", array}};
}

}  // namespace

bool is_operation_module(std::string_view module) {
  return module.starts_with("keras.src.ops") || module.starts_with("keras.ops");
}

std::optional<std::string> module_of_operation(const std::string& class_name) {
  for (const char* module : {"numpy", "nn", "core", "math", "linalg", "einops", "image"}) {
    const std::string id = module + ("." + class_name);
    const tensor::Overloads& found = tensor::find_operation(id);
    if (!found.empty() && found.front()->id == id) return std::string(kOpsPackage) + module;
  }
  return std::nullopt;
}

const tensor::Overloads& overloads_of(const OperationNode& node) {
  const auto in_module = [&](const std::string& module) -> const tensor::Overloads& {
    return tensor::find_operation(module.substr(module.rfind('.') + 1) + "." + node.class_name);
  };
  if (const tensor::Overloads& found = in_module(node.module); !found.empty()) return found;
  // Some classes have moved between Keras's modules, but none into that for images.
  const std::optional<std::string> module = module_of_operation(node.class_name);
  if (!module || node.module.ends_with(".image"))
    reject("the operation {}.{} is not supported", node.module, node.class_name);
  return in_module(*module);
}

tensor::Values named_arguments(const OperationNode& node, const Tensors& inputs, const Arguments& arguments) {
  const tensor::Operation& operation = *std::ranges::max(
      overloads_of(node), {}, [](const tensor::Operation* overload) { return overload->parameters.size(); });
  tensor::Values named{.config = Config::Object()};
  Config other_keywords;
  for (const Config* given : {&node.options, &arguments.values}) {
    if (given->is_null()) continue;
    for (const auto& [name, value] : given->as_object()) {
      // Some versions of Keras give every operation a dtype policy, which only its layers use.
      if (name == "dtype" && (!operation.takes(name) || value.is_object())) continue;
      const bool is_other = !operation.takes(name) && operation.takes(kOtherKeywords);
      (is_other ? other_keywords : named.config).set(name, with_each_leaf(value, std::identity()));
    }
  }
  if (!other_keywords.is_null()) named.config.set(kOtherKeywords, other_keywords);
  for (const std::string& name : arguments.keywords) {
    const Tensors passed = arguments.select(inputs, name);
    named.config.set(name, passed.size() == 1 ? encode(named, passed[0]) : encode(named, passed));
  }

  const Tensors positional = arguments.select(inputs, "");
  std::size_t used = 0;
  const Config args = with_each_leaf(node.args, [&](const Config& leaf) {
    if (!is_python_object(leaf, "__keras_tensor__")) return leaf;
    return used++ < positional.size() ? encode(named, positional[used - 1]) : Config();
  });
  if (used != positional.size()) reject("expected {} tensors as operands, found {}", used, positional.size());
  const Config::List values = spreads_its_operand(operation) ? Config::List(1, args) : args.as_list();
  const std::vector<std::string_view> names = positional_parameters(operation, named.config);
  if (values.size() > names.size())
    reject("expected at most {} positional arguments, found {}", names.size(), values.size());
  for (std::size_t i = 0; i < values.size(); ++i) named.config.set(names[i], values[i]);
  // Keras always writes it, and None is not its default everywhere.
  if (operation.takes("axis") && named.config.find("axis") == nullptr) reject("the argument axis is missing");
  return named;
}

OperationUse::OperationUse(const tensor::Operation& operation, const tensor::Values& named) {
  const std::size_t dot = operation.id.find('.');
  node = {std::string(kOpsPackage) + operation.id.substr(0, dot), operation.id.substr(dot + 1), Config::Object(), {}};
  Symbols keyword_inputs;
  for (const auto& [name, value] : named.config.as_object()) {
    const bool in_call = is_operand(operation, name);
    if (!in_call && tensor::is_tensor(value) && tensor::decoded<Tensor>(named, value).symbolic() != nullptr) {
      arguments.keywords.push_back(name);
      keyword_inputs.emplace_back(tensor::decoded<Tensor>(named, value));
      continue;
    }
    const Config written = with_each_leaf(value, [&](const Config& leaf) -> Config {
      if (!tensor::is_tensor(leaf)) return leaf;
      const auto x = tensor::decoded<Tensor>(named, leaf);
      if (x.symbolic() == nullptr) return write_constant(x, !in_call, takes_numbers(operation));
      if (!in_call) reject("{}: {} cannot hold symbols", node.class_name, name);
      inputs.emplace_back(x);
      return Config::Object{{"class_name", "__keras_tensor__"}};
    });
    if (name == kOtherKeywords) {
      arguments.values = written;
    } else if (!in_call) {
      node.options.set(name, written);
    } else if (spreads_its_operand(operation)) {
      node.args = written.as_list();
    } else {
      node.args.push_back(written);
    }
  }
  inputs.insert(inputs.end(), keyword_inputs.begin(), keyword_inputs.end());
}

void expect_form_in_keras(const OperationNode& node, const Arguments& arguments) {
  const tensor::Operation& operation = *overloads_of(node).front();
  if (!operation.has_class) reject("Keras has no form for {} in a file; use it inside a layer", node.class_name);
  for (const std::string& name : arguments.keywords) {
    if (!is_operand(operation, name)) reject("Keras's {} takes only a constant as {}", node.class_name, name);
  }
}

}  // namespace kerata
