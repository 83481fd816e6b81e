#include "kerata/loss.h"

#include "nn/losses/keras_loss.h"
#include "nn/python_values.h"
#include "nn/ranges.h"
#include "tensor/batch_share.h"

namespace kerata {
namespace {

class LambdaLoss : public LossImpl {
 public:
  explicit LambdaLoss(ScoreFunction body) : body_(std::move(body)) {}
  Tensor call(const Tensor& y_true, const Tensor& y_pred) const override { return body_(y_true, y_pred); }

 private:
  ScoreFunction body_;
};

void expect_known_reduction(const std::string& reduction) {
  expect_one_of("reduction", reduction, {"sum_over_batch_size", "mean", "mean_with_sample_weight", "sum"});
}

Tensor reduced_loss(const LossImpl& loss, const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                    const Tensor& valid) {
  const AlignedTargets aligned = align_targets(loss.targets(), y_true, y_pred, loss.ignored_class());
  const Tensor values = loss.call(aligned.y_true, aligned.y_pred);
  expect_value_per_row(values, y_pred);

  Tensor counts;  // Undefined where every value does.
  for (const Tensor& flags :
       {valid, y_pred.mask(), loss.ignored_class() ? aligned.y_true.mask() : Tensor(), values.mask()}) {
    if (!flags.defined()) continue;
    const Tensor spread = over_leading_axes(flags, values, "a mask");
    counts = counts.defined() ? counts & spread : spread;
  }
  const auto sum_counted = [&](const Tensor& x) { return sum(counts.defined() ? where(counts, x, 0) : x); };

  Tensor weight;
  if (sample_weight.defined()) weight = over_leading_axes(cast(sample_weight, DType::Float32), values, "sample_weight");
  Tensor total = sum_counted(weight.defined() ? values * weight : values);

  if (loss.reduction == "sum") return total;
  if (loss.reduction == "mean_with_sample_weight" && weight.defined()) {
    return divide_no_nan(total, all_reduce(sum_counted(weight)));
  }
  if (!counts.defined()) return total / (values.shape().elements() * num_replicas());
  return total / maximum(all_reduce(sum_counted(ones(values.shape()))), 1);
}

}  // namespace

void KerasLoss::describe(Fields& fields) {
  fields("reduction", reduction);
  if (reduction == "auto") reduction = "sum_over_batch_size";  // Keras 2's default.
  describe_options(fields);
  for (const char* key : {"name", "dtype", "fn"}) fields.ignored(key);
}

void KerasLoss::check() const {
  expect_known_reduction(reduction);
  check_options();
}

void expect_value_per_row(const Tensor& values, const Tensor& y_pred) {
  if (values.rank() == 0 || y_pred.rank() == 0 || values.shape()[0] != y_pred.shape()[0]) {
    reject(
        "a loss or a metric must give a value for each row, but gave the shape {} for predictions of shape {}; "
        "reduce over the last axis only, as in mean(x, -1)",
        values.shape(), y_pred.shape());
  }
}

Tensor over_leading_axes(const Tensor& x, const Tensor& values, std::string_view what) {
  std::vector<std::int64_t> sizes = x.shape().sizes();
  while (sizes.size() > 1 && sizes.back() == 1) sizes.pop_back();
  if (std::ssize(sizes) > values.rank() || !std::equal(sizes.begin(), sizes.end(), values.shape().begin())) {
    reject("expected {} over the leading axes of {}, found the shape {}", what, values.shape(), x.shape());
  }
  sizes.resize(values.rank(), 1);
  return reshape(x, Shape(std::move(sizes)));
}

Tensor Loss::operator()(const Tensor& y_true, const Tensor& y_pred, const Tensor& sample_weight,
                        const Tensor& valid) const {
  expect_known_reduction(impl().reduction);
  const auto compute = [&](const Tensors& x, const Tensor& counted) {
    return tensor::RowResults{.sums = {reduced_loss(impl(), x[1], x[0], x[2], counted)}};
  };
  return tensor::over_batch(compute, {y_pred, y_true, sample_weight}, valid).sums.front();
}

Loss Loss::from_function(ScoreFunction body) { return std::make_shared<LambdaLoss>(std::move(body)); }

void from_config(const Config& config, Loss& loss) {
  const std::optional<std::string> name = function_name(config);
  from_config(name ? Config(*name) : unwrap_function(config, "LossFunctionWrapper"),
              static_cast<Handle<LossImpl>&>(loss));
}

}  // namespace kerata
