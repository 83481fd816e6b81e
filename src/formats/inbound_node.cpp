#include "formats/inbound_node.h"

#include <algorithm>
#include <array>

#include "core/format.h"
#include "formats/upgrade.h"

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

bool is_recurrent(const std::string& class_name) {
  return class_name == "SimpleRNN" || class_name == "LSTM" || class_name == "GRU" || class_name == "Bidirectional";
}

bool holds_only_nulls(const Config& config) {
  return config.is_null() || (config.is_list() && std::ranges::all_of(config.as_list(), holds_only_nulls));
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

InboundNode::InboundNode(const Config& node, const std::string& class_name)
    : keras3_form(node.find("args") != nullptr), positional(tensor_names(keras3_form ? node.at("args") : node)) {
  Config kwargs = keras3_form ? member_or_null(node, "kwargs") : keras2_keywords(node);
  if (keras3_form) args = node.at("args").as_list();

  // Python lets a caller name the leading parameters too.
  const auto unname = [&](std::string_view keyword) {
    for (const TensorName& name : tensor_names(member_or_null(kwargs, keyword))) positional.push_back(name);
    kwargs.erase(keyword);
  };
  if (positional.empty()) std::ranges::for_each(std::array{"inputs", "sequences", "x", "query"}, unname);
  if (class_name == "MultiHeadAttention") std::ranges::for_each(std::array{"value", "key"}, unname);
  if (positional.empty()) reject("a call of it has no input");

  if (is_recurrent(class_name) && positional.size() > 1) {
    for (std::size_t i = 1; i < positional.size(); ++i) keywords.emplace_back("initial_state", positional[i]);
    positional.resize(1);
    kwargs.erase("initial_state");
  }
  if (kwargs.is_null()) return;
  for (const auto& [keyword, value] : kwargs.as_object()) {
    const std::vector<TensorName> names = tensor_names(value);
    for (const TensorName& name : names) keywords.emplace_back(keyword, name);
    if (names.empty() && !holds_only_nulls(value)) values.set(keyword, value);
  }
  std::ranges::stable_sort(keywords, {}, [](const auto& keyword) { return keyword.first; });
}

}  // namespace kerata::formats
