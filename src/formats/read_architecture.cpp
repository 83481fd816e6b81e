#include <algorithm>
#include <set>

#include "core/format.h"
#include "core/memory.h"
#include "formats/architecture.h"
#include "formats/call_signature.h"
#include "formats/file_limits.h"
#include "formats/graph_reader.h"
#include "formats/tensorflow_ops.h"
#include "formats/upgrade.h"
#include "kerata/layers/time_distributed.h"
#include "train/input_type.h"
#include "train/model_impl.h"

namespace kerata::formats {
namespace {

bool describes_model(const Config& entry) {
  const Config& kind = member_or_null(entry, "class_name");
  return kind == "Sequential" || kind == "Functional" || kind == "Model";
}

// Keras 2.1 gives a Sequential's layers in place of its options.
const Config::List& layer_entries(const Config& model) {
  const Config& options = model.at("config");
  return (options.is_list() ? options : options.at("layers")).as_list();
}

std::string entry_name(const Config& entry) {
  const Config& outer = member_or_null(entry, "name");
  const Config& name = outer.is_null() ? member_or_null(member_or_null(entry, "config"), "name") : outer;
  return name.is_null() ? "" : name.as_string();
}

std::int64_t count_layer_calls(const Config& model) {
  std::int64_t calls = 0;
  for (const Config& entry : layer_entries(model)) {
    const Config& uses = member_or_null(entry, "inbound_nodes");
    const Config& wrapped = member_or_null(member_or_null(entry, "config"), "layer");
    const Config& called = describes_model(wrapped) ? wrapped : entry;
    calls += (describes_model(called) ? count_layer_calls(called) : 1) *
             std::max<std::int64_t>(uses.is_list() ? std::ssize(uses.as_list()) : 0, 1);
    if (calls > kMaxLayerCalls) reject("the model is past the limit of {} calls of layers", kMaxLayerCalls);
  }
  return std::max<std::int64_t>(calls, 1);
}

// The module of keras.ops that an entry is from, if it is an operation.
std::optional<std::string> operation_module(const Config& entry) {
  const std::string& kind = entry.at("class_name").as_string();
  if (const Config* module = entry.find("module")) {
    return module->is_string() && is_operation_module(module->as_string()) ? std::optional(module->as_string())
                                                                           : std::nullopt;
  }
  // A .h5 file names no module, so its operation "Add" differs from the layer only in having no `trainable`.
  return entry.at("config").find("trainable") == nullptr ? module_of_operation(kind) : std::nullopt;
}

Symbol make_input(const Shape& batch_shape, const std::string& type = "float32", const std::string& name = "") {
  if (batch_shape.rank() == 0) reject("its shape has no batch axis");
  return train::typed_input(batch_shape.slice(1), type, name, batch_shape[0]);
}

Symbol read_input(const Config& entry) {
  Fields fields(entry.at("config"));
  Shape batch_shape;
  std::string dtype = "float32";
  fields("batch_shape", batch_shape);
  fields("batch_input_shape", batch_shape);
  fields("dtype", dtype);
  fields.ignored("name");
  for (const char* key : {"sparse", "ragged", "optional"}) fields.fixed(key, false);
  fields.finish();
  return make_input(batch_shape, dtype, entry_name(entry));
}

// The shape that a Sequential with no InputLayer was built for, or null.
const Config& sequential_batch_shape(const Config& model) {
  const Config::List& entries = layer_entries(model);
  for (const Config* shape : {&member_or_null(member_or_null(entries.front(), "config"), "batch_input_shape"),
                              &member_or_null(model.at("config"), "build_input_shape")}) {
    if (!shape->is_null()) return *shape;
  }
  return member_or_null(member_or_null(model, "build_config"), "input_shape");
}

Model stack_layers(const std::vector<GraphEntry>& entries, const Config& model, const ModelOptions& options) {
  std::vector<Sequential::Item> items;
  if (!entries.empty() && !entries.front().input && !sequential_batch_shape(model).is_null()) {
    Shape batch_shape;
    from_config(sequential_batch_shape(model), batch_shape);
    items.emplace_back(make_input(batch_shape));
  }
  for (const GraphEntry& entry : entries) {
    items.push_back(entry.input ? Sequential::Item(*entry.input) : Sequential::Item(entry.layer));
  }
  return Sequential(items, options);
}

class ArchitectureReader {
 public:
  explicit ArchitectureReader(const Origin& origin) : origin_(origin) {}

  Architecture read(const Config& config) {
    if (!describes_model(config)) {
      reject("expected a Sequential or functional model, found the class {:.80}; a subclass's graph is Python code",
             config.at("class_name").dump());
    }
    count_layer_calls(config);
    Architecture architecture{.model = read_model(config, "")};
    if (!problems_.empty()) reject("Kerata cannot run this model:\n  {}", join(problems_, "\n  "));
    if (member_or_null(config.at("config"), "trainable") == false) architecture.model.set_trainable(false);
    require_memory(architecture.model.count_params() * sizeof(float), "the model");
    architecture.order = std::move(order_);

    ModelImpl& model = ModelImpl::of(architecture.model);
    model.input_keys = tensor_keys(member_or_null(config.at("config"), "input_layers"));
    model.output_keys = tensor_keys(member_or_null(config.at("config"), "output_layers"));
    return architecture;
  }

 private:
  // Gives no model once there are problems, but goes on to find the others. `prefix` names the models around it.
  Model read_model(const Config& config, const std::string& prefix) {
    std::vector<GraphEntry> entries;
    for (const Config& item : layer_entries(config)) {
      GraphEntry& entry = entries.emplace_back(GraphEntry{.name = entry_name(item)});
      noting_problems(prefix + entry.name, [&] { read_entry(item, prefix, entry); });
    }
    read_operations(config, prefix, entries);
    if (!problems_.empty()) return {};

    const ModelOptions options{.name = entry_name(config)};
    Model model = config.at("class_name") == "Sequential" ? stack_layers(entries, config, options)
                                                          : connect_graph(entries, config.at("config"), options);
    std::vector<Layer> layers;
    for (const GraphEntry& entry : entries) {
      if (entry.layer) layers.push_back(entry.layer);
    }
    if (member_or_null(config.at("config"), "trainable") == false) {
      const bool thawed_inside = !model.trainable_weights().empty();
      if (thawed_inside) order_.note_thawed_inside(model);
      // In Keras 3, such a layer trains when the model around them both does.
      if (!thawed_inside || origin_.is_keras2()) model.set_trainable(false);
    }
    order_.set(model, std::move(layers));
    return model;
  }

  void read_entry(const Config& item, const std::string& prefix, GraphEntry& entry) {
    const std::string& kind = item.at("class_name").as_string();
    if (kind == "TFOpLambda" || kind == "SlicingOpLambda") return read_entry(as_keras_operation(item), prefix, entry);
    if (kind == "InputLayer") {
      entry.input = read_input(item);
      return;
    }
    if (const std::optional<std::string> module =
            origin_.is_keras2() && item.find("module") == nullptr ? std::nullopt : operation_module(item)) {
      entry.operation = {.module = *module, .class_name = kind, .options = item.at("config")};
      entry.operation->options.erase("name");
    } else {
      entry.layer = shared_or_new_layer(item, prefix);
    }
    const Config& nodes = member_or_null(item, "inbound_nodes");
    for (const Config& node : nodes.is_null() ? Config::List() : nodes.as_list()) {
      InboundNode& use = entry.uses.emplace_back(node, item, entry.operation.has_value());
      if (origin_.records_default_training() && member_or_null(use.values, "training") == default_training(kind)) {
        use.values.erase("training");
      }
    }
  }

  // Keras marks a layer that several models share, though not always where it first appears.
  Layer shared_or_new_layer(const Config& item, const std::string& prefix) {
    const Config& id = member_or_null(item, "shared_object_id");
    const std::string unmarked = item.at("class_name").as_string() + " " + entry_name(item);
    if (!id.is_null()) {
      if (auto first = shared_.extract(unmarked); first && !shared_.contains(id.dump()))
        shared_[id.dump()] = first.mapped();
      if (shared_.contains(id.dump())) return shared_.at(id.dump());
    }
    const Layer layer =
        describes_model(item) ? read_model(item, prefix + entry_name(item) + "/") : read_layer(item, prefix);
    return shared_[id.is_null() ? unmarked : id.dump()] = layer;
  }

  Layer read_layer(Config item, const std::string& prefix) {
    const std::string kind = item.at("class_name").as_string();
    if (kind == "Lambda") reject("Lambda holds Python code, which Kerata never runs; register a C++ layer instead");
    if (origin_.theano && kind.find("Conv") != std::string::npos) reject("{} from Theano has mirrored kernels", kind);
    Config options = item.at("config");
    options.erase("batch_input_shape");  // Keras heeds it only in a Sequential's first layer.
    if (const Config& inner = member_or_null(options, "layer"); kind == "TimeDistributed" && describes_model(inner)) {
      const Model model = read_model(inner, prefix + entry_name(item) + "/");
      if (!model) return {};
      return TimeDistributed(model,
                             {.name = entry_name(item), .trainable = member_or_null(options, "trainable") != false});
    }
    Layer layer;
    from_config(item.set("config", std::move(options)), layer);
    return layer;
  }

  // Makes the operations that the outputs depend on.
  void read_operations(const Config& model, const std::string& prefix, std::vector<GraphEntry>& entries) {
    const std::set<std::string> needed =
        needed_operations(entries, member_or_null(model.at("config"), "output_layers"));
    for (GraphEntry& entry : entries) {
      if (!needed.contains(entry.name)) continue;
      noting_problems(prefix + entry.name, [&] {
        if (entry.uses.size() != 1) reject("expected one use of the operation, found {}", entry.uses.size());
        entry.operation->args = entry.uses.front().args;
        entry.layer = make_operation(*entry.operation, entry.name);
      });
    }
  }

  template <class Work>
  void noting_problems(const std::string& layer, Work&& work) {
    try {
      work();
    } catch (const InputError& error) {
      problems_.push_back(fmt::format("{}: {}", layer, error.what()));
    }
  }

  Origin origin_;
  std::vector<std::string> problems_;
  std::map<std::string, Layer> shared_;
  LayerOrder order_;
};

}  // namespace

Architecture read_architecture(const Config& config, const Origin& origin) {
  return ArchitectureReader(origin).read(config);
}

}  // namespace kerata::formats
