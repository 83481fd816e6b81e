#include "formats/inbound_node.h"

#include <algorithm>
#include <array>
#include <optional>

#include "core/format.h"
#include "formats/call_signature.h"
#include "formats/upgrade.h"
#include "train/network.h"

namespace kerata::formats {
namespace {

// [layer, use, output], to which Keras 2 appends the call's keyword arguments.
bool is_tensor_triple(const Config& config) {
  if (!config.is_list()) return false;
  const Config::List& items = config.as_list();
  return items.size() >= 3 && items[0].is_string() && items[1].is_integer() && items[2].is_integer();
}

void collect_triples(const Config& config, std::vector<const Config::List*>& triples) {
  if (member_or_null(config, "class_name") == "__keras_tensor__") {
    collect_triples(config.at("config").at("keras_history"), triples);
  } else if (is_tensor_triple(config)) {
    triples.push_back(&config.as_list());
  } else if (config.is_list()) {
    for (const Config& item : config.as_list()) collect_triples(item, triples);
  } else if (config.is_object()) {
    std::vector<const Config::Object::value_type*> members;
    for (const auto& member : config.as_object()) members.push_back(&member);
    std::ranges::sort(members, {}, [](const auto* member) { return member->first; });
    for (const auto* member : members) collect_triples(member->second, triples);
  }
}

Config keras2_keywords(const Config& node) {
  std::vector<const Config::List*> triples;
  collect_triples(node, triples);
  return !triples.empty() && triples.back()->size() > 3 ? (*triples.back())[3] : Config();
}

bool is_one_tensor(const Config& config) {
  return is_tensor_triple(config) || member_or_null(config, "class_name") == "__keras_tensor__";
}

bool is_dict(const Config& config) { return config.is_object() && config.find("class_name") == nullptr; }

bool holds_only_nulls(const Config& config) {
  return config.is_null() || (config.is_list() && std::ranges::all_of(config.as_list(), holds_only_nulls));
}

// The tensors and the Nones of an argument, in Keras's order.
void collect_slots(const Config& argument, std::vector<std::optional<TensorName>>& slots) {
  if (argument.is_null()) {
    slots.emplace_back();
  } else if (is_one_tensor(argument)) {
    const std::vector<TensorName> names = tensor_names(argument);
    if (names.size() != 1) reject("expected a tensor's layer, use and output, found {:.80}", argument.dump());
    slots.emplace_back(names.front());
  } else if (argument.is_list()) {
    for (const Config& item : argument.as_list()) collect_slots(item, slots);
  } else if (is_dict(argument)) {
    Config::Object members = argument.as_object();
    std::ranges::sort(members, {}, [](const auto& member) { return member.first; });
    for (const auto& [key, member] : members) collect_slots(member, slots);
  } else {
    reject("expected a tensor of the model, found the constant {:.80}", argument.dump());
  }
}

// Without the Nones at the end.
std::vector<std::optional<TensorName>> slots_of(const Config& argument) {
  std::vector<std::optional<TensorName>> slots;
  collect_slots(argument, slots);
  while (!slots.empty() && !slots.back()) slots.pop_back();
  return slots;
}

std::vector<TensorName> only_tensors(const Config& argument) {
  std::vector<TensorName> names;
  for (const std::optional<TensorName>& slot : slots_of(argument)) {
    if (!slot) reject("expected a tensor of the model, found None");
    names.push_back(*slot);
  }
  return names;
}

bool takes_tensors(const std::string& keyword) {
  return keyword == "initial_state" || keyword == "mask" ||
         (keyword.ends_with("_mask") && keyword != "use_causal_mask");
}

// A model that is called with a dict takes each input by its key, or else by its name, and not in sorted order.
Config in_order_of_inputs(const Config& argument, const Config& model_inputs) {
  if (!is_dict(argument) || model_inputs.is_null()) return argument;
  std::vector<std::string> keys = tensor_keys(model_inputs);
  if (is_dict(model_inputs) && keys.empty()) return argument;
  if (keys.empty()) std::ranges::transform(tensor_names(model_inputs), std::back_inserter(keys), &TensorName::layer);
  Config::List inputs;
  for (const std::string& key : keys) inputs.push_back(argument.at(key));
  return inputs;
}

}  // namespace

std::vector<TensorName> tensor_names(const Config& config) {
  std::vector<const Config::List*> triples;
  collect_triples(config, triples);
  std::vector<TensorName> names;
  names.reserve(triples.size());
  for (const Config::List* triple : triples) {
    names.push_back({(*triple)[0].as_string(), (*triple)[1].as_integer(), (*triple)[2].as_integer()});
  }
  return names;
}

std::vector<std::string> tensor_keys(const Config& config) {
  if (!is_dict(config)) return {};
  std::vector<std::string> keys;
  for (const auto& [key, member] : config.as_object()) {
    if (!is_one_tensor(member)) return {};
    keys.push_back(key);
  }
  std::ranges::sort(keys);
  return keys;
}

InboundNode::InboundNode(const Config& node, const Config& entry, bool is_operation)
    : keras3_form(node.find("args") != nullptr && node.find("from_keras2") == nullptr),
      args(node.find("args") != nullptr ? node.at("args").as_list() : Config::List(1, node)) {
  Config kwargs = node.find("args") != nullptr ? member_or_null(node, "kwargs") : keras2_keywords(node);
  if (is_operation) {
    positional = tensor_names(args);
  } else {
    read_inputs(entry, kwargs);
  }
  if (positional.empty() && (!is_operation || tensor_names(kwargs).empty())) reject("a call of it has no input");
  if (kwargs.is_null()) return;
  for (const auto& argument : kwargs.as_object()) {
    with_context(argument.first, [&] { read_keyword(argument.first, argument.second, is_operation); });
  }
  std::ranges::stable_sort(keywords, {}, [](const auto& keyword) { return keyword.first; });
}

// Python lets a caller give any argument by position or by name.
void InboundNode::read_inputs(const Config& entry, Config& kwargs) {
  const std::string& class_name = entry.at("class_name").as_string();
  Config::List inputs = args;
  if (const auto parameters = later_parameters(class_name); !parameters.empty() && args.size() > 1) {
    if (args.size() > parameters.size() + 1) reject("a call of it has {} positional arguments", args.size());
    for (std::size_t i = 1; i < args.size(); ++i) kwargs.set(parameters[i - 1], args[i]);
    inputs.resize(1);
  }
  const auto unname = [&](std::string_view keyword) {
    if (const Config* input = kwargs.find(keyword)) inputs.push_back(*input);
    kwargs.erase(keyword);
  };
  if (inputs.empty()) std::ranges::for_each(std::array{"inputs", "sequences", "x", "data", "query"}, unname);
  if (spreads_inputs(class_name)) std::ranges::for_each(std::array{"value", "key"}, unname);
  if (inputs.empty()) return;
  inputs[0] = in_order_of_inputs(inputs[0], member_or_null(entry.at("config"), "input_layers"));
  positional = only_tensors(inputs);

  // Keras 2 lists a recurrent layer's state among its inputs.
  if (!is_recurrent(class_name) || positional.size() < 2) return;
  for (std::size_t i = 1; i < positional.size(); ++i) keywords.emplace_back("initial_state", positional[i]);
  positional.resize(1);
  kwargs.erase("initial_state");
}

void InboundNode::read_keyword(const std::string& keyword, const Config& value, bool is_operation) {
  if (keyword == "mask" && !is_operation) {
    const auto masks = slots_of(value);
    if (masks.size() > positional.size()) reject("expected one for each input, found {}", masks.size());
    bool after_gap = false;
    for (std::size_t i = 0; i < masks.size(); ++i) {
      after_gap = after_gap || !masks[i];
      if (const auto& mask = masks[i])
        keywords.emplace_back(after_gap ? train::Network::mask_keyword(i) : keyword, *mask);
    }
  } else if ((takes_tensors(keyword) && !is_operation) || !tensor_names(value).empty()) {
    for (const TensorName& name : only_tensors(value)) keywords.emplace_back(keyword, name);
  } else if (!holds_only_nulls(value)) {
    values.set(keyword, value);
  }
}

}  // namespace kerata::formats
