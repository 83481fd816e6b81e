#include "core/format.h"
#include "formats/pretrained/families.h"
#include "kerata/layers.h"
#include "kerata/model.h"
#include "kerata/ops.h"

namespace kerata::formats {
namespace {

// GPT-2 stores its kernels as a Dense does.
Arrays gpt2_linear(const Published& model, const std::string& name, std::int64_t inputs, std::int64_t units) {
  return {model.weight(name + ".weight", {inputs, units}), model.weight(name + ".bias", {units})};
}

// The query, the key and the value lie side by side in one.
Arrays gpt2_attention(const Published& model, const std::string& name, std::int64_t width) {
  const DeviceScope host{Placement()};
  const Arrays joined = gpt2_linear(model, name + ".c_attn", width, 3 * width);
  Arrays weights;
  for (std::size_t part = 0; part < 3; ++part) {
    for (const Array& weight : joined) weights.push_back(split(weight, 3, -1)[part].to_array());
  }
  std::ranges::move(gpt2_linear(model, name + ".c_proj", width, width), std::back_inserter(weights));
  return weights;
}

// The last states, or with `gives_logits` those of the next token.
Symbol gpt2_decoder(const Published& model, const Symbol& ids, const Symbol& positions, bool gives_logits) {
  const std::int64_t width = model.size("n_embd"), inner = model.size("n_inner", 4 * width),
                     tokens = model.size("vocab_size");
  const double epsilon = model.number("layer_norm_epsilon", 1e-5), dropout = model.dropout("resid_pdrop", 0.1);
  const auto dense = [&](const Symbol& x, const std::string& name, std::int64_t units) {
    return with_weights(Dense(units, {.name = layer_name(name)}), x, gpt2_linear(model, name, x.shape()[-1], units));
  };
  const ReversibleEmbedding words(tokens, width, {.name = "wte"});
  Symbol x = Add()({with_weights(words, ids, model.weight("wte.weight", {tokens, width})),
                    model.embedding(positions, "wpe", model.size("n_positions"), width)});
  x = Dropout(model.dropout("embd_pdrop", 0.1))(x);
  for (std::int64_t i = 0; i < model.size("n_layer"); ++i) {
    const auto part = [&](const char* name) { return fmt::format("h.{}.{}", i, name); };
    const Symbol attended = Published::self_attention(model.layer_norm(x, part("ln_1"), epsilon), part("attn"),
                                                      {.heads = model.size("n_head"),
                                                       .dropout = model.dropout("attn_pdrop", 0.1),
                                                       .weights = gpt2_attention(model, part("attn"), width),
                                                       .is_causal = true});
    x = Add()({x, Dropout(dropout)(attended)});
    const Symbol hidden = model.activate(dense(model.layer_norm(x, part("ln_2"), epsilon), part("mlp.c_fc"), inner),
                                         "activation_function", "gelu_new");
    x = Add()({x, Dropout(dropout)(dense(hidden, part("mlp.c_proj"), width))});
  }
  x = model.layer_norm(x, "ln_f", epsilon);
  return gives_logits ? words(x, {.values = Config::Object{{"reverse", true}}}) : x;
}

}  // namespace

Family::Outputs build_gpt2(const Published& model, const Family::Inputs& inputs) {
  for (const char* key : {"scale_attn_weights", "tie_word_embeddings"}) model.expect(key, true);
  for (const char* key : {"scale_attn_by_inverse_layer_idx", "add_cross_attention"}) model.expect(key, false);
  if (!inputs.wants_logits) return {gpt2_decoder(model, inputs.x, Published::positions(inputs.x), false)};
  const Input ids({kAnySize}, {.dtype = DType::Int32}), positions({kAnySize}, {.dtype = DType::Int32});
  const Model decoder({ids, positions}, gpt2_decoder(model, ids, positions, true), {.name = kDecoderName});
  const Symbol logits = decoder({inputs.x, Published::positions(inputs.x)});
  return {.states = logits, .logits = logits};
}

}  // namespace kerata::formats
