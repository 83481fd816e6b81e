#include <algorithm>
#include <fstream>
#include <new>

#include "core/file.h"
#include "core/format.h"
#include "formats/archive.h"
#include "formats/compile_config.h"
#include "formats/optimizer_state.h"
#include "formats/sharded_weights.h"
#include "formats/upgrade.h"
#include "formats/vocabularies.h"
#include "formats/weight_files.h"
#include "kerata/class_names.h"
#include "kerata/pretrained.h"
#include "kerata/table_model.h"
#include "train/input_scale.h"

namespace kerata {
namespace formats {
namespace {

enum class FileKind { Archive, Hdf5, Json };

// By its first bytes, since many a ".keras" file from before Keras 2.13 is HDF5.
FileKind file_kind(const std::filesystem::path& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    if (std::filesystem::exists(path / kConfigEntry, ignored)) return FileKind::Archive;
    reject("it is a folder with no config.json; if it is a SavedModel, load it in Keras and save it as a .keras file");
  }
  data::nonempty_file_size(path);
  std::string start(64, ' ');
  std::ifstream file(path, std::ios::binary);
  if (!file) reject("it cannot be opened: {}", std::generic_category().message(errno));
  file.read(start.data(), std::ssize(start));
  if (start.starts_with("PK")) return FileKind::Archive;
  if (start.starts_with("\x89HDF")) return FileKind::Hdf5;
  if (start.find('{') < start.size() && start.find('{') == start.find_first_not_of(" \t\r\n\xEF\xBB\xBF"))
    return FileKind::Json;
  reject("expected a .keras archive, an HDF5 file or a JSON architecture, but it starts like none of them");
}

template <class Work>
auto reading_model_file(const std::filesystem::path& path, Work&& work) {
  return with_context(path.string(), [&] {
    try {
      return work(file_kind(path));
    } catch (const std::bad_alloc&) {
      reject("it is too large for the memory that this process may use");
    }
  });
}

void compile_from(const Config& settings, Architecture& architecture, const Origin& origin) {
  architecture.model.compile(read_compile_config(settings, architecture.model, origin));
}

bool has_members(const Config& config) { return config.is_object() && !config.as_object().empty(); }

Model read_archive(const std::filesystem::path& path) {
  const Archive archive(path);
  const Config metadata = archive.metadata();
  const Origin origin = Origin::from_metadata(metadata);
  const Config config = with_vocabularies(upgrade(archive.config(), origin), archive);
  Architecture architecture = read_architecture(config, origin);
  const Model& model = architecture.model;

  const Hdf5Reader weights = archive.weights(model.count_params());
  with_context(kWeightsEntry, [&] { read_variables(weights, find_weights(weights, model, architecture.order)); });
  if (const Config& settings = compile_settings(config); has_members(settings)) {
    compile_from(settings, architecture, origin);
    read_optimizer_state(weights, find_optimizer_state(weights), architecture, optimizer_config(settings), origin);
  }
  train::set_input_scales(model, member_or_null(metadata, kInputScaleKey));
  if (const Config* table = metadata.find("kerata_table"))
    set_table_encoding(model, TableEncoding::from_config(*table));
  if (const Config* saved = metadata.find("kerata_class_names")) {
    std::vector<std::string> names;
    for (const Config& name : saved->as_list()) names.push_back(name.as_string());
    set_class_names(model, std::move(names));
  }
  if (const Config* state = metadata.find("kerata_random_state")) {
    const Variables& variables = model.random_state();
    for (const auto& [variable, key] : {std::pair(variables[0], "seed"), std::pair(variables[1], "step")}) {
      variable.assign(Array({}, std::vector{static_cast<std::uint32_t>(state->at(key).as_integer())}));
    }
  }
  return model;
}

// Null if the file lacks it.
Config root_attribute(const Hdf5Reader& file, const std::string& name) {
  const auto texts = file.strings("", name);
  return texts && !texts->empty() ? Config(texts->front()) : Config();
}

Config json_attribute(const Hdf5Reader& file, const std::string& name, const Origin& origin) {
  const Config text = root_attribute(file, name);
  if (text.is_null()) return {};
  return with_context(name, [&] {
    check_json_size(text.as_string().size());
    return upgrade(Config::parse(text.as_string()), origin);
  });
}

Origin hdf5_origin(const Hdf5Reader& file) {
  const Config version = root_attribute(file, "keras_version");
  return Origin::from_metadata(Config::Object{{"keras_version", version.is_null() ? "2.0" : version},
                                              {"backend", root_attribute(file, "backend")}});
}

Model read_legacy_model(const std::filesystem::path& path) {
  const Hdf5Reader file(path);
  const Origin origin = hdf5_origin(file);
  const Config config = json_attribute(file, "model_config", origin);
  if (config.is_null())
    reject("it has no model_config; if it holds only weights, build the model and use load_weights");
  Architecture architecture = read_architecture(config, origin);
  read_variables(file, find_legacy_weights(file, architecture.model, architecture.order));
  if (const Config settings = json_attribute(file, "training_config", origin); has_members(settings)) {
    compile_from(settings, architecture, origin);
    read_optimizer_state(file, find_legacy_optimizer_state(file), architecture, optimizer_config(settings), origin);
  }
  return architecture.model;
}

bool has_convolutions(const Layer& layer) {
  return layer.class_name().find("Conv") != std::string::npos ||
         std::ranges::any_of(layer.impl().sublayers(),
                             [](const auto& named) { return has_convolutions(named.second); });
}

void read_weights_into(const Hdf5Reader& file, const Model& model) {
  const LayerOrder order;
  if (root_attribute(file, "backend") == "theano" && has_convolutions(model)) {
    reject("it is from Theano, whose convolutions have mirrored kernels");
  }
  read_variables(file,
                 has_legacy_weights(file) ? find_legacy_weights(file, model, order) : find_weights(file, model, order));
  if (const Config scales = root_attribute(file, kInputScaleKey); !scales.is_null()) {
    train::set_input_scales(model, Config::parse(scales.as_string()));
  }
}

}  // namespace
}  // namespace formats

Model model_from_json(std::string_view json) {
  using namespace formats;
  check_json_size(json.size());
  const Config given = Config::parse(json);
  const Origin origin = Origin::from_metadata(given);
  const Config config = upgrade(given, origin);
  Architecture architecture = read_architecture(config, origin);
  if (const Config& settings = compile_settings(config); has_members(settings)) {
    compile_from(settings, architecture, origin);
  }
  return architecture.model;
}

Model load_model(const std::filesystem::path& path) {
  using namespace formats;
  if (is_pretrained(path.string())) return load_pretrained(path.string());
  return reading_model_file(path, [&](FileKind kind) {
    if (kind == FileKind::Archive) return read_archive(path);
    if (kind == FileKind::Hdf5) return read_legacy_model(path);
    check_json_size(data::nonempty_file_size(path));
    return model_from_json(read_file(path));
  });
}

void Model::load_weights(const std::filesystem::path& path) {
  using namespace formats;
  if (inputs().empty()) reject("the model \"{}\" has no weights yet: give it an Input before load_weights", name());
  reading_model_file(path, [&](FileKind kind) {
    if (kind == FileKind::Json) {
      const ShardedWeights shards(path);
      return read_variables(shards, find_weights(shards, *this, LayerOrder()));
    }
    if (kind == FileKind::Hdf5) return read_weights_into(Hdf5Reader(path), *this);
    const Archive archive(path);
    const Config metadata = archive.metadata();
    Origin::from_metadata(metadata);  // Refuses a newer format.
    read_weights_into(archive.weights(count_params()), *this);
    train::set_input_scales(*this, member_or_null(metadata, kInputScaleKey));
  });
}

}  // namespace kerata
