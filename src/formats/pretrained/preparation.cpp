#include "formats/pretrained/preparation.h"
#include "core/file.h"
#include "core/format.h"
#include "data/text/token_model.h"
#include "kerata/layers.h"

namespace kerata::formats {
namespace {

std::vector<double> by_channel(const Config& preprocessor, std::string_view key, double otherwise) {
  const Config& given = text::member_of(preprocessor, key);
  if (!given.is_list()) return {given.is_null() ? otherwise : given.as_number()};
  std::vector<double> numbers;
  for (const Config& number : given.as_list()) numbers.push_back(number.as_number());
  return numbers;
}

std::int64_t side_of(const Config& size, std::string_view key) {
  if (size.is_null()) return 224;
  return (size.is_object() ? size.at(size.find(key) != nullptr ? key : "shortest_edge") : size).as_integer();
}

}  // namespace

Config optional_json(data::Repository& repository, const std::string& file) {
  const std::optional<std::filesystem::path> path = repository.find(file);
  return path ? with_context(file, [&] { return Config::parse(read_file(*path)); }) : Config();
}

TextEncoding published_text_encoding(data::Repository& repository, const Published& model, Family::Kind kind) {
  const bool is_encoder = kind == Family::Kind::Encoder;
  TextEncoding encoding{Tokenizer::read(repository.require("tokenizer.json")),
                        model.size("n_positions", model.size("max_position_embeddings", 512))};
  const std::int64_t tokens = model.size("vocab_size");
  if (encoding.tokenizer.size() > tokens)
    reject("its tokenizer has {} tokens, but the model only {}", encoding.tokenizer.size(), tokens);
  const double pad_id = model.number(is_encoder ? "pad_token_id" : "eos_token_id", 0);
  if (!(pad_id >= 0 && pad_id < static_cast<double>(tokens)))
    reject("its token for padding, {}, is out of range", pad_id);
  encoding.pad_id = static_cast<std::int32_t>(pad_id);
  const Config sentences = is_encoder ? optional_json(repository, "sentence_bert_config.json") : Config();
  if (const Config& trained_on = text::member_of(sentences, "max_seq_length"); trained_on.is_integer()) {
    encoding.max_length = std::min(encoding.max_length, trained_on.as_integer());
  }
  return encoding;
}

bool normalizes_embeddings(data::Repository& repository) {
  const Config modules = optional_json(repository, "modules.json");
  if (modules.is_null() && repository.may_have("modules.json")) {
    warn("the hub cannot be asked whether the model has a modules.json, so its embeddings are not scaled to length 1");
  }
  if (modules.is_null()) return false;
  bool normalizes = false;
  for (const Config& module : modules.as_list()) {
    const std::string& type = module.at("type").as_string();
    normalizes |= type.ends_with(".Normalize");
    if (type.ends_with(".Normalize") || type.ends_with(".Transformer")) continue;
    if (!type.ends_with(".Pooling")) reject("Kerata lacks its module {}", type);
    const Config pooling = optional_json(repository, "1_Pooling/config.json");
    for (const auto& [key, value] : pooling.is_null() ? Config::Object() : pooling.as_object()) {
      const bool is_other = key == "pooling_mode" ? value != Config("mean")
                                                  : key.starts_with("pooling_mode") &&
                                                        key != "pooling_mode_mean_tokens" && value == Config(true);
      if (is_other) reject("its embeddings need {} = {}, but Kerata takes the mean of the tokens", key, value.dump());
    }
  }
  return normalizes;
}

PhotoPreparation published_photo_preparation(data::Repository& repository, const Published& model) {
  const std::string file = "preprocessor_config.json";
  const std::string json = read_file(repository.require(file));
  return with_context(file, [&]() -> PhotoPreparation {
    const Config preprocessor = Config::parse(json);
    const Config& size = text::member_of(preprocessor, "size");
    PhotoPreparation preparation{{side_of(size, "height"), side_of(size, "width"), model.size("num_channels", 3)}, {}};
    if (text::flag_in(preprocessor, "do_rescale", true))
      preparation.layers.push_back(Rescaling(by_channel(preprocessor, "rescale_factor", 1.0 / 255).at(0)));
    if (!text::flag_in(preprocessor, "do_normalize", true)) return preparation;
    std::vector<double> variance = by_channel(preprocessor, "image_std", 0.5);
    for (double& deviation : variance) deviation *= deviation;
    preparation.layers.push_back(
        Normalization({.mean = by_channel(preprocessor, "image_mean", 0.5), .variance = variance}));
    return preparation;
  });
}

}  // namespace kerata::formats
