#include <algorithm>

#include "core/format.h"
#include "formats/architecture.h"
#include "formats/call_signature.h"
#include "formats/upgrade.h"
#include "nn/activations/builtin_activations.h"
#include "nn/layers/applications.h"
#include "nn/layers/operation.h"
#include "nn/python_values.h"
#include "train/input_type.h"
#include "train/model_impl.h"

namespace kerata::formats {
namespace {

Config serialized(std::string module, std::string class_name, Config options) {
  return Config::Object{{"module", std::move(module)},
                        {"class_name", std::move(class_name)},
                        {"config", std::move(options)},
                        {"registered_name", Config()}};
}

Config write_input(const Connection& input) {
  return serialized("keras.layers", "InputLayer",
                    Config::Object{{"batch_shape", to_config(input.output_shapes.front().with(0, input.batch_size))},
                                   {"dtype", train::input_type_name(input)},
                                   {"sparse", false},
                                   {"name", input.layer.name()}});
}

Config list_unless_one(Config::List items) { return items.size() == 1 ? items.front() : Config(std::move(items)); }

// An operation's arguments, with each tensor in them replaced by the next one.
Config with_tensors(const Config& arguments, Config::List::const_iterator& next) {
  const Config& kind = member_or_null(arguments, "class_name");
  if (kind == "__keras_tensor__") return *next++;
  if (kind == "__tuple__") return with_tensors(arguments.at("config"), next);
  if (!arguments.is_list()) return arguments;
  Config::List items;
  for (const Config& item : arguments.as_list()) items.push_back(with_tensors(item, next));
  return items;
}

// Keras looks a bare name up among its own activations only.
Config with_own_activations_as_functions(const Config& config) {
  if (!config.is_object() || names_foreign_module(config)) return config;
  static const ActivationTable built_in = builtin_activations();
  Config::Object members = config.as_object();
  for (auto& [key, value] : members) {
    const bool is_own = (key == "activation" || key == "recurrent_activation") && value.is_string() &&
                        !built_in.contains(value.as_string());
    value = is_own ? Config::Object{{"module", Config()},
                                    {"class_name", "function"},
                                    {"config", value},
                                    {"registered_name", value}}
                   : with_own_activations_as_functions(value);
  }
  return members;
}

// Names the tensors of one functional model, and the calls that they pass through.
class GraphWriter {
 public:
  explicit GraphWriter(const Model& model) {
    for (const Connection* connection : model.connections()) {
      auto& uses = uses_[&connection->layer.impl()];
      use_numbers_[connection] = std::ssize(uses);
      uses.push_back(connection);
    }
  }

  const std::vector<const Connection*>& uses(const Layer& layer) const { return uses_.at(&layer.impl()); }

  // The value of "input_layers" or "output_layers", where Keras counts the uses of a functional model from 1.
  Config ends(const Symbols& symbols, const std::vector<std::string>& keys) const {
    Config::List names;
    for (const Symbol& symbol : symbols) {
      names.push_back(history(symbol, symbol.source().layer.class_name() == "Functional" ? 1 : 0));
    }
    if (keys.empty()) return list_unless_one(std::move(names));
    Config by_key;
    for (std::size_t i = 0; i < keys.size(); ++i) by_key.set(keys[i], names[i]);
    return by_key;
  }

  Config inbound_node(const Connection& use) const {
    const Arguments& arguments = use.arguments;
    Config kwargs = arguments.values.is_null() ? Config::Object() : arguments.values;
    if (arguments.training) kwargs.set("training", *arguments.training);
    for (const std::string& keyword : arguments.keywords) {
      Config::List named = tensors(arguments.select(use.inputs, keyword));
      kwargs.set(keyword, keyword == "initial_state" ? Config(std::move(named)) : list_unless_one(std::move(named)));
    }
    if (as_operation(use.layer) == nullptr) gather_masks(use, kwargs);
    return Config::Object{{"args", positional(use)}, {"kwargs", std::move(kwargs)}};
  }

 private:
  Config history(const Symbol& symbol, int first_use) const {
    return Config::List{symbol.source().layer.name(), use_numbers_.at(&symbol.source()) + first_use, symbol.index()};
  }

  Config::List tensors(const Symbols& symbols) const {
    Config::List items;
    for (const Symbol& symbol : symbols) {
      const Config::Object options{{"shape", to_config(symbol.shape())},
                                   {"dtype", std::string(to_string(symbol.dtype()))},
                                   {"keras_history", history(symbol, 0)}};
      items.emplace_back(Config::Object{{"class_name", "__keras_tensor__"}, {"config", options}});
    }
    return items;
  }

  // Keras takes the masks of several inputs as one list, with None where an input is given none.
  void gather_masks(const Connection& use, Config& kwargs) const {
    const std::size_t inputs = use.arguments.select(use.inputs, "").size();
    if (inputs < 2) return;
    Config::List masks = tensors(use.arguments.select(use.inputs, "mask"));
    masks.resize(inputs);
    for (std::size_t i = 1; i < inputs && Model::from_layer(use.layer); ++i) {
      const std::string keyword = train::Network::mask_keyword(i);
      if (const Config* mask = kwargs.find(keyword)) masks[i] = *mask;
      kwargs.erase(keyword);
    }
    if (!std::ranges::all_of(masks, &Config::is_null)) kwargs.set("mask", std::move(masks));
  }

  // Attention and operations take their tensors one by one; every other layer takes several as one list.
  Config positional(const Connection& use) const {
    Config::List inputs = tensors(use.arguments.select(use.inputs, ""));
    if (const OperationNode* operation = as_operation(use.layer)) {
      auto next_input = inputs.cbegin();
      return with_tensors(operation->args, next_input);
    }
    if (spreads_inputs(use.layer.class_name())) return inputs;
    return Config::List(1, list_unless_one(std::move(inputs)));
  }

  std::map<const LayerImpl*, std::vector<const Connection*>> uses_;
  std::map<const Connection*, std::int64_t> use_numbers_;
};

class ArchitectureWriter {
 public:
  explicit ArchitectureWriter(Model model) : outermost_(std::move(model)) {}

  Config write() {
    count_appearances(outermost_);
    Config config = write_layer(outermost_);
    if (!problems_.empty()) reject("Keras could not load this model:\n  {}", join(problems_, "\n  "));
    return config;
  }

 private:
  struct Appearances {
    std::int64_t id = 0;
    int count = 0;
  };

  void count_appearances(const Model& model) {
    for (const Layer& layer : model.layers()) {
      Appearances& seen = appearances_.try_emplace(&layer.impl(), Appearances{std::ssize(appearances_)}).first->second;
      if (const auto nested = Model::from_layer(layer); ++seen.count == 1 && nested) count_appearances(*nested);
    }
  }

  template <class Work>
  void noting_problems(const Layer& layer, const Work& work) {
    try {
      work();
    } catch (const InputError& error) {
      problems_.push_back(fmt::format("{}: {}", layer.name(), error.what()));
    }
  }

  Config write_layer(const Layer& layer) {
    Config config = Config::Object();
    noting_problems(layer, [&] {
      if (const std::optional<Model> model = Model::from_layer(layer)) {
        config = model->class_name() == "Sequential" ? write_sequential(*model) : write_functional(*model);
      } else if (const OperationNode* operation = as_operation(layer)) {
        config =
            serialized(operation->module, operation->class_name, Config(operation->options).set("name", layer.name()));
      } else {
        config = write_plain_layer(layer);
      }
    });
    if (const Appearances& seen = appearances_[&layer.impl()]; seen.count > 1) config.set("shared_object_id", seen.id);
    return config;
  }

  Config write_plain_layer(const Layer& layer) {
    const std::string class_name = layer.class_name();
    const auto inner = layer.impl().sublayers();
    const bool wraps_model = class_name == "TimeDistributed" && Model::from_layer(inner.front().second);
    Config config = with_own_activations_as_functions(to_config(layer));
    Config options = config.at("config");
    if (wraps_model) options.set("layer", write_layer(inner.front().second));
    for (const std::string& key : refused_options(class_name)) options.erase(key);
    if (const auto module = application_module(class_name))
      config.set("module", *module).set("registered_name", class_name);
    return config.set("config", std::move(options));
  }

  static Config model_options(const Model& model, Config::List layers) {
    return Config::Object{{"name", model.name()}, {"trainable", model.trainable()}, {"layers", std::move(layers)}};
  }

  Config write_sequential(const Model& model) {
    Config::List layers;
    if (!model.inputs().empty()) layers.push_back(write_input(model.inputs().front().source()));
    for (const Layer& layer : model.layers()) layers.push_back(write_layer(layer));
    Config options = model_options(model, std::move(layers));
    if (model.inputs().empty()) return serialized("keras", "Sequential", std::move(options));
    const Config batch_shape =
        to_config(model.inputs().front().shape().with(0, model.inputs().front().source().batch_size));
    return serialized("keras", "Sequential", options.set("build_input_shape", batch_shape))
        .set("build_config", Config::Object{{"input_shape", batch_shape}});
  }

  Config write_functional(const Model& model) {
    const GraphWriter graph(model);
    Config::List layers;
    for (const Layer& layer : model.layers()) {
      const bool is_input = graph.uses(layer).front()->inputs.empty();
      Config::List nodes;
      for (const Connection* use : graph.uses(layer)) {
        if (const OperationNode* operation = as_operation(layer))
          noting_problems(layer, [&] { expect_form_in_keras(*operation, use->arguments); });
        if (!is_input) nodes.push_back(graph.inbound_node(*use));
      }
      Config entry = is_input ? write_input(*graph.uses(layer).front()) : write_layer(layer);
      layers.push_back(entry.set("name", layer.name()).set("inbound_nodes", std::move(nodes)));
    }
    Config options = model_options(model, std::move(layers));
    // A model inside another is called with a list, so it takes one.
    const bool keyed = model.is(outermost_);
    const std::vector<std::string> none;
    options.set("input_layers", graph.ends(model.inputs(), keyed ? ModelImpl::of(model).input_keys : none));
    options.set("output_layers", graph.ends(model.outputs(), keyed ? ModelImpl::of(model).output_keys : none));
    return serialized("keras.src.models.functional", "Functional", std::move(options))
        .set("registered_name", "Functional");
  }

  Model outermost_;
  std::map<const LayerImpl*, Appearances> appearances_;
  std::vector<std::string> problems_;
};

}  // namespace

Config write_architecture(const Model& model) { return ArchitectureWriter(model).write(); }

}  // namespace kerata::formats
