#include "kerata/layers/attention.h"
#include "nn/layers/checks.h"
#include "nn/layers/computations.h"
#include "nn/ranges.h"

namespace kerata {
namespace {

// Attention with no projections.
class PlainAttentionLayer : public LayerImpl {
 public:
  void describe_options(Fields& fields) override {
    fields("use_scale", use_scale_);
    fields("dropout", dropout_);
    fields.unless("seed", seed_, {});
    fields.unless("keras2_masks", keras2_masks_, false);
    fields.fixed("causal", false);  // Until Keras 2.10.
  }

  void check() const override { expect_below_one("dropout", dropout_); }

  Tensors call(const Tensors& inputs, Call& call) const final {
    if (inputs.size() != 2 && inputs.size() != 3)
      reject("expected 2 or 3 inputs (the query, the value and perhaps the key), found {}", inputs.size());
    const Tensor &query = inputs[0], &value = inputs[1], &key = inputs.back();
    expect_rank_at_least(query.shape(), 3);
    expect_last_axis(key.shape(), query.shape()[-1]);
    const Tensor scores = score(query, key);
    Tensor counts = value.mask().defined() ? expand_dims(value.mask(), -2) : Tensor();
    if (call.arguments().flag("use_causal_mask")) {
      if (call.cache() != nullptr) reject("a KeyValueCache needs MultiHeadAttention or GroupedQueryAttention");
      const Shape pairs = scores.shape().slice(-2);
      const Tensor is_earlier = iota(pairs, 0) >= iota(pairs, 1);
      counts = counts.defined() ? counts & is_earlier : is_earlier;
    }
    Tensor weights = softmax(counts.defined() ? where(counts, scores, -1e9) : scores);
    // A step that sees no key gets zeros, and in Keras 2 the mean of the values.
    if (value.mask().defined() && !keras2_masks_) weights = where(counts, weights, 0);
    if (call.training() && dropout_ > 0)
      weights = drop(weights, call.uniform(weights.shape(), {.seed = seed_}), dropout_);
    Tensor output = matmul(weights, value);
    if (query.mask().defined()) output = where(aligned_mask(query), output, 0).with_mask(query.mask());
    return call.arguments().flag("return_attention_scores") ? Tensors{output, weights} : Tensors{output};
  }

  std::vector<std::string> keywords() const final { return {"use_causal_mask", "return_attention_scores"}; }

 protected:
  template <class Options>
  explicit PlainAttentionLayer(const Options& options)
      : use_scale_(options.use_scale), dropout_(options.dropout), seed_(options.seed) {}

  // (batch, the query's steps, the key's steps).
  virtual Tensor score(const Tensor& query, const Tensor& key) const = 0;

  void add_scale(const Shape& shape, const Initializer& initializer) {
    if (use_scale_) scale_ = add_weight("scale", shape, {initializer});
  }
  Tensor scaled(const Tensor& x) const { return use_scale_ ? x * scale_ : x; }
  static Tensor pair_sums(const Tensor& query, const Tensor& key) {
    return expand_dims(query, -2) + expand_dims(key, -3);
  }

 private:
  bool use_scale_;
  double dropout_;
  std::optional<std::int64_t> seed_;
  bool keras2_masks_ = false;
  Weight scale_;
};

class AttentionLayer : public PlainAttentionLayer {
 public:
  explicit AttentionLayer(const AttentionOptions& options = {})
      : PlainAttentionLayer(options), score_mode_(options.score_mode) {}

  void describe_options(Fields& fields) override {
    PlainAttentionLayer::describe_options(fields);
    fields("score_mode", score_mode_);
  }

  void check() const override {
    PlainAttentionLayer::check();
    expect_one_of("score_mode", score_mode_, {"dot", "concat"});
  }

  void build(const Shapes& /*inputs*/, const Arguments& /*arguments*/) override {
    add_scale({}, "ones");
    if (score_mode_ == "concat") concat_weight_ = add_weight("concat_score_weight", {}, {"ones"});
  }

 private:
  Tensor score(const Tensor& query, const Tensor& key) const override {
    if (score_mode_ == "dot") return scaled(matmul(query, swapaxes(key, -2, -1)));
    return concat_weight_ * sum(tanh(scaled(pair_sums(query, key))), -1);
  }

  std::string score_mode_;
  Weight concat_weight_;
};

class AdditiveAttentionLayer : public PlainAttentionLayer {
 public:
  explicit AdditiveAttentionLayer(const AdditiveAttentionOptions& options = {}) : PlainAttentionLayer(options) {}

  void describe_options(Fields& fields) override {
    PlainAttentionLayer::describe_options(fields);
    fields.fixed("score_mode", "dot");
  }

  void build(const Shapes& inputs, const Arguments& /*arguments*/) override {
    add_scale({known_last_axis(inputs.at(0))}, "glorot_uniform");
  }

 private:
  Tensor score(const Tensor& query, const Tensor& key) const override {
    return sum(scaled(tanh(pair_sums(query, key))), -1);
  }
};

const Registration<AttentionLayer> attention_registration{"Attention"};
const Registration<AdditiveAttentionLayer> additive_attention_registration{"AdditiveAttention"};

}  // namespace

Attention::Attention(const AttentionOptions& options) : Layer(std::make_shared<AttentionLayer>(options), options) {}

AdditiveAttention::AdditiveAttention(const AdditiveAttentionOptions& options)
    : Layer(std::make_shared<AdditiveAttentionLayer>(options), options) {}

}  // namespace kerata
