#include <algorithm>
#include <cmath>

#include "core/file.h"
#include "core/format.h"
#include "core/value_checks.h"
#include "formats/archive.h"
#include "formats/compile_config.h"
#include "formats/hdf5/writer.h"
#include "formats/weight_files.h"
#include "kerata/class_names.h"
#include "kerata/first_rank.h"
#include "kerata/table_model.h"
#include "nn/lora.h"
#include "train/backup/last_checkpoint.h"
#include "train/input_scale.h"

namespace kerata {
namespace formats {
namespace {

void expect_suffix(const std::filesystem::path& path, std::string_view suffix) {
  if (!path.string().ends_with(suffix))
    reject("cannot write {}: Keras needs the name to end in {}", path.string(), suffix);
}

// Fetches one variable at a time from its device. `destination` is what errors call the file.
void write_variables(const AtomicFile& scratch, const StoredVariables& stored, const std::filesystem::path& destination,
                     const Config::Object& attributes = {}) {
  try {
    Hdf5Writer file(scratch.descriptor());
    file.add_group("vars");  // The model's own, which early Keras 3 expects.
    for (const auto& [name, value] : attributes) file.add_text(name, value.dump());
    for (const auto& [variable, dataset, lora] : stored) {
      const Array values = (lora != nullptr ? lora->value() : variable.value()).to_array();
      if (!all_finite(values)) {
        throw Error(fmt::format("{} holds NaN or infinity, so the training has diverged", variable.name()));
      }
      file.add(dataset, values);
    }
    file.finish();
  } catch (const InputError&) {
    throw;
  } catch (const Error& error) {
    throw Error(fmt::format("{} is left as it was: {}", destination.string(), error.what()));
  }
}

Config write_model_config(const Model& model) {
  Config config = write_architecture(model);
  write_compile_config(model, config);
  return config;
}

// An optimizer that could not be saved has no options in the file.
bool saves_optimizer(const Config& config) {
  return optimizer_config(compile_settings(config)).find("config") != nullptr;
}

void write_archive(const Model& model, const std::filesystem::path& path) {
  const Config config = with_context("cannot write " + path.string(), [&] { return write_model_config(model); });
  StoredVariables stored = weight_paths(model);
  if (saves_optimizer(config)) {
    const Variables state = model.optimizer().variables(model.trainable_weights());
    for (std::size_t i = 0; i < state.size(); ++i) stored.push_back({state[i], fmt::format("optimizer/vars/{}", i)});
  }
  Config metadata;
  stamp(metadata);
  const auto whole_number = [](const Variable& variable) {
    return static_cast<std::int64_t>(variable.to_array().item());
  };
  metadata.set("kerata_random_state", Config::Object{{"seed", whole_number(model.random_state()[0])},
                                                     {"step", whole_number(model.random_state()[1])}});
  if (const auto names = class_names(model); !names.empty()) {
    metadata.set("kerata_class_names", Config::List(names.begin(), names.end()));
  }
  if (const auto encoding = table_encoding(model)) metadata.set("kerata_table", encoding->to_config());
  if (const Config scales = train::input_scales_to_config(model); !scales.is_null()) {
    metadata.set(kInputScaleKey, scales);
  }

  const AtomicFile weights(path);  // Only scratch space on the same disk: it is never committed.
  write_variables(weights, stored, path);
  data::ZipWriter archive(path);
  archive.add(kMetadataEntry, metadata.dump());
  archive.add(kConfigEntry, config.dump());
  archive.add_file(kWeightsEntry, weights.temporary());
  archive.commit();
}

}  // namespace
}  // namespace formats

void Model::save(const std::filesystem::path& path) const {
  const train::SavingModel saving(*this);
  formats::expect_suffix(path, ".keras");
  on_first_rank(*this, [&] { formats::write_archive(*this, path); });
}

void Model::save_weights(const std::filesystem::path& path) const {
  const train::SavingModel saving(*this);
  formats::expect_suffix(path, ".weights.h5");
  if (inputs().empty()) reject("the model \"{}\" has no weights yet: give it an Input, or fit it first", name());
  on_first_rank(*this, [&] {
    AtomicFile file(path);
    formats::write_variables(file, formats::weight_paths(*this), path,
                             {{formats::kInputScaleKey, train::input_scales_to_config(*this)}});
    file.commit();
  });
}

std::string Model::to_json() const {
  Config config = formats::write_model_config(*this);
  formats::stamp(config);
  return config.dump();
}

}  // namespace kerata
