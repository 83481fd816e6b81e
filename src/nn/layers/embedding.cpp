#include "kerata/layers/embedding.h"

#include "nn/layers/checks.h"
#include "nn/layers/shared_fields.h"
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
        table_options_{options.embeddings_initializer, options.embeddings_regularizer, options.embeddings_constraint} {}

  void describe_options(Fields& fields) override {
    fields("input_dim", input_dim_);
    fields("output_dim", output_dim_);
    describe_weight(fields, "embeddings", table_options_);
    fields("mask_zero", mask_zero_);
    describe_plain_weights(fields);
    fields.fixed("sparse", false);
    fields.ignored("input_length");
    fields.ignored("use_one_hot_matmul");
  }

  void check() const override {
    expect_size("input_dim", input_dim_);
    expect_size("output_dim", output_dim_);
  }

  void build(const Shape& /*input*/) override {
    table_ = add_weight("embeddings", {input_dim_, output_dim_}, table_options_);
  }

  Tensor call(const Tensor& x, Call& /*call*/) const override {
    const Tensor indices = tensor::checked_indices(x, {.count = input_dim_});
    const Tensor vectors = tensor::take_clamped(table_, indices);
    return mask_zero_ ? vectors.with_mask(indices != 0) : vectors;
  }

  bool takes_integers() const override { return true; }
  std::optional<std::int64_t> index_range() const override { return input_dim_; }

 private:
  std::int64_t input_dim_, output_dim_;
  bool mask_zero_;
  WeightOptions table_options_;
  Weight table_;
};

const Registration<EmbeddingLayer> embedding_registration{"Embedding"};

}  // namespace

Embedding::Embedding(std::int64_t input_dim, std::int64_t output_dim, const EmbeddingOptions& options)
    : Layer(std::make_shared<EmbeddingLayer>(input_dim, output_dim, options), options) {}

}  // namespace kerata
