#include "kerata/layers/multi_head_attention.h"

#include "core/axes.h"
#include "kerata/key_value_cache.h"
#include "nn/layers/attention.h"
#include "nn/layers/checks.h"
#include "nn/layers/computations.h"

namespace kerata {
namespace {

// A dense layer from the last axes of its input, shaped `from`, to last axes shaped `to`.
struct AttentionProjection {
  Tensor operator()(const Tensor& x) const {
    const Shape outer = x.shape().slice(0, x.rank() - from.rank());
    expect_last_axis(x.shape(), from[-1]);
    Tensor y = matmul(reshape(x, {-1, from.elements()}), reshape(kernel, {from.elements(), -1}));
    if (bias.defined()) y = y + reshape(bias, {-1});
    return reshape(y, outer + to);
  }

  Shape from, to;
  Weight kernel, bias;
};

// The query, the value and the key, as tensors or shapes. Each is given by its place or by its name.
template <class Operand>
struct AttentionInputs {
  AttentionInputs(const std::vector<Operand>& inputs, const Arguments& arguments) {
    std::vector<Operand> found = arguments.select(inputs, "");
    for (const char* name : {"query", "value", "key"}) {
      for (const Operand& input : arguments.select(inputs, name)) found.push_back(input);
    }
    if (found.size() != 2 && found.size() != 3) {
      reject("expected 2 or 3 inputs (the query, the value and perhaps the key), found {}", found.size());
    }
    query = found[0];
    value = found[1];
    key = found.back();
    has_own_key = found.size() == 3;
  }

  Operand query, value, key;
  bool has_own_key = false;
};

class MultiHeadAttentionLayer : public LayerImpl {
 public:
  explicit MultiHeadAttentionLayer(std::int64_t heads = 0, std::int64_t key_dim = 0,
                                   MultiHeadAttentionOptions options = {},
                                   std::optional<std::int64_t> shared_heads = {})
      : heads_(heads), key_dim_(key_dim), shared_heads_(shared_heads), options_(std::move(options)) {
    if (options_.output_shape.rank() > 0) output_shape_ = options_.output_shape.sizes();
    if (!options_.attention_axes.empty()) attention_axes_ = options_.attention_axes;
  }

  void describe_options(Fields& fields) override {
    if (shared_heads_) {
      fields("num_query_heads", heads_);
      fields("num_key_value_heads", *shared_heads_);
      fields("head_dim", key_dim_);
    } else {
      fields("num_heads", heads_);
      fields("key_dim", key_dim_);
      fields("value_dim", options_.value_dim);
      fields("output_shape", output_shape_);
      fields("attention_axes", attention_axes_);
    }
    fields("dropout", options_.dropout);
    fields("use_bias", options_.use_bias);
    fields("kernel_initializer", options_.kernel_initializer);
    fields("bias_initializer", options_.bias_initializer);
    fields("kernel_regularizer", options_.kernel_regularizer);
    fields("bias_regularizer", options_.bias_regularizer);
    fields("kernel_constraint", options_.kernel_constraint);
    fields("bias_constraint", options_.bias_constraint);
    // Written only when they are set, since the first versions of Keras 3 do not know them.
    fields.unless("seed", options_.seed, {});
    fields.unless("use_gate", options_.use_gate, false);
    fields.unless("sliding_window", options_.sliding_window, {});
    // Keras applies this one to each projection, and not to the output alone.
    fields.fixed("activity_regularizer", {});
    for (const char* key : {"query_shape", "key_shape", "value_shape", "flash_attention"}) fields.ignored(key);
  }

  void check() const override {
    expect_size("num_heads", heads_);
    expect_size("key_dim", key_dim_);
    expect_size("value_dim", options_.value_dim.value_or(1));
    expect_size("sliding_window", options_.sliding_window.value_or(1));
    expect_fraction("dropout", options_.dropout);
    if (shared_heads_) {
      expect_size("num_key_value_heads", *shared_heads_);
      if (heads_ % *shared_heads_ != 0) reject("num_key_value_heads must divide {}, found {}", heads_, *shared_heads_);
      if (options_.value_dim || output_shape_ || attention_axes_)
        reject("value_dim, output_shape and attention_axes are for MultiHeadAttention");
    }
    if (!output_shape_) return;
    for (const std::int64_t size : *output_shape_) expect_size("each size of output_shape", size);
  }

  void build(const Shapes& inputs, const Arguments& arguments) override {
    const AttentionInputs shapes(inputs, arguments);
    const Shape keys{heads_, key_dim_}, values{heads_, options_.value_dim.value_or(key_dim_)};
    const Shape query{known_last_axis(shapes.query)};
    const std::string prefix = shared_heads_ ? "_" : "";
    const std::int64_t kept_heads = shared_heads_.value_or(heads_);
    query_ = add_projection(prefix + "query_dense", query, keys);
    key_ = add_projection(prefix + "key_dense", {known_last_axis(shapes.key)}, keys.with(0, kept_heads));
    if (options_.use_gate) gate_ = add_projection("_gate_dense", query, values);
    value_ = add_projection(prefix + "value_dense", {known_last_axis(shapes.value)}, values.with(0, kept_heads));
    output_ = add_projection(prefix + "output_dense", values, output_shape_ ? Shape(*output_shape_) : query);
  }

  Tensors call(const Tensors& inputs, Call& call) const override {
    const AttentionInputs x(inputs, call.arguments());
    const int rank = x.query.rank();
    expect_rank_at_least(x.query.shape(), 3);
    expect_rank(x.value.shape(), rank);
    if (x.key.shape().with(-1, 0) != x.value.shape().with(-1, 0)) {
      reject("expected a key and a value that differ only on the last axis, found {} and {}", x.key.shape(),
             x.value.shape());
    }

    const bool return_scores = call.arguments().flag("return_attention_scores");
    // Keras has two implementations that differ in this, and these are the cases of its own.
    const bool gives_zeros = options_.dropout > 0 || return_scores || rank != 3;
    AttendOptions options{.axes = attention_axes_ ? feature_axes(x.query.shape(), *attention_axes_)
                                                  : other_axes(x.query.shape(), {0, rank - 1}),
                          .masks = pair_masks(x, inputs, call.arguments()),
                          .is_causal = rank == 3 && call.arguments().flag("use_causal_mask"),
                          .unattended = gives_zeros ? tensor::Unattended::Zeros : tensor::Unattended::MeanOfValues,
                          .gives_scores = return_scores,
                          .dropout = call.training() ? options_.dropout : 0,
                          .noise = [&](const Shape& shape) { return call.uniform(shape, {.seed = options_.seed}); }};
    if (options.axes.empty() || options.axes.back() == rank - 1) {
      reject("expected attention_axes between the batch's and the last, found {}", to_config(attention_axes_).dump());
    }

    const Tensor query = query_(x.query);
    Tensor key = key_(x.key), value = value_(x.value);
    if (call.cache() != nullptr && call.arguments().flag("use_causal_mask")) {
      options.masks = cached_masks(x, inputs, call);
      options.is_causal = false;
      key = call.cache()->extend(key);
      value = call.cache()->extend(value);
    } else if (call.cache() != nullptr && &x.query.data() == &x.value.data()) {
      reject("with a KeyValueCache, a sequence that attends to itself needs use_causal_mask");
    }
    if (const std::int64_t group = heads_ / shared_heads_.value_or(heads_); group > 1) {
      key = repeat(key, group, -2);
      value = repeat(value, group, -2);
    }
    const auto [heads, scores] = attend(query, key, value, options);
    const Tensor output =
        output_(options_.use_gate ? heads * sigmoid(gate_(x.query)) : heads).with_mask(x.query.mask());
    return return_scores ? Tensors{output, scores} : Tensors{output};
  }

  std::vector<std::string> keywords() const override {
    return {"query",          "value",           "key",
            "query_mask",     "value_mask",      "key_mask",
            "attention_mask", "use_causal_mask", "return_attention_scores"};
  }

 private:
  AttentionProjection add_projection(const std::string& name, const Shape& from, const Shape& to) {
    AttentionProjection projection{from, to};
    projection.kernel = add_weight(name + "/kernel", from + to,
                                   {drawn_as_matrix(options_.kernel_initializer, from.elements()),
                                    options_.kernel_regularizer, options_.kernel_constraint});
    if (options_.use_bias) {
      projection.bias = add_weight(name + "/bias", to,
                                   {options_.bias_initializer, options_.bias_regularizer, options_.bias_constraint});
    }
    return projection;
  }

  // Which pairs of a query's step and a value's step count, but for the causal mask of a sequence. All have one rank.
  Tensors pair_masks(const AttentionInputs<Tensor>& x, const Tensors& inputs, const Arguments& arguments) const {
    Tensors masks;
    int rank = 0;
    const auto require = [&](const Tensor& mask) {
      rank = std::max(rank, masks.emplace_back(mask).rank());
      for (Tensor& each : masks) {
        while (each.rank() < rank) each = expand_dims(each, 0);
      }
    };
    const auto require_steps = [&](const Tensor& carried, std::string_view keyword) {
      const Tensors given = arguments.select(inputs, keyword);
      const Tensor mask = given.empty() ? carried : cast(given[0], DType::Bool);
      if (mask.defined()) require(expand_dims(mask, -2));
    };
    // Keras accepts a "query_mask", and takes the mask that the query carries in its place.
    if (x.query.mask().defined()) require(expand_dims(x.query.mask(), -1));
    require_steps(x.value.mask(), "value_mask");
    require_steps(x.has_own_key ? x.key.mask() : Tensor(), "key_mask");

    const Shape steps{1, x.query.shape()[1], x.value.shape()[1]};
    if (x.query.rank() != 3 && arguments.flag("use_causal_mask")) require(iota(steps, 1) >= iota(steps, 2));
    if (options_.sliding_window) require(abs(iota(steps, 1) - iota(steps, 2)) < *options_.sliding_window);
    for (const Tensor& given : arguments.select(inputs, "attention_mask")) {
      // One for each head has an axis more than those above, which must stay in line with its batch axis.
      if (given.rank() == rank + 1) {
        for (Tensor& each : masks) each = expand_dims(each, 1);
      }
      require(cast(given, DType::Bool));
    }
    return masks;
  }

  // The same between the new steps and all that the cache has room for.
  Tensors cached_masks(const AttentionInputs<Tensor>& x, const Tensors& inputs, Call& call) const {
    expect_rank(x.query.shape(), 3);
    const std::int64_t steps = x.query.shape()[1];
    if (x.value.shape()[1] != steps) reject("with a KeyValueCache, the query and the value must have the same steps");
    for (const char* keyword : {"attention_mask", "value_mask", "key_mask"}) {
      if (!call.arguments().select(inputs, keyword).empty())
        reject("a KeyValueCache takes no {}, only the masks that tensors carry", keyword);
    }
    const Tensor age = reshape(call.positions(steps), {1, steps, 1}) - arange(call.cache()->max_steps());
    Tensors masks{options_.sliding_window ? (age >= 0) & (age < *options_.sliding_window) : age >= 0};
    if (x.query.mask().defined()) masks.push_back(expand_dims(x.query.mask(), -1));
    for (const Tensor& mask : {x.value.mask(), x.has_own_key ? x.key.mask() : Tensor()}) {
      if (mask.defined()) masks.push_back(expand_dims(call.cache()->extend(mask), -2));
    }
    return masks;
  }

  std::int64_t heads_, key_dim_;
  std::optional<std::int64_t> shared_heads_;  // Of the keys and the values, if groups of the query's heads share them.
  MultiHeadAttentionOptions options_;
  std::optional<std::vector<std::int64_t>> output_shape_;
  std::optional<Axes> attention_axes_;
  AttentionProjection query_, key_, gate_, value_, output_;
};

struct GroupedQueryAttentionLayer : MultiHeadAttentionLayer {
  explicit GroupedQueryAttentionLayer(std::int64_t head_dim = 0, std::int64_t heads = 0, std::int64_t shared_heads = 0,
                                      const MultiHeadAttentionOptions& options = {})
      : MultiHeadAttentionLayer(heads, head_dim, options, shared_heads) {}
};

const Registration<GroupedQueryAttentionLayer> grouped_query_attention_registration{"GroupedQueryAttention"};
const Registration<MultiHeadAttentionLayer> multi_head_attention_registration{"MultiHeadAttention"};

}  // namespace

MultiHeadAttention::MultiHeadAttention(std::int64_t num_heads, std::int64_t key_dim,
                                       const MultiHeadAttentionOptions& options)
    : Layer(std::make_shared<MultiHeadAttentionLayer>(num_heads, key_dim, options), options) {}

GroupedQueryAttention::GroupedQueryAttention(std::int64_t head_dim, std::int64_t num_query_heads,
                                             std::int64_t num_key_value_heads, const MultiHeadAttentionOptions& options)
    : Layer(std::make_shared<GroupedQueryAttentionLayer>(head_dim, num_query_heads, num_key_value_heads, options),
            options) {}

}  // namespace kerata
