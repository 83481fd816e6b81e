#include "formats/tensorflow_ops.h"
#include <algorithm>
#include <iterator>
#include <sstream>
#include "core/format.h"
#include "formats/upgrade.h"
#include "nn/layers/operation_node.h"

namespace kerata::formats {
namespace {

// A line for each group of functions, without "math." and the like: their names, then after a colon Keras's class if it
// is not the name in capitals, and after a bar the arguments after the first:
//   NAME!                is the next operand;
//   NAME>OPTION=DEFAULT  is an option, where the last two parts may be left out;
//   NAME!VALUE           is supported only with that value.
constexpr const char* kFunctions = R"(
abs negative square sign exp expm1 sin cos tan sinh cosh tanh erf floor ceil sqrt rsqrt log log1p reciprocal
sigmoid log_sigmoid softplus softsign relu relu6 selu stop_gradient logical_not
round | decimals=0
elu | alpha=1
asin : Arcsin
acos : Arccos
atan : Arctan
asinh : Arcsinh
acosh : Arccosh
atanh : Arctanh
is_nan : Isnan
is_inf : Isinf
is_finite : Isfinite
identity convert_to_tensor : Copy
silu swish : Silu | beta!1
leaky_relu | alpha>negative_slope=0.2
gelu | approximate=false
softmax log_softmax | axis=-1
zeros_like ones_like cast | dtype
add subtract multiply divide divide_no_nan maximum minimum | y!
equal not_equal less less_equal greater greater_equal logical_and logical_or logical_xor | y!
truediv : Divide | y!
pow : Power | y!
floormod : Mod | y!
floordiv floor_div : FloorDivide | y!
atan2 : Arctan2 | x!
bias_add : Add | bias!
where | x! y!
clip_by_value : Clip | clip_value_min>x_min clip_value_max>x_max
reduce_sum : Sum | axis keepdims=false
reduce_mean : Mean | axis keepdims=false
reduce_max : Max | axis keepdims=false
reduce_min : Min | axis keepdims=false
reduce_prod : Prod | axis keepdims=false
reduce_logsumexp : Logsumexp | axis keepdims=false
reduce_std : Std | axis keepdims=false
reduce_variance : Var | axis keepdims=false
reduce_any : Any | axis keepdims=false
reduce_all : All | axis keepdims=false
argmax argmin | axis=0
cumsum | axis=0 exclusive!false reverse!false
matmul | b! transpose_a!false transpose_b!false
tensordot | b! axes
reshape | shape>newshape
transpose | perm>axes conjugate!false
squeeze expand_dims | axis
concat : Concatenate | axis
stack | axis=0
unstack | num axis=0
split | num_or_size_splits>indices_or_sections axis=0
tile | multiples>repeats
repeat | repeats axis
reverse : Flip | axis
pad | paddings>pad_width mode="CONSTANT" constant_values!
gather : Take | indices! axis=0 batch_dims!0
one_hot | depth>num_classes axis=-1
resize | size method>interpolation="bilinear" antialias=false preserve_aspect_ratio!false
getitem : GetItem | slice_spec>key
)";

struct Counterpart {
  std::string class_name;
  std::vector<std::string> arguments;
};

std::string in_capitals(const std::string& name) {
  std::string joined;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (name[i] != '_') joined += i == 0 || name[i - 1] == '_' ? static_cast<char>(std::toupper(name[i])) : name[i];
  }
  return joined;
}

std::vector<std::string> words_of(const std::string& text) {
  std::istringstream words(text);
  return {std::istream_iterator<std::string>(words), {}};
}

Counterpart counterpart_of(const std::string& function) {
  std::string name = function;
  for (const std::string_view home : {"compat.v1.", "__operators__.", "math.", "nn.", "linalg.", "image."}) {
    if (name.starts_with(home)) name.erase(0, home.size());
  }
  std::istringstream lines(kFunctions);
  for (std::string line; std::getline(lines, line);) {
    const std::size_t bar = std::min(line.find('|'), line.size()), colon = std::min(line.find(':'), bar);
    // The first version's `where` picks whole rows.
    if (std::ranges::count(words_of(line.substr(0, colon)), name) == 0 || function == "compat.v1.where") continue;
    return {colon == bar ? in_capitals(name) : words_of(line.substr(colon + 1, bar - colon - 1)).at(0),
            words_of(line.substr(std::min(bar + 1, line.size())))};
  }
  reject("the TensorFlow function {:.100} is not supported", function);
}

// [layer, use, output], or a constant in that form.
bool is_reference(const Config& value) {
  return value.is_list() && value.as_list().size() >= 3 && value.as_list()[0].is_string() &&
         value.as_list()[1].is_integer();
}

Config operand_of(const Config& value) {
  if (!value.is_list()) return value;
  const Config::List& items = value.as_list();
  if (is_reference(value)) {
    if (items[0] == "_CONSTANT_VALUE") return items[2];
    const Config::Object history{{"keras_history", Config::List(items.begin(), items.begin() + 3)}};
    return Config::Object{{"class_name", "__keras_tensor__"}, {"config", history}};
  }
  Config::List operands;
  for (const Config& item : items) operands.push_back(operand_of(item));
  return operands;
}

Config subscript_of(const Config& item) {
  if (item.find("stop") != nullptr) return Config::Object{{"class_name", "__slice__"}, {"config", item}};
  if (member_or_null(item, "class_name") == "__ellipsis__") return Config(item).set("config", Config::Object());
  return item;
}

// Where the two frameworks spell a value differently.
Config option_of(const std::string& option, const Config& value) {
  if (operand_of(value) != value) reject("its argument {} comes from a tensor, and must be a constant", option);
  if (option == "mode") {
    std::string lower = value.as_string();
    std::ranges::transform(lower, lower.begin(), [](unsigned char c) { return std::tolower(c); });
    return lower;
  }
  if (option == "indices_or_sections" && value.is_list()) reject("split is supported only into equal parts");
  if (option != "key") return value;
  Config::List items;
  for (const Config& item : value.is_list() ? value.as_list() : Config::List(1, value))
    items.push_back(subscript_of(item));
  return items;
}

}  // namespace

Config as_keras_operation(const Config& entry) {
  const std::string& function = entry.at("config").at("function").as_string();
  const Counterpart counterpart = counterpart_of(function);
  const Config::List& uses = entry.at("inbound_nodes").as_list();
  if (uses.size() != 1 || uses[0].as_list().empty()) reject("expected one use of {}, found {}", function, uses.size());
  const Config::List& first = (is_reference(uses[0]) ? uses[0] : uses[0].as_list()[0]).as_list();
  Config given = first.size() > 3 ? first[3] : Config::Object();
  given.erase("name");

  const bool takes_list = counterpart.class_name == "Concatenate" || counterpart.class_name == "Stack";
  Config::List operands{is_reference(uses[0]) || takes_list ? operand_of(uses[0]) : operand_of(first)};
  Config options = Config::Object{{"name", entry.at("config").at("name")}};
  for (const std::string& rule : counterpart.arguments) {
    const std::size_t equals = std::min(rule.find_first_of("=!"), rule.size()),
                      arrow = std::min(rule.find('>'), equals);
    const std::string name = rule.substr(0, arrow),
                      option = arrow == equals ? name : rule.substr(arrow + 1, equals - arrow - 1);
    const Config usual = equals + 1 < rule.size() ? Config::parse(rule.substr(equals + 1)) : Config();
    const Config value = member_or_null(given, name).is_null() ? usual : given.at(name);
    if (rule.ends_with('!')) {
      // Keras takes no value to pad with, unless it uses one.
      if (!value.is_null() && (name != "constant_values" || options.at("mode") == "constant"))
        operands.push_back(operand_of(value));
    } else if (rule.find('!') == std::string::npos) {
      options.set(option, option_of(option, value));
    } else if (value != usual) {
      continue;
    }
    given.erase(name);
  }
  for (const auto& [name, value] : given.as_object()) {
    if (!value.is_null()) reject("{} with {}={:.80} is not supported", function, name, value.dump());
  }
  const Config::Object use{{"args", operands}, {"from_keras2", true}};
  return Config::Object{{"module", module_of_operation(counterpart.class_name).value()},
                        {"class_name", counterpart.class_name},
                        {"config", options},
                        {"inbound_nodes", Config::List(1, use)}};
}

}  // namespace kerata::formats
