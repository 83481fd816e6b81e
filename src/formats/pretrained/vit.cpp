#include "core/format.h"
#include "formats/pretrained/families.h"
#include "kerata/layers.h"
#include "kerata/ops.h"

namespace kerata::formats {
namespace {

// The class token, then the patches, each with its place added.
Symbol vit_tokens(const Published& model, const Symbol& photos) {
  const std::int64_t width = model.size("hidden_size"), patch = model.size("patch_size");
  const Symbol grid = model.convolution(photos, "embeddings.patch_embeddings.projection", width, patch, patch);
  const std::int64_t count = grid.shape()[1] * grid.shape()[2];
  const Symbol patches = Reshape({count, width})(grid);
  const auto table = [&](const Symbol& places, const std::string& name, std::int64_t rows) {
    return with_weights(Embedding(rows, width, {.name = layer_name(name)}), places,
                        model.weight(name, {1, rows, width}).reshape({rows, width}));
  };
  const Symbol first = Published::positions(max(Cropping1D({0, count - 1})(patches), -1));
  const Symbol tokens = Concatenate({.axis = 1})({table(first, "embeddings.cls_token", 1), patches});
  return Add()({tokens, table(Published::positions(max(tokens, -1)), "embeddings.position_embeddings", count + 1)});
}

}  // namespace

Family::Outputs build_vit(const Published& model, const Family::Inputs& inputs) {
  model.expect("qkv_bias", true);
  const std::int64_t width = model.size("hidden_size");
  const double epsilon = model.number("layer_norm_eps", 1e-12), dropout = model.dropout("hidden_dropout_prob", 0);
  Symbol x = Dropout(dropout)(vit_tokens(model, inputs.x));
  for (std::int64_t i = 0; i < model.size("num_hidden_layers"); ++i) {
    const auto part = [&](const char* name) { return fmt::format("encoder.layer.{}.{}", i, name); };
    const Arrays weights = model.linears({part("attention.attention.query"), part("attention.attention.key"),
                                          part("attention.attention.value"), part("attention.output.dense")},
                                         width);
    const Symbol attended = Published::self_attention(
        model.layer_norm(x, part("layernorm_before"), epsilon), part("attention"),
        {model.size("num_attention_heads"), model.dropout("attention_probs_dropout_prob", 0), weights});
    x = Add()({x, Dropout(dropout)(attended)});
    const Symbol inner = model.dense(model.layer_norm(x, part("layernorm_after"), epsilon), part("intermediate.dense"),
                                     model.size("intermediate_size"));
    x = Add()(
        {x, Dropout(dropout)(model.dense(model.activate(inner, "hidden_act", "gelu"), part("output.dense"), width))});
  }
  x = model.layer_norm(x, "layernorm", epsilon);
  const Symbol features = Flatten()(Cropping1D({0, x.shape()[1] - 1})(x));
  return {x, features,
          inputs.wants_logits ? std::optional(published_classifier(model, features, "classifier")) : std::nullopt};
}

}  // namespace kerata::formats
