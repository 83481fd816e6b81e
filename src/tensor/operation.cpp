#include "tensor/operation.h"

#include <algorithm>
#include <cctype>
#include <deque>
#include <ranges>

#include "core/format.h"

namespace kerata::tensor {
namespace {

using OverloadsByName = std::map<std::string, Overloads, std::less<>>;

// It is written only while the library loads.
struct OperationTable {
  std::deque<Operation> operations;
  OverloadsByName by_name;   // Functions and ids.
  OverloadsByName by_class;  // For an op whose name C++ does not allow, such as "std".
};

OperationTable& operation_table() {
  static auto& table = *new OperationTable;
  return table;
}

std::string lower_case_letters(std::string_view name) {
  std::string letters;
  for (const unsigned char letter : name) {
    if (letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

// C++ writes `default_`, and Python `abs_`.
std::string_view without_underscore(std::string_view name) { return name.substr(0, name.size() - name.ends_with('_')); }

void add_overload(Overloads& overloads, const Operation& operation) {
  overloads.insert(std::ranges::upper_bound(overloads, operation.line, {}, &Operation::line), &operation);
}

// Whether an op that lacks the parameter does what this argument asks for.
bool asks_for_nothing(std::string_view name, const Config& value) {
  if (name == "data_format" && value == "channels_last") return true;
  const bool is_switch =
      name == "retstep" || name == "sparse" || name == "ragged" || name == "synchronized" || name == "flash_attention";
  return value.is_null() || (is_switch && value == false);
}

std::optional<std::string> unknown_argument(const Operation& operation, const Config& arguments) {
  for (const auto& [name, value] : arguments.as_object()) {
    if (!operation.takes(name) && !asks_for_nothing(name, value))
      return fmt::format("the argument {:.80}={:.80} is not supported", name, value.dump());
  }
  return std::nullopt;
}

// An argument that does not fit its parameter.
struct Misfit : InputError {
  Misfit(std::string_view parameter, const std::string& message) : InputError(message), parameter(parameter) {}
  std::string parameter;
};

// `config`, with the elements of each tensor in its place.
Config spelled_out(const Values& arguments, const Config& config) {
  if (is_tensor(config)) return array_to_lists(decoded<Array>(arguments, config));
  if (config.is_list()) {
    Config::List items = config.as_list();
    for (Config& item : items) item = spelled_out(arguments, item);
    return items;
  }
  if (!config.is_object()) return config;
  Config::Object members = config.as_object();
  for (auto& [name, member] : members) member = spelled_out(arguments, member);
  return members;
}

bool holds_tensor(const Config& config) {
  if (config.is_list()) return std::ranges::any_of(config.as_list(), holds_tensor);
  return config.is_object() &&
         (is_tensor(config) || std::ranges::any_of(config.as_object() | std::views::values, holds_tensor));
}

}  // namespace

bool Operation::takes(std::string_view parameter) const {
  return std::ranges::find(parameters, without_underscore(parameter)) != parameters.end();
}

Operation& enter_operation(const Declaration& declaration) {
  const std::size_t dot = declaration.keras_class.find('.');
  const bool has_class = dot != std::string_view::npos;
  const std::string module(declaration.keras_class.substr(0, dot));
  const std::string function(without_underscore(declaration.function.substr(declaration.function.rfind(':') + 1)));

  OperationTable& table = operation_table();
  Operation& operation = table.operations.emplace_back(
      Operation{.id = has_class ? std::string(declaration.keras_class) : module + "." + function,
                .has_class = has_class,
                .line = declaration.line});
  for (const auto part : std::views::split(declaration.parameters, ',')) {
    const std::string_view name(part.begin(), part.end());
    operation.cpp_parameters.push_back(without_underscore(name.substr(name.starts_with(' '))));
  }

  add_overload(table.by_name[operation.id], operation);
  const std::string prefix = module == "image" || module == "random" || module == "kerata" ? module + "." : "";
  if (prefix + function != operation.id) add_overload(table.by_name[prefix + function], operation);
  if (has_class) add_overload(table.by_class[prefix + lower_case_letters(operation.id.substr(dot + 1))], operation);
  return operation;
}

const Overloads& find_operation(std::string_view name) {
  static const Overloads kNone;
  const OperationTable& table = operation_table();
  if (const auto found = table.by_name.find(name); found != table.by_name.end()) return found->second;
  const auto found = table.by_class.find(lower_case_letters(name));
  return found != table.by_class.end() ? found->second : kNone;
}

void expect_known_arguments(const Overloads& overloads, const Config& arguments) {
  std::optional<std::string> problem = "there is no such operation";
  for (const Operation* operation : overloads) {
    problem = unknown_argument(*operation, arguments);
    if (!problem) return;
  }
  throw InputError(*problem);
}

Values call_operation(const Overloads& overloads, const Values& arguments, const Config& defaults) {
  std::optional<Misfit> misfit;
  for (const Operation* operation : overloads) {
    if (unknown_argument(*operation, arguments.config)) continue;
    Binding binding(*operation, arguments, defaults);
    try {
      return operation->invoke(operation->function, binding);
    } catch (const Misfit& error) {
      if (binding.fits) throw;
      misfit = error;
    }
  }
  expect_known_arguments(overloads, arguments.config);
  // Keras computes sizes and axes with ops, so a tensor that has values may stand where numbers are expected.
  for (const auto& [name, given] : arguments.config.as_object()) {
    if (without_underscore(name) != misfit.value().parameter || !holds_tensor(given)) continue;
    Values spelled = arguments;
    spelled.config.set(name, with_context(name, [&] { return spelled_out(arguments, given); }));
    return call_operation(overloads, spelled, defaults);
  }
  throw InputError(misfit.value().what());
}

Values record_operation(const Operation& operation, const Values& arguments) {
  const auto symbol = std::ranges::find_if(arguments.tensors, &Tensor::symbolic);
  return symbol->symbolic()->record(operation, arguments);
}

const Config* Binding::find(const Config& object, std::string_view name) {
  if (!object.is_object()) return nullptr;
  for (const auto& [key, value] : object.as_object()) {
    if (without_underscore(key) == name) return &value;
  }
  return nullptr;
}

const Config& Binding::given_or_default(std::string_view name) const {
  static const Config kNone;
  const Config* value = find(arguments_.config, name);
  if (value == nullptr) value = find(defaults_, name);
  return value != nullptr ? *value : kNone;
}

void Binding::refuse(std::string_view name, const InputError& error) {
  throw Misfit(name, fmt::format("{}: {}", name, error.what()));
}

}  // namespace kerata::tensor
