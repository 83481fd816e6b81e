#include "train/backup/version_1.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/format.h"
#include "nn/layers/operation.h"
#include "train/identity.h"
#include "train/network.h"

namespace kerata::train {
namespace {

// Version 1 has no arguments of calls, and names the module of a program's own class otherwise.
Config without_later_details(const Config& config) {
  if (config.is_list()) {
    Config::List items;
    std::ranges::transform(config.as_list(), std::back_inserter(items), without_later_details);
    return items;
  }
  if (!config.is_object()) return config;
  Config kept = Config::Object();
  for (const auto& [key, value] : config.as_object()) {
    if (key != "call" && key != "module" && key != "registered_name") kept.set(key, without_later_details(value));
  }
  return kept;
}

// Whether 0.1 left this argument out of a file in which Keras had recorded the masks that it passes on.
bool is_recorded_mask(const std::string& keyword, const Symbol& mask, std::size_t unnamed_inputs) {
  const OperationNode* operation = as_operation(mask.source().layer);
  if (operation == nullptr || keyword.find("mask") == keyword.npos || keyword == "attention_mask") return false;
  return keyword != "mask" || unnamed_inputs > 1 || operation->class_name != "NotEqual";
}

// A model's graph as 0.1 read it from such a file.
class GraphWithoutMasks {
 public:
  explicit GraphWithoutMasks(const Model& model) {
    for (const Connection* connection : model.connections()) {
      const std::vector<std::string>& keywords = connection->arguments.keywords;
      const std::size_t unnamed = connection->inputs.size() - keywords.size();
      const auto copy = std::make_shared<Connection>(*connection);
      copy->inputs.clear();
      for (std::size_t i = 0; i < connection->inputs.size(); ++i) {
        const Symbol& input = connection->inputs[i];
        if (i < unnamed || !is_recorded_mask(keywords[i - unnamed], input, unnamed))
          copy->inputs.push_back(copy_of(input));
      }
      places_.emplace(copy.get(), copies_.size());
      copies_.emplace(connection, copy);
    }
    const auto copies_of = [&](Symbols symbols) {
      for (Symbol& symbol : symbols) symbol = copy_of(symbol);
      return symbols;
    };
    if (!copies_.empty()) network_ = Network(copies_of(model.inputs()), copies_of(model.outputs()));
    layers_ = copies_.empty() ? model.layers() : network_.layers();
  }

  // From the identities of the whole model's layers.
  Config::List identities(const Config& whole) const {
    Config::List layers;
    std::map<const Connection*, std::size_t> numbers;
    for (const Connection* connection : network_.connections()) {
      Config layer = whole.as_list().at(places_.at(connection));
      if (const std::optional<Model> nested = Model::from_layer(connection->layer))
        layer.set("layers", GraphWithoutMasks(*nested).identities(layer.at("layers")));
      Config::List inputs;
      for (const Symbol& input : connection->inputs)
        inputs.emplace_back(fmt::format("{}:{}", numbers.at(&input.source()), input.index()));
      numbers.emplace(connection, layers.size());
      layers.push_back(layer.set("inputs", inputs));
    }
    return layers;
  }

  // Their order goes by the layers' depths, which the masks' operations may change.
  Weights weights() const {
    Weights all;
    for (const Layer& layer : layers_) {
      const std::optional<Model> nested = Model::from_layer(layer);
      for (const Weight& weight : nested ? GraphWithoutMasks(*nested).weights() : layer.weights()) {
        if (std::ranges::none_of(all, [&](const Weight& known) { return known.is(weight); })) all.push_back(weight);
      }
    }
    return all;
  }

 private:
  Symbol copy_of(const Symbol& symbol) const { return {copies_.at(&symbol.source()), symbol.index()}; }

  std::map<const Connection*, std::shared_ptr<const Connection>> copies_;
  std::map<const Connection*, std::size_t> places_;  // Of each copy's original, among the model's connections.
  Network network_;
  std::vector<Layer> layers_;
};

template <class List>
std::size_t place_of(const Variable& variable, const List& list) {
  return std::ranges::find_if(list, [&](const Variable& other) { return other.is(variable); }) - list.begin();
}

// `values` begins with one item for each of `from`, and will with one for each of `to`.
template <class Values, class List>
void reorder(Values& values, const List& from, const List& to) {
  if (values.size() < from.size()) reject("it lacks array {}", values.size());
  const Values before = values;
  for (std::size_t i = 0; i < from.size(); ++i) values.at(place_of(from[i], to)) = before[i];
}

Weights trainable_among(Weights weights, const Model& model) {
  const Weights trainable = model.trainable_weights();
  std::erase_if(weights, [&](const Weight& weight) { return place_of(weight, trainable) == trainable.size(); });
  return weights;
}

// The weights, the optimizer's state and EarlyStopping's best weights go from the order of `saved` to the model's.
void reorder_arrays(Checkpoint& checkpoint, const Weights& saved, const Model& model) {
  const auto state = [&](const Weights& weights) {
    Variables all(weights.begin(), weights.end());
    std::ranges::copy(model.optimizer().variables(trainable_among(weights, model)), std::back_inserter(all));
    return all;
  };
  reorder(checkpoint.arrays, state(saved), state(model.weights()));
  Config::Object callbacks = checkpoint.values.at("callbacks").as_object();
  for (auto& [name, callback] : callbacks) {
    Config::List places = callback.at("arrays").as_list();
    if (name.find("EarlyStopping") == name.npos || places.empty()) continue;
    reorder(places, saved, model.weights());
    callback.set("arrays", places);
  }
  checkpoint.values.set("callbacks", callbacks);
}

// Brings the present identity to the form of the saved one, where they differ only in how the data was read.
class DataOfVersion1 {
 public:
  explicit DataOfVersion1(bool accept_turned_images) : accept_turned_images_(accept_turned_images) {}

  Config from(Config present, const Config& saved) {
    if (!present.is_object() || !saved.is_object()) return present;
    present.erase("shards");
    for (const char* key : {"arrays", "first_batch"}) {
      if (present.at(key).is_list() && saved.at(key).is_list())
        present.set(key, checksums_from(present.at(key).as_list(), saved.at(key).as_list()));
    }
    return present;
  }

  std::set<std::string> changes;
  bool has_other_pixels = false;

 private:
  Config::List checksums_from(Config::List present, const Config::List& saved) {
    if (present.size() == saved.size() + 1) {  // The model fixes the number of all the other arrays.
      present.pop_back();
      changes.emplace("the rows are weighted by their sample_weight");
    }
    if (present.size() != saved.size()) return present;
    for (std::size_t i = 0; i < saved.size(); ++i) {
      if (present[i] == saved[i] || !are_images_of_one_form(present[i].as_string(), saved[i].as_string())) continue;
      has_other_pixels = true;
      if (!accept_turned_images_) continue;
      present[i] = saved[i];
      changes.emplace("photos are turned upright");
    }
    return present;
  }

  // Each is such as "uint8 (60, 32, 32, 3) / 255, checksum 0badcafe".
  static bool are_images_of_one_form(std::string_view a, std::string_view b) {
    const std::string_view form = a.substr(0, a.rfind(','));
    return std::ranges::count(form, ',') == 3 && form == b.substr(0, b.rfind(','));
  }

  bool accept_turned_images_;
};

}  // namespace

void migrate_version_1(Checkpoint& checkpoint, const Model& model, const Config& identity, bool accept_turned_images) {
  Config saved = checkpoint.values.at("identity"), present = identity;
  saved.set("model", without_later_details(saved.at("model")));
  Config network = without_later_details(present.at("model"));
  Weights weights = model.weights();
  if (first_difference(saved.at("model").at("layers"), network.at("layers"))) {
    const GraphWithoutMasks graph(model);
    weights = graph.weights();
    network.set("layers", graph.identities(network.at("layers")))
        .set("weights", weight_shapes(weights))
        .set("trainable_weights", weight_shapes(trainable_among(weights, model)));
  }
  present.set("model", network);

  const bool is_reordered = !std::ranges::equal(weights, model.weights(), &Variable::is);
  // The command line's checksum of the weights that the checkpoint replaces depends on their order.
  constexpr std::string_view kInitialWeights = "initial weights";
  if (const Config* checksum = saved.at("settings").find(kInitialWeights); checksum != nullptr && is_reordered)
    present.set("settings", Config(present.at("settings")).set(kInitialWeights, *checksum));

  DataOfVersion1 data(accept_turned_images);
  for (const char* part : {"data", "validation_data"}) present.set(part, data.from(present.at(part), saved.at(part)));

  if (const auto difference = first_difference(saved, present)) {
    reject(
        "it is of another run than this one ({}); to start afresh, name another folder or empty this one. If nothing "
        "has changed since Kerata 0.1 wrote it, {}",
        *difference,
        data.has_other_pixels && !accept_turned_images
            ? "and a C++ program reads photos that are stored turned, set accept_turned_images"
            : "let that release save the model (--output), and train on from its file");
  }
  if (is_reordered) reorder_arrays(checkpoint, weights, model);
  for (const std::string& change : data.changes)
    log(LogLevel::Info, fmt::format("From here on {}, which they were not in Kerata 0.1", change));
  checkpoint.values.set("identity", identity).set("first_version", 1);
  checkpoint.version = kCheckpointVersion;
}

}  // namespace kerata::train
