#include "core/file.h"
#include "core/format.h"
#include "data/safetensors/shards.h"
#include "formats/pretrained/families.h"
#include "formats/pretrained/preparation.h"
#include "kerata/class_names.h"
#include "kerata/layers.h"
#include "kerata/ops.h"
#include "kerata/pretrained.h"
#include "kerata/safetensors.h"
#include "kerata/table_model.h"

namespace kerata {
namespace {

std::map<std::string, Family>& known_families() {
  using enum Family::Kind;
  static std::map<std::string, Family> families{{"bert", {Encoder, formats::build_bert}},
                                                {"distilbert", {Encoder, formats::build_distilbert}},
                                                {"gpt2", {LanguageModel, formats::build_gpt2}},
                                                {"resnet", {Vision, formats::build_resnet}},
                                                {"vit", {Vision, formats::build_vit}}};
  return families;
}

const Family& family_of(const Config& config) {
  const Config* type = config.find("model_type");
  if (type != nullptr && known_families().contains(type->as_string())) return known_families().at(type->as_string());
  std::vector<std::string> names;
  for (const auto& [name, family] : known_families()) names.push_back(name);
  reject("its model_type is {}, but Kerata has {}; in C++, register_family adds another",
         type != nullptr ? type->dump() : "not given", join(names));
}

std::map<std::string, Array> published_weights(data::Repository& repository) {
  if (const auto whole = repository.find("model.safetensors")) return load_safetensors(*whole);
  const auto index = repository.find("model.safetensors.index.json");
  if (!index)
    return with_context("only safetensors are read, and nothing pickled",
                        [&] { return load_safetensors(repository.require("model.safetensors")); });
  for (const std::string& shard : data::shards_in(*index)) repository.require(shard);
  return load_safetensors(*index);
}

Symbol chosen_output(const Family::Outputs& outputs, const Family::Inputs& inputs, PretrainedOutput wanted) {
  if (wanted == PretrainedOutput::States) return outputs.states;
  if (inputs.wants_logits) {
    if (!outputs.logits) reject("Kerata does not build the published head of this family");
    return *outputs.logits;
  }
  if (outputs.features) return *outputs.features;
  if (inputs.mask) return GlobalAveragePooling1D()({outputs.states, *inputs.mask}, {.keywords = {"mask"}});
  return outputs.states.rank() == 4 ? GlobalAveragePooling2D()(outputs.states)
                                    : GlobalAveragePooling1D()(outputs.states);
}

// A text may hold the token for padding too.
Symbol before_padding(const Symbol& ids, std::int32_t pad_id) {
  return flip(cumsum(flip(cast(ids != pad_id, DType::Int32), 1), 1), 1) > 0;
}

Model text_model(data::Repository& repository, const Published& published, const Family& family,
                 const PretrainedOptions& options) {
  if (options.augment) reject("augmentation is for photos, and this model reads text");
  const TextEncoding tokens = formats::published_text_encoding(repository, published, family.kind);
  const bool is_default = options.output == PretrainedOutput::Default,
             predicts_tokens = family.kind == Family::Kind::LanguageModel;
  const Input ids({kAnySize}, {.dtype = DType::Int32, .name = "token_ids"});
  const Family::Inputs inputs{ids, before_padding(ids, tokens.pad_id),
                              options.output == PretrainedOutput::Logits || (is_default && predicts_tokens)};
  Symbol output = chosen_output(family.build(published, inputs), inputs, options.output);
  if (is_default && !predicts_tokens && formats::normalizes_embeddings(repository))
    output = UnitNormalization()(output);
  Model model(ids, output, {.name = published.config().at("model_type").as_string()});
  set_table_encoding(model, {.inputs = {{.name = "text"}}, .table_columns = 1, .tokens = tokens});
  return model;
}

Model photo_model(data::Repository& repository, const Published& published, const Family& family,
                  const PretrainedOptions& options) {
  const auto [shape, scaling] = formats::published_photo_preparation(repository, published);
  const Input photos(shape, {.name = "photos"});
  Family::Inputs inputs{.x = photos, .wants_logits = options.output == PretrainedOutput::Logits};
  for (const Layer& layer : scaling) inputs.x = layer(inputs.x);
  for (const Layer& layer : options.augment ? augmenting_layers() : std::vector<Layer>()) inputs.x = layer(inputs.x);
  Model model(photos, chosen_output(family.build(published, inputs), inputs, options.output),
              {.name = published.config().at("model_type").as_string()});
  std::vector<std::string> classes(inputs.wants_logits ? model.outputs()[0].shape()[-1] : 0);
  for (std::size_t i = 0; i < classes.size(); ++i)
    classes[i] = published.config().at("id2label").at(std::to_string(i)).as_string();
  set_class_names(model, classes);
  return model;
}

}  // namespace

Symbol formats::published_classifier(const Published& model, const Symbol& features, const std::string& name) {
  return model.dense(features, name, std::ssize(model.config().at("id2label").as_object()));
}

void register_family(const std::string& model_type, Family family) { known_families()[model_type] = std::move(family); }

bool is_pretrained(const std::string& source) {
  if (source.starts_with(data::kHubScheme)) return true;
  const std::filesystem::path folder = source;
  std::error_code ignored;
  return std::filesystem::is_regular_file(folder / "config.json", ignored) &&
         !std::filesystem::exists(folder / "metadata.json", ignored) &&
         read_file(folder / "config.json").find("\"class_name\"") == std::string::npos;
}

Model load_pretrained(const std::string& source, const PretrainedOptions& options) {
  return with_context(source, [&] {
    data::Repository repository(source);
    const std::filesystem::path file = repository.require("config.json");
    const Config config = formats::optional_json(repository, "config.json");
    if (config.find("class_name") != nullptr && options.output == PretrainedOutput::Default) {  // Keras has saved it.
      for (const char* name : {"metadata.json", "model.weights.h5"}) repository.require(name);
      return load_model(file.parent_path());
    }
    const Family& family = family_of(config);
    const Published published(config, published_weights(repository), options.dropout);
    return (family.kind == Family::Kind::Vision ? photo_model : text_model)(repository, published, family, options);
  });
}

}  // namespace kerata
