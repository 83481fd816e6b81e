#include <algorithm>
#include <map>
#include <utility>
#include "kerata/layers/encoding.h"
#include "nn/layers/category_output.h"
#include "nn/layers/checks.h"
#include "nn/layers/numbers.h"
#include "nn/ranges.h"
#include "tensor/index_checks.h"
#include "tensor/ops/gathers.h"

namespace kerata {
namespace {

Tensor int32_vector(const std::vector<std::int32_t>& values) { return Array({std::ssize(values)}, values); }

class IntegerLookupLayer : public UnaryLayer {
 public:
  explicit IntegerLookupLayer(IntegerLookupOptions options = {})
      : options_(std::move(options)), output_{options_.output_mode} {}

  void describe_options(Fields& fields) override {
    fields("max_tokens", options_.max_tokens);
    fields("num_oov_indices", options_.num_oov_indices);
    fields("mask_token", options_.mask_token);
    fields("oov_token", options_.oov_token);
    fields("invert", options_.invert);
    fields("pad_to_max_tokens", options_.pad_to_max_tokens);
    describe_numbers(fields, "vocabulary", options_.vocabulary);
    output_.describe(fields);
    fields.fixed("oov_method", "floormod");
    for (const char* key : {"idf_weights", "salt"}) fields.fixed(key, {});
    for (const char* key : {"vocabulary_dtype", "vocabulary_size", "has_input_vocabulary", "dtype"})
      fields.ignored(key);
  }

  void check() const override {
    output_.check();
    expect_size("num_oov_indices plus 1", options_.num_oov_indices + 1);
    if (options_.max_tokens) expect_size("max_tokens less the special ones", *options_.max_tokens - first_place());
    if (options_.invert && !output_.gives_indices()) reject("invert needs the output_mode 'int'");
    if (options_.pad_to_max_tokens && !options_.max_tokens) reject("pad_to_max_tokens needs max_tokens");
  }

  void build(const Shape& /*input*/) override {
    if (!options_.vocabulary) reject("it has no vocabulary; give it one, or call adapt first");
    tokens_ = special_tokens();
    const std::vector<std::int64_t>& given = *options_.vocabulary;
    const bool lists_special =
        given.size() >= tokens_.size() && std::equal(tokens_.begin(), tokens_.end(), given.begin());
    places_.clear();
    for (const std::int64_t token : std::span(given).subspan(lists_special ? tokens_.size() : 0)) {
      if (!std::in_range<std::int32_t>(token)) reject("the vocabulary has {}, which does not fit 32 bits", token);
      if (token == options_.mask_token || !places_.try_emplace(token, tokens_.size()).second)
        reject("the vocabulary has {} twice, or as the mask too", token);
      tokens_.push_back(token);
    }
    if (places_.empty()) reject("the vocabulary is empty");
    if (std::ssize(tokens_) > options_.max_tokens.value_or(INT64_MAX))
      reject("the vocabulary's {} tokens are more than max_tokens", tokens_.size());
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Tensor numbers = cast(x, DType::Int32);
    const std::int64_t size = std::ssize(tokens_);
    if (options_.invert) {
      const Tensor found =
          tensor::take_clamped(int32_vector({tokens_.begin(), tokens_.end()}), clip(numbers, 0, size - 1));
      return where((numbers >= 0) & (numbers < size), found, options_.oov_token);
    }
    return output_.encode(indices_of(numbers), options_.pad_to_max_tokens ? options_.max_tokens.value() : size);
  }

  bool takes_integers() const override { return true; }

  void adapt(const Array& values) {
    const Array numbers = values.astype(DType::Int32);
    std::map<std::int64_t, std::int64_t> counts;
    for (const std::int32_t number : numbers.values<std::int32_t>()) ++counts[number];
    for (const std::int64_t special : {options_.oov_token, options_.mask_token.value_or(options_.oov_token)})
      counts.erase(special);
    std::vector<std::int64_t>& tokens = options_.vocabulary.emplace();
    for (const auto& [token, count] : counts) tokens.push_back(token);
    std::ranges::sort(tokens, std::greater(), [&](std::int64_t token) { return std::pair(counts.at(token), token); });
    tokens.resize(std::min(std::ssize(tokens), options_.max_tokens.value_or(INT64_MAX) - first_place()));
  }

 private:
  bool mask_has_place() const { return options_.mask_token && output_.gives_indices(); }
  std::int64_t first_place() const { return options_.num_oov_indices + (mask_has_place() ? 1 : 0); }

  std::vector<std::int64_t> special_tokens() const {
    std::vector<std::int64_t> tokens(first_place(), options_.oov_token);
    if (mask_has_place()) tokens[0] = options_.mask_token.value();
    return tokens;
  }

  Tensor indices_of(const Tensor& numbers) const {
    std::vector<std::int32_t> sorted, places;
    for (const auto& [token, place] : places_) {
      sorted.push_back(token);
      places.push_back(place);
    }
    const Tensor known = int32_vector(sorted);
    const Tensor nearest = minimum(searchsorted(known, numbers), std::ssize(sorted) - 1);
    Tensor is_known = tensor::take_clamped(known, nearest) == numbers,
           indices = tensor::take_clamped(int32_vector(places), nearest);
    if (options_.mask_token) {
      indices = where(numbers == *options_.mask_token, mask_has_place() ? 0 : -1, indices);
      is_known = is_known | (numbers == *options_.mask_token);
    }
    if (options_.num_oov_indices > 0)
      return where(is_known, indices, mod(numbers, options_.num_oov_indices) + (mask_has_place() ? 1 : 0));
    return indices + tensor::checked_indices(
                         where(is_known, 0, 1),
                         {.count = 1, .message = "a number is not in the vocabulary, and num_oov_indices is 0"});
  }

  IntegerLookupOptions options_;
  CategoryOutput output_;
  std::vector<std::int64_t> tokens_;             // By their index.
  std::map<std::int32_t, std::int32_t> places_;  // Of those that are not special.
};

const Registration<IntegerLookupLayer> integer_lookup_registration{"IntegerLookup"};

}  // namespace

IntegerLookup::IntegerLookup(const IntegerLookupOptions& options)
    : Layer(std::make_shared<IntegerLookupLayer>(options), options) {}

void IntegerLookup::adapt(const Array& values) const {
  with_context(name(), [&] {
    if (built_for()) reject("adapt must come before the layer is used");
    static_cast<IntegerLookupLayer&>(impl()).adapt(values);
  });
}

}  // namespace kerata
