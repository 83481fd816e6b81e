#include "kerata/table_model.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "core/format.h"
#include "kerata/layers/dense.h"
#include "kerata/layers/normalization.h"
#include "train/head.h"
#include "train/model_impl.h"

namespace kerata {
namespace {

// Categories stay 0 or 1: standardized, a rare one would be huge.
NormalizationOptions statistics_of(const Array& rows, const std::vector<EncodedColumn>& columns) {
  const std::span<const float> values = rows.values();
  const auto width = static_cast<std::size_t>(rows.shape()[1]);
  const auto average = [&](const auto& term) {
    std::vector<double> sums(width);
    for (std::size_t row = 0; row < values.size(); row += width) {
      for (std::size_t i = 0; i < width; ++i) sums[i] += term(values[row + i], i);
    }
    for (double& sum : sums) sum /= static_cast<double>(rows.rows());
    return sums;
  };
  NormalizationOptions options{.mean = average([](double value, std::size_t) { return value; })};
  options.variance =
      average([&](double value, std::size_t i) { return (value - options.mean[i]) * (value - options.mean[i]); });
  std::size_t i = 0;
  for (const EncodedColumn& column : columns) {
    for (const std::size_t end = i + column.width(); i < end; ++i) {
      if (options.variance[i] > std::numeric_limits<float>::max()) {
        reject("column \"{}\" varies by {:.3g}, too much for float32; give it in a larger unit", column.name,
               std::sqrt(options.variance[i]));
      }
      const bool is_flag = !column.categories.empty() || !column.words.empty();
      if (is_flag) options.mean[i] = 0;
      if (is_flag || options.variance[i] == 0) options.variance[i] = 1;
    }
  }
  return options;
}

// Adam does not mind the scale of a loss, until the gradients sink below its epsilon or their squares overflow.
std::vector<double> loss_weights_for(const std::vector<double>& variances) {
  const double variance = std::reduce(variances.begin(), variances.end()) / static_cast<double>(variances.size());
  if (variance >= 1e-4 && variance <= 1e14) return {};
  log(LogLevel::Info,
      fmt::format("The loss is divided by the targets' variance, {:.3g}, to keep it in range", variance));
  return {1 / variance};
}

}  // namespace

std::vector<Layer> train::head_for(const TableEncoding& encoding, const Array& y, CompileOptions& options) {
  const std::int64_t targets = std::ssize(encoding.targets);
  std::vector<Layer> head;
  options.metrics = {"accuracy"};
  if (encoding.task == Task::Regression) {
    // The network learns standard scores, and the last layer turns them into the targets' own units.
    NormalizationOptions to_units = statistics_of(y, encoding.targets);
    to_units.invert = true;
    head.push_back(Dense(targets));
    head.push_back(Normalization(to_units));
    options.loss = "mean_squared_error";
    options.loss_weights = loss_weights_for(to_units.variance);
    options.metrics = {"mae"};
  } else if (encoding.task == Task::Binary) {
    head.push_back(Dense(targets, {.activation = "sigmoid"}));
    options.loss = "binary_crossentropy";
    if (targets > 1) options.metrics = {"binary_accuracy"};
  } else {
    head.push_back(Dense(encoding.targets[0].width(), {.activation = "softmax"}));
    options.loss = "sparse_categorical_crossentropy";
  }
  return head;
}

Model dense_model(const std::vector<std::int64_t>& hidden_units, const TableEncoding& encoding,
                  const datasets::Examples& training) {
  const std::int64_t targets = std::ssize(encoding.targets);
  if (targets == 0) reject("a dense model needs a target; give --target COLUMN");
  const std::int64_t rows = training.x.rows();
  const Shape y = encoding.task == Task::Multiclass ? Shape{rows} : Shape{rows, targets};
  if (rows == 0 || training.x.shape() != Shape{rows, encoding.width()} || training.y.shape() != y) {
    reject("expected the examples that the encoding gives, with {} inputs a row, found shapes {} and {}",
           encoding.width(), training.x.shape(), training.y.shape());
  }
  Sequential model({Input({encoding.width()}), Normalization(statistics_of(training.x, encoding.inputs))},
                   {.name = "dense"});
  for (const std::int64_t units : hidden_units) model.add(Dense(units, {.activation = "relu"}));

  CompileOptions options{.optimizer = "adam"};
  for (const Layer& layer : train::head_for(encoding, training.y, options)) model.add(layer);
  model.compile(options);
  set_table_encoding(model, encoding);
  return model;
}

void set_table_encoding(const Model& model, TableEncoding encoding) {
  ModelImpl::of(model).table_encoding = std::make_shared<const TableEncoding>(std::move(encoding));
}

std::optional<TableEncoding> table_encoding(const Model& model) {
  const std::shared_ptr<const TableEncoding>& encoding = ModelImpl::of(model).table_encoding;
  return encoding ? std::optional(*encoding) : std::nullopt;
}

}  // namespace kerata
