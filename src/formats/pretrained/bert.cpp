#include "core/format.h"
#include "formats/pretrained/families.h"
#include "kerata/layers.h"
#include "kerata/ops.h"

namespace kerata::formats {
namespace {

// BERT and DistilBERT differ in little but their names.
struct BertNames {
  const char *layers, *heads, *inner, *activation, *dropout, *attention_dropout;
  const char *block, *query, *key, *value, *output, *attention_norm, *expand, *shrink, *output_norm;
  bool drops_attended;
};

constexpr BertNames kBert{"num_hidden_layers",      "num_attention_heads",
                          "intermediate_size",      "hidden_act",
                          "hidden_dropout_prob",    "attention_probs_dropout_prob",
                          "encoder.layer",          "attention.self.query",
                          "attention.self.key",     "attention.self.value",
                          "attention.output.dense", "attention.output.LayerNorm",
                          "intermediate.dense",     "output.dense",
                          "output.LayerNorm",       true};
constexpr BertNames kDistilBert{"n_layers",        "n_heads",           "hidden_dim",        "activation",
                                "dropout",         "attention_dropout", "transformer.layer", "attention.q_lin",
                                "attention.k_lin", "attention.v_lin",   "attention.out_lin", "sa_layer_norm",
                                "ffn.lin1",        "ffn.lin2",          "output_layer_norm", false};

Symbol words_and_places(const Published& model, const Symbol& ids, std::int64_t width) {
  return Add()({model.embedding(ids, "embeddings.word_embeddings", model.size("vocab_size"), width),
                model.embedding(Published::positions(ids), "embeddings.position_embeddings",
                                model.size("max_position_embeddings"), width)});
}

Symbol bert_encoder(const Published& model, const BertNames& names, Symbol x, const Family::Inputs& inputs) {
  const std::int64_t width = x.shape()[-1];
  const double epsilon = model.number("layer_norm_eps", 1e-12), dropout = model.dropout(names.dropout, 0.1);
  x = Dropout(dropout)(model.layer_norm(x, "embeddings.LayerNorm", epsilon));
  for (std::int64_t i = 0; i < model.size(names.layers); ++i) {
    const auto part = [&](const char* name) { return fmt::format("{}.{}.{}", names.block, i, name); };
    const Symbol attended = Published::self_attention(
        x, part("attention"),
        {model.size(names.heads), model.dropout(names.attention_dropout, 0.1),
         model.linears({part(names.query), part(names.key), part(names.value), part(names.output)}, width),
         inputs.mask});
    x = model.layer_norm(Add()({x, names.drops_attended ? Dropout(dropout)(attended) : attended}),
                         part(names.attention_norm), epsilon);
    const Symbol inner =
        model.activate(model.dense(x, part(names.expand), model.size(names.inner)), names.activation, "gelu");
    x = model.layer_norm(Add()({x, Dropout(dropout)(model.dense(inner, part(names.shrink), width))}),
                         part(names.output_norm), epsilon);
  }
  return x;
}

}  // namespace

Family::Outputs build_bert(const Published& model, const Family::Inputs& inputs) {
  model.expect("position_embedding_type", "absolute");
  model.expect("is_decoder", false);
  const std::int64_t width = model.size("hidden_size");
  const Symbol first_segment = model.embedding(zeros_like(inputs.x), "embeddings.token_type_embeddings",
                                               model.size("type_vocab_size", 2), width);
  return {bert_encoder(model, kBert, Add()({words_and_places(model, inputs.x, width), first_segment}), inputs)};
}

Family::Outputs build_distilbert(const Published& model, const Family::Inputs& inputs) {
  return {bert_encoder(model, kDistilBert, words_and_places(model, inputs.x, model.size("dim")), inputs)};
}

}  // namespace kerata::formats
