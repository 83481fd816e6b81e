#include "train/identity.h"

#include <crc32c/crc32c.h>

#include <algorithm>
#include <charconv>
#include <map>

#include "core/format.h"
#include "data/rows.h"
#include "data/stage.h"
#include "nn/names.h"
#include "train/input_type.h"

namespace kerata::train {
namespace {

// Default names depend on what else the program has made, and initializers matter only before the first step.
Config without_incidentals(const Config& config) {
  if (!config.is_object()) return config;
  Config kept = Config::Object();
  for (const auto& [key, value] : config.as_object()) {
    if (key != "name" && !key.ends_with("initializer")) kept.set(key, without_incidentals(value));
  }
  return kept;
}

Config component_identity(Component& component) {
  Config identity = Config::Object{{"class", nn::display_name(component)}};
  try {
    Fields fields;
    component.describe(fields);
    const Config options = without_incidentals(fields.finish());
    for (const auto& [key, value] : options.as_object()) identity.set(key, value);
  } catch (const InputError&) {
    identity.set("options", "not describable");  // One is a lambda, or of a class that is not registered.
  }
  return identity;
}

template <class Part>
Config::List component_identities(const std::vector<Part>& parts) {
  Config::List identities;
  for (const Part& part : parts) identities.push_back(part ? component_identity(part.impl()) : Config());
  return identities;
}

Config call_identity(const Connection& connection) {
  if (connection.inputs.empty()) return Config::Object{{"dtype", input_type_name(connection)}};
  const auto& [training, keywords, values] = connection.arguments;
  return Config::Object{{"training", to_config(training)},
                        {"keywords", Config::List(keywords.begin(), keywords.end())},
                        {"values", values}};
}

Config::List network_identity(const Model& model) {
  Config::List layers;
  std::map<const Connection*, std::size_t> numbers;
  for (const Connection* connection : model.connections()) {
    const std::optional<Model> nested = Model::from_layer(connection->layer);
    Config layer =
        nested ? Config::Object{{"layers", network_identity(*nested)}} : component_identity(connection->layer.impl());
    Config::List inputs;
    for (const Symbol& input : connection->inputs) {
      inputs.emplace_back(fmt::format("{}:{}", numbers.at(&input.source()), input.index()));
    }
    numbers.emplace(connection, layers.size());
    layers.push_back(layer.set("inputs", inputs).set("call", call_identity(*connection)));
  }
  return layers;
}

Config::List batch_checksums(const Batch& batch) {
  Config::List checksums;
  for (const Array& column : data::columns_of(batch)) {
    const Array stored = column.stored();
    const std::span<const std::byte> bytes = stored.bytes();
    checksums.emplace_back(fmt::format("{} {} / {}, checksum {:08x}", stored.dtype(), stored.shape(), column.divisor(),
                                       crc32c::Crc32c(reinterpret_cast<const char*>(bytes.data()), bytes.size())));
  }
  return checksums;
}

// A map that draws random numbers of its own never gives the same batch twice, which must not count as other data.
Config first_batch_checksums(const Dataset& batches) {
  const auto read = [&] {
    const std::optional<Batch> first = batches.iterate(0, 0).next();
    return first ? Config(batch_checksums(*first)) : Config();
  };
  const Config checksums = read();
  return checksums == read() ? checksums : Config("varies");
}

std::optional<std::string> difference_at(const std::string& path, const Config& a, const Config& b) {
  if (a == b) return std::nullopt;
  const auto inside = [&](const auto& key) { return fmt::format("{}{}{}", path, path.empty() ? "" : "/", key); };
  if (a.is_object() && b.is_object()) {
    const auto member = [](const Config& object, const std::string& key) {
      return object.find(key) != nullptr ? object.at(key) : Config();
    };
    for (const Config* side : {&a, &b}) {
      for (const auto& [key, value] : side->as_object()) {
        if (auto found = difference_at(inside(key), member(a, key), member(b, key))) return found;
      }
    }
    return std::nullopt;
  }
  if (a.is_list() && b.is_list()) {
    const Config::List &left = a.as_list(), &right = b.as_list();
    if (left.size() != right.size()) return fmt::format("{}: {} entries against {}", path, left.size(), right.size());
    for (std::size_t i = 0; i < left.size(); ++i) {
      if (auto found = difference_at(inside(i), left[i], right[i])) return found;
    }
    return std::nullopt;
  }
  if (a.dump() == b.dump()) return std::nullopt;  // NaN, or text that JSON cannot hold as it is.
  return fmt::format("{}: {:.100} against {:.100}", path, a.dump(), b.dump());
}

}  // namespace

Config::List weight_shapes(const Weights& weights) {
  Config::List shapes;
  for (const Weight& weight : weights) shapes.emplace_back(to_string(weight.shape()));
  return shapes;
}

Config identity_of(const Model& model) {
  Config identity = Config::Object{{"layers", network_identity(model)},
                                   {"weights", weight_shapes(model.weights())},
                                   {"trainable_weights", weight_shapes(model.trainable_weights())}};
  const std::optional<CompileOptions>& options = model.compile_options();
  if (!options) return identity;
  Config optimizer = component_identity(options->optimizer.impl());
  if (optimizer.find("learning_rate") != nullptr && optimizer.at("learning_rate").is_number()) {
    optimizer.erase("learning_rate");
  }
  return identity.set("optimizer", optimizer)
      .set("loss", component_identities<Loss>(options->loss))
      .set("loss_weights", to_config(options->loss_weights))
      .set("metrics", component_identities(options->metrics))
      .set("weighted_metrics", component_identities(options->weighted_metrics));
}

Config quick_identity_of(const Dataset& batches) {
  Config identity =
      Config::Object{{"rows", to_config(batches.rows())},
                     {"batch_size", to_config(batches.batch_size())},
                     {"arrays", batches.source() != nullptr ? Config(batch_checksums(*batches.source())) : Config()},
                     {"first_batch", first_batch_checksums(batches)}};
  if (data::Stage::of(batches).layout().drops_remainder) identity.set("drop_remainder", true);
  return identity;
}

Config identity_of(const Dataset& batches) {
  Config identity = quick_identity_of(batches);
  if (const auto& files = data::Stage::of(batches).layout().files) {
    const std::vector<std::string> checksums = files->checksums();
    identity.set("shards", Config::List(checksums.begin(), checksums.end()));
  }
  return identity;
}

std::optional<double> byte_divisor_in(const Config& identity) {
  const Config& checksums = identity.at("first_batch");
  if (!checksums.is_list() || checksums.as_list().empty()) return std::nullopt;
  const std::string& first = checksums.as_list().front().as_string();
  const std::size_t slash = first.find("/ ");
  if (!first.starts_with(to_string(DType::UInt8)) || slash == std::string::npos) return std::nullopt;
  double divisor = 1;
  std::from_chars(first.data() + slash + 2, first.data() + first.size(), divisor);
  return divisor;
}

void expect_same_on_all_ranks(const tensor::Ranks& ranks, const Config& identity) {
  const std::vector<std::string> all = ranks.gather("comparing its work with the others'", identity.dump());
  for (std::size_t rank = 1; rank < all.size(); ++rank) {
    if (all[rank] == all[0]) continue;
    if (const auto difference = first_difference(Config::parse(all[0]), Config::parse(all[rank]))) {
      reject("ranks 0 and {} disagree on {}; every rank needs the same model, data and options", rank, *difference);
    }
  }
}

std::optional<std::string> first_difference(const Config& a, const Config& b) { return difference_at("", a, b); }

}  // namespace kerata::train
