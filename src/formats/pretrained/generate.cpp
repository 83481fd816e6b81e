#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>
#include "core/format.h"
#include "core/random.h"
#include "core/stopwatch.h"
#include "formats/pretrained/families.h"
#include "kerata/function.h"
#include "kerata/key_value_cache.h"
#include "kerata/ops.h"
#include "kerata/pretrained.h"
#include "kerata/table_model.h"
#include "tensor/frozen/snapshot.h"
#include "tensor/program.h"

namespace kerata {
namespace {

std::int32_t sampled_token(std::span<const float> logits, const GenerateOptions& options, RandomStream& random) {
  const auto likeliest = std::ranges::max_element(logits);
  if (!std::isfinite(*likeliest)) throw Error("the model's logits are NaN or infinite");
  if (options.temperature == 0) return static_cast<std::int32_t>(likeliest - logits.begin());
  std::vector<std::int32_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  const std::int64_t kept = options.top_k > 0 ? std::min(options.top_k, std::ssize(order)) : std::ssize(order);
  if (options.top_k > 0 || options.top_p < 1)
    std::ranges::partial_sort(order, order.begin() + kept, std::greater(), [&](std::int32_t id) { return logits[id]; });
  std::vector<double> sums(kept);
  std::transform_inclusive_scan(order.begin(), order.begin() + kept, sums.begin(), std::plus(), [&](std::int32_t id) {
    return std::exp((logits[id] - *likeliest) / options.temperature);
  });
  const auto last = std::ranges::lower_bound(sums, options.top_p * sums.back());
  return order[std::upper_bound(sums.begin(), last, random.uniform() * *last) - sums.begin()];
}

// How many of its bytes are not the start of a character that has yet to end.
std::size_t whole_characters(std::string_view text) {
  for (std::size_t back = 1; back <= std::min<std::size_t>(text.size(), 3); ++back) {
    const auto length = static_cast<std::size_t>(std::countl_one(static_cast<unsigned char>(text[text.size() - back])));
    if (length != 1) return length > back ? text.size() - back : text.size();
  }
  return text.size();
}

// A token takes as long as reading the weights does, which the CPU does fastest once they are packed.
tensor::Program one_token_program(const tensor::TensorFunction& step, const Model& model) {
  const Placement device = model.placement().replica(0);
  const bool packs = device == Placement() && model.precision() == Precision::F32;
  const tensor::TracedFunction traced = tensor::trace(step, {{DType::Int32, {1, 1}}});
  return {
      packs ? tensor::with_frozen_weights(traced) : traced, device, {.precision = model.precision(), .frozen = packs}};
}

void check_sampling(const GenerateOptions& options) {
  if (options.max_tokens < 1) reject("max_tokens must be 1 or more, but is {}", options.max_tokens);
  if (!(options.temperature >= 0 && std::isfinite(options.temperature)))
    reject("the temperature must be 0 or more, but is {}", options.temperature);
  if (options.top_k < 0 || !(options.top_p > 0 && options.top_p <= 1))
    reject("top_k must be 0 or more, and top_p above 0 and at most 1");
  if (options.temperature == 0 && (options.top_k > 0 || options.top_p < 1))
    reject("top_k and top_p are for sampling, so give a temperature too, such as 1");
}

}  // namespace

Generated generate(const Model& model, std::string_view prompt, const GenerateOptions& options) {
  check_sampling(options);
  const std::optional<TableEncoding> encoding = table_encoding(model);
  if (!encoding || !encoding->tokens || std::ranges::count(model.layers(), formats::kDecoderName, &Layer::name) == 0) {
    reject("the model \"{}\" is no language model, such as hf://openai-community/gpt2", model.name());
  }
  const auto& [tokenizer, most_positions, end_of_text] = *encoding->tokens;
  std::vector<std::int32_t> fed = prompt.empty() ? std::vector{end_of_text} : tokenizer.encode(prompt);
  if (std::ssize(fed) >= most_positions)
    reject("the prompt has {} tokens, and the model takes {} with those that it adds", fed.size(), most_positions);
  const std::int64_t wanted = std::min(options.max_tokens, most_positions - std::ssize(fed));

  const DeviceScope scope(model.placement().replica(0));
  KeyValueCache cache(model.get_layer(formats::kDecoderName), std::ssize(fed) + wanted);
  const auto last_logits = [&](const Tensors& ids) {
    const std::int64_t steps = ids[0].shape()[1];
    const Tensor logits = cache.compute({ids[0], expand_dims(arange(steps) + cache.position(), 0)})[0];
    return Tensors{slice(logits, 1, steps - 1, steps)};
  };
  std::optional<tensor::Program> stepper;
  const auto next_logits = [&](const Tensor& ids) {
    if (ids.shape()[1] > 1) return FlatFunction(last_logits, model.precision())({ids})[0];
    if (!stepper) stepper.emplace(one_token_program(last_logits, model));
    return stepper->run({{ids}})[0][0];
  };
  RandomStream random(options.seed);
  Generated generated;
  std::size_t shown = 0;
  Stopwatch steady;
  while (std::ssize(generated.ids) < wanted) {
    const Array logits = next_logits(Array({1, std::ssize(fed)}, fed)).to_array();
    fed = {sampled_token(logits.values().first(std::min(logits.size(), tokenizer.size())), options, random)};
    if (fed[0] == end_of_text) break;
    generated.ids.push_back(fed[0]);
    if (generated.ids.size() == 2) steady = {};
    if (generated.ids.size() > 2)
      generated.tokens_per_second = static_cast<double>(generated.ids.size() - 2) / steady.seconds();
    generated.text += tokenizer.decode(fed);
    const std::size_t before = std::exchange(shown, std::max(shown, whole_characters(generated.text)));
    if (options.on_text && shown > before)
      options.on_text(std::string_view(generated.text).substr(before, shown - before));
  }
  if (std::ssize(generated.ids) == wanted && wanted < options.max_tokens)
    warn("the text ends with the model's {} positions", most_positions);
  generated.text.resize(shown);
  return generated;
}

}  // namespace kerata
