// Kerata's side of the tests in this folder. It prints JSON.
//
//   tokenize TOKENIZER TEXTS       the ids of each text in a JSON list, and what they decode to
//   step MODEL STEPPED CASE PART   how far MODEL is from CASE's outputs, and one step of SGD from the model STEPPED, in
//                                  the weights whose names hold PART
//   likeliest MODEL IDS            the likeliest next token at each place
//   serve MODEL TEXT               what a Predictor gives for raw text
//   copy FROM TO SHARD_BYTES       reads safetensors, and writes them in shards

#include <iostream>
#include <regex>

#include "check/arrays.h"
#include "core/file.h"
#include "kerata/kerata.h"

namespace kerata {
namespace {

using Words = std::vector<std::string>;

Config tokenize(const Words& words) {
  const Tokenizer tokenizer = Tokenizer::read(words.at(1));
  const Config texts = Config::parse(read_file(words.at(2)));
  Config::List all;
  for (const Config& text : texts.as_list()) {
    const std::vector<std::int32_t> ids = tokenizer.encode(text.as_string());
    all.emplace_back(Config::List{Config::List(ids.begin(), ids.end()), tokenizer.decode(ids)});
  }
  return all;
}

Config step(const Words& words) {
  const auto given = load_safetensors(words.at(3));
  const bool has_labels = given.at("y").dtype() == DType::Int32;
  const PretrainedOptions options{.output = has_labels ? PretrainedOutput::Logits : PretrainedOutput::Features,
                                  .dropout = false};
  const auto compared = [pattern = std::regex(words.at(4))](const Model& model) {
    Arrays arrays;
    for (const Weight& weight : model.weights()) {
      if (std::regex_search(weight.name(), pattern)) arrays.push_back(weight.to_array());
    }
    return arrays;
  };
  Model model = load_pretrained(words.at(1), options);
  const double outputs = check::relative_error(model.predict(given.at("x")), given.at("outputs"));
  const Arrays before = compared(model);
  model.compile({.optimizer = SGD({.learning_rate = 1}),
                 .loss = has_labels ? Loss(SparseCategoricalCrossentropy({.from_logits = true})) : Loss("mse")});
  model.fit(given.at("x"), given.at("y"), {.batch_size = given.at("x").rows(), .verbose = 0});
  const double changes = check::relative_error(check::change(before, compared(model)),
                                               check::change(before, compared(load_pretrained(words.at(2), options))));
  return Config::Object{{"outputs", outputs}, {"changes", changes}, {"weights", before.size()}};
}

Config run(const Words& words) {
  if (words.at(0) == "tokenize") return tokenize(words);
  if (words.at(0) == "step") return step(words);
  if (words.at(0) == "likeliest") {
    const auto ids =
        argmax(load_model(words.at(1)).predict(load_npy(words.at(2))), -1).to_array().to_vector<std::int32_t>();
    return Config::List(ids.begin(), ids.end());
  }
  if (words.at(0) == "serve") {
    const std::vector<double> values = Predictor(words.at(1)).predict_row({{"text", words.at(2)}}).values;
    return Config::List(values.begin(), values.end());
  }
  save_safetensors(words.at(2), load_safetensors(words.at(1)), {.max_shard_bytes = std::stoll(words.at(3))});
  return {};
}

}  // namespace
}  // namespace kerata

int main(int argc, char** argv) try {
  std::cout << kerata::run({argv + 1, argv + argc}).dump() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
