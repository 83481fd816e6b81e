// A small GPT learns a text letter by letter, and goes on from its start. Usage: example_char_gpt FILE [STEPS]

#include <kerata/kerata.h>

#include <fstream>
#include <iostream>

using namespace kerata;

constexpr std::int64_t kContext = 64, kWidth = 64, kBytes = 256, kPrompt = 16;

// Adds a learned vector for each place. With a KeyValueCache, the places go on from those of the last call.
class Positions : public UnaryLayer {
 public:
  void build(const Shape& /*input*/) override { table_ = add_weight("table", {kContext, kWidth}); }
  Tensor call(const Tensor& x, Call& call) const override { return x + take(table_, call.positions(x.shape()[1])); }

 private:
  Weight table_;
};

Symbol block(const Symbol& x) {
  const Symbol normalized = LayerNormalization()(x);
  const Symbol mixed = x + MultiHeadAttention(4, kWidth / 4)({normalized, normalized},
                                                             {.values = Config::Object{{"use_causal_mask", true}}});
  return mixed + Dense(kWidth)(Dense(4 * kWidth, {.activation = "gelu"})(LayerNormalization()(mixed)));
}

int main(int count, char** arguments) try {
  std::ifstream file(count > 1 ? arguments[1] : "");
  const std::vector<std::uint8_t> text{std::istreambuf_iterator<char>(file), {}};
  if (std::ssize(text) <= kContext) throw InputError("give it a file of text, of more than 64 bytes");
  set_random_seed(1);
  const Tensor letters = cast(Array({std::ssize(text)}, text), DType::Int32);
  const Tensor windows = extract_sequences(letters, kContext + 1, kContext / 8);

  const Input input({kAnySize}, {.dtype = DType::Int32});
  const Symbol hidden = block(block(make_layer<Positions>()(Embedding(kBytes, kWidth)(input))));
  Model gpt(input, Dense(kBytes)(LayerNormalization()(hidden)));
  gpt.compile(
      {.optimizer = AdamW({.learning_rate = 0.003}), .loss = SparseCategoricalCrossentropy({.from_logits = true})});
  gpt.fit(slice(windows, 1, 0, kContext).to_array(), slice(windows, 1, 1, kContext + 1).to_array(),
          {.batch_size = 16, .steps_per_epoch = count > 2 ? std::stoi(arguments[2]) : 2000});

  KeyValueCache cache(gpt, kContext);
  const auto next = function(
      [&](const Tensor& seen) { return argmax(slice(cache(seen), 1, seen.shape()[1] - 1, seen.shape()[1]), -1); });
  std::string written(text.begin(), text.begin() + kPrompt);
  for (Tensor last = reshape(slice(letters, 0, 0, kPrompt), {1, -1}); written.size() < kContext;) {
    last = next(last);
    written += static_cast<char>(last.item());
  }
  std::cout << written << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
