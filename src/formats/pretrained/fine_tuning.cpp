#include <algorithm>
#include <numeric>
#include "core/format.h"
#include "core/random.h"
#include "kerata/layers.h"
#include "kerata/optimizers.h"
#include "kerata/pretrained.h"
#include "kerata/schedules.h"
#include "kerata/table_model.h"
#include "train/head.h"

namespace kerata {
namespace {

void choose_what_trains(const Model& features, const FineTuneOptions& options) {
  if (options.freeze && options.lora_rank) reject("freezing trains the head alone, and LoRA adapters too; choose one");
  if (features.outputs().size() != 1 || features.outputs()[0].rank() != 2)
    reject("a head needs one vector for each row, as PretrainedOutput::Features gives");
  if (!options.freeze && !options.lora_rank) return;
  for (const Layer& layer : features.layers()) {
    if (options.lora_rank && (layer.class_name() == "Dense" || layer.class_name() == "Conv2D")) {
      layer.enable_lora(*options.lora_rank);
    } else {
      layer.set_trainable(false);
    }
  }
}

double default_rate(const Model& features, const FineTuneOptions& options) {
  if (std::ranges::count(features.layers(), "BatchNormalization", &Layer::class_name) > 0)
    return options.freeze ? 1e-2 : 1e-3;
  return options.freeze ? 3e-3 : options.lora_rank ? 5e-4 : 1e-4;
}

Optimizer clipping_adamw(const LearningRate& rate) {
  return AdamW({.learning_rate = rate, .weight_decay = 0.01, .global_clipnorm = 1});
}

Model ending_in(const Model& features, const std::vector<Layer>& head, CompileOptions compiling,
                const FineTuneOptions& options) {
  choose_what_trains(features, options);
  Symbol x = features.outputs()[0];
  for (const Layer& layer : head) x = layer(x);
  Model model(features.inputs(), x, {.name = features.name()});
  compiling.optimizer = clipping_adamw(options.learning_rate.value_or(default_rate(features, options)));
  model.compile(compiling);
  return model;
}

// Few, since each is compiled.
std::int64_t padded_length(std::span<const std::int32_t> ids, std::int32_t pad_id) {
  const auto used = ids.rend() - std::find_if(ids.rbegin(), ids.rend(), [&](std::int32_t id) { return id != pad_id; });
  for (const std::int64_t length : {16, 24, 32, 48, 64, 128, 256}) {
    if (used <= length) return std::min(length, std::ssize(ids));
  }
  return std::ssize(ids);
}

std::vector<std::int64_t> padded_lengths(const Array& ids, std::int32_t pad_id) {
  const std::int64_t width = ids.shape()[1];
  std::vector<std::int64_t> lengths(ids.rows());
  for (std::int64_t row = 0; row < ids.rows(); ++row)
    lengths[row] = padded_length(ids.values<std::int32_t>().subspan(row * width, width), pad_id);
  return lengths;
}

Batch grouped_by_length(Batch rows, std::int32_t pad_id) {
  const std::vector<std::int64_t> lengths = padded_lengths(rows.x[0], pad_id);
  std::vector<std::int32_t> order(lengths.size());
  std::iota(order.begin(), order.end(), 0);
  // A table may be sorted by its target, and a batch must not be.
  RandomStream random(0);
  for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[random.below(i)]);
  std::ranges::stable_sort(order, {}, [&](std::int32_t row) { return lengths[row]; });
  for (Arrays* arrays : {&rows.x, &rows.y}) {
    for (Array& array : *arrays) array = array.take(order);
  }
  if (rows.sample_weight.defined()) rows.sample_weight = rows.sample_weight.take(order);
  return rows;
}

}  // namespace

Model with_head(const Model& features, const TableEncoding& encoding, const Array& y, const FineTuneOptions& options) {
  if (encoding.targets.empty()) reject("a head needs a target; give --target COLUMN");
  CompileOptions compiling;
  const std::vector<Layer> head = train::head_for(encoding, y, compiling);
  Model model = ending_in(features, head, compiling, options);
  set_table_encoding(model, encoding);
  return model;
}

Model with_head(const Model& features, std::int64_t classes, const FineTuneOptions& options) {
  Model model = ending_in(features, {Dense(classes, {.activation = "softmax"})},
                          {.loss = "sparse_categorical_crossentropy", .metrics = {"accuracy"}}, options);
  if (const std::optional<TableEncoding> encoding = table_encoding(features)) set_table_encoding(model, *encoding);
  return model;
}

Optimizer fine_tuning_optimizer(double rate, std::int64_t steps) {
  const std::int64_t warmup = steps / 10;
  return clipping_adamw(CosineDecay(rate / static_cast<double>(warmup + 1),
                                    static_cast<double>(std::max<std::int64_t>(steps - warmup, 1)),
                                    {.warmup_target = rate, .warmup_steps = warmup}));
}

Dataset batches_by_length(const Batch& rows, std::int32_t pad_id, std::int64_t batch_size, bool shuffle) {
  if (rows.x.size() != 1 || rows.x[0].dtype() != DType::Int32 || rows.x[0].shape().rank() != 2)
    reject("expected one input, of int32 ids of shape (rows, tokens)");
  Dataset batches = Dataset::from_arrays(rows.x, rows.y, rows.sample_weight).batch(batch_size);
  if (shuffle) {
    const Batch grouped = grouped_by_length(rows, pad_id);
    batches = Dataset::from_arrays(grouped.x, grouped.y, grouped.sample_weight).batch(batch_size).shuffle();
  }
  return batches.map([pad_id](Batch batch) {
    const Array& ids = batch.x[0];
    const std::int64_t length = std::ranges::max(padded_lengths(ids, pad_id));
    Array cut = Array::uninitialized({ids.rows(), length}, DType::Int32);
    for (std::int64_t row = 0; row < ids.rows(); ++row) {
      std::copy_n(&ids.values<std::int32_t>()[row * ids.shape()[1]], length,
                  &cut.mutable_values<std::int32_t>()[row * length]);
    }
    batch.x[0] = cut;
    return batch;
  });
}

std::map<std::int64_t, double> balanced_class_weights(const Array& labels) {
  const std::vector<float> values = labels.to_vector();
  const std::int64_t width = labels.size() / std::max<std::int64_t>(labels.rows(), 1);
  std::map<std::int64_t, double> weights;
  for (auto row = values.begin(); row != values.end(); row += width) {
    const auto label = width == 1 ? static_cast<std::int64_t>(*row) : std::max_element(row, row + width) - row;
    const bool is_class = width == 1 ? static_cast<float>(label) == *row && label >= 0
                                     : row[label] == 1 && std::count(row, row + width, 0.F) == width - 1;
    if (!is_class) reject("balanced weights need one class for each row");
    ++weights[label];
  }
  for (auto& [label, weight] : weights)
    weight = static_cast<double>(labels.rows()) / static_cast<double>(weights.size()) / weight;
  return weights;
}

std::vector<Layer> augmenting_layers() {
  return {RandomFlip("horizontal"), RandomTranslation(0.08, 0.08), RandomZoom({-0.2, 0})};
}

}  // namespace kerata
