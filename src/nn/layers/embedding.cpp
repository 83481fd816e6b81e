#include "kerata/layers/embedding.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"
#include "nn/lora.h"
#include "nn/ranges.h"
#include "tensor/index_checks.h"
#include "tensor/ops/gathers.h"

namespace kerata {
namespace {

class EmbeddingLayer : public UnaryLayer {
 public:
  explicit EmbeddingLayer(std::int64_t input_dim = 0, std::int64_t output_dim = 0, const EmbeddingOptions& options = {})
      : input_dim_(input_dim),
        output_dim_(output_dim),
        mask_zero_(options.mask_zero),
        table_options_{options.embeddings_initializer, options.embeddings_regularizer, options.embeddings_constraint},
        table_(options.lora_rank, options.lora_alpha) {}

  void describe_options(Fields& fields) override {
    fields("input_dim", input_dim_);
    fields("output_dim", output_dim_);
    describe_weight(fields, "embeddings", table_options_);
    fields("mask_zero", mask_zero_);
    table_.describe(fields);
    fields.fixed("sparse", false);
    fields.ignored("input_length");
    fields.ignored("use_one_hot_matmul");
  }

  void check() const override {
    expect_size("input_dim", input_dim_);
    expect_size("output_dim", output_dim_);
    table_.check();
  }

  void build(const Shape& /*input*/) override {
    table_.build(*this, add_weight("embeddings", {input_dim_, output_dim_}, table_options_));
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Tensor indices = tensor::checked_indices(x, {.count = input_dim_});
    const Tensor vectors = table_.rows(indices);
    return mask_zero_ ? vectors.with_mask(indices != 0) : vectors;
  }

  Lora* lora() override { return &table_; }
  bool takes_integers() const override { return true; }
  std::optional<std::int64_t> index_range() const override { return input_dim_; }

 protected:
  const Lora& table() const { return table_; }
  const Initializer& initializer() const { return table_options_.initializer; }

 private:
  std::int64_t input_dim_, output_dim_;
  bool mask_zero_;
  WeightOptions table_options_;
  Lora table_;
};

class ReversibleEmbeddingLayer : public EmbeddingLayer {
 public:
  explicit ReversibleEmbeddingLayer(std::int64_t input_dim = 0, std::int64_t output_dim = 0,
                                    const ReversibleEmbeddingOptions& options = {})
      : EmbeddingLayer(input_dim, output_dim,
                       {.embeddings_initializer = options.embeddings_initializer,
                        .embeddings_regularizer = options.embeddings_regularizer,
                        .embeddings_constraint = options.embeddings_constraint,
                        .mask_zero = options.mask_zero}),
        tie_weights_(options.tie_weights),
        soft_cap_(options.logit_soft_cap) {}

  void describe_options(Fields& fields) override {
    EmbeddingLayer::describe_options(fields);
    fields("tie_weights", tie_weights_);
    fields("logit_soft_cap", soft_cap_);
    fields.fixed("reverse_dtype", "float32");
  }

  void check() const override {
    EmbeddingLayer::check();
    expect_positive("logit_soft_cap", soft_cap_.value_or(1));
  }

  void build(const Shape& input) override {
    EmbeddingLayer::build(input);
    const Shape& shape = table().kernel().shape();
    if (!tie_weights_) reverse_table_ = add_weight("reverse_embeddings", {shape[1], shape[0]}, {initializer()});
  }

  Tensor call(const Tensor& x, Call& call) const override {
    if (!call.arguments().flag("reverse")) return EmbeddingLayer::call(x, call);
    expect_last_axis(x.shape(), table().kernel().shape()[1]);
    const Tensor logits = matmul(x, tie_weights_ ? transpose(table().value()) : reverse_table_.value());
    return soft_cap_ ? tanh(logits / *soft_cap_) * *soft_cap_ : logits;
  }

  std::vector<std::string> keywords() const override { return {"reverse"}; }
  std::optional<std::int64_t> index_range() const override { return {}; }  // An input may go through it in reverse.

 private:
  bool tie_weights_;
  std::optional<double> soft_cap_;
  Weight reverse_table_;
};

const Registration<ReversibleEmbeddingLayer> reversible_embedding_registration{"ReversibleEmbedding"};
const Registration<EmbeddingLayer> embedding_registration{"Embedding"};

}  // namespace

Embedding::Embedding(std::int64_t input_dim, std::int64_t output_dim, const EmbeddingOptions& options)
    : Layer(std::make_shared<EmbeddingLayer>(input_dim, output_dim, options), options) {}

ReversibleEmbedding::ReversibleEmbedding(std::int64_t input_dim, std::int64_t output_dim,
                                         const ReversibleEmbeddingOptions& options)
    : Layer(std::make_shared<ReversibleEmbeddingLayer>(input_dim, output_dim, options), options) {}

}  // namespace kerata
