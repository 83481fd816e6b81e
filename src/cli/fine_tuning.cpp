#include "cli/fine_tuning.h"
#include <cmath>
#include "cli/flags.h"
#include "cli/output.h"
#include "kerata/table_model.h"

namespace kerata::cli {

void FineTuningFlags::declare(CLI::App& parser) {
  parser.add_flag("--freeze", options.freeze, "Of a published model, train only the new head");
  add_count(parser, "--lora", options.lora_rank, "Of a published model, train the head and adapters of this rank");
  parser.add_flag("--augment", augment, "Flip and crop photos at random, for a published model or conv:");
}

void FineTuningFlags::check(const std::string& model) const {
  if (is_pretrained(model)) return;
  if (options.freeze || options.lora_rank)
    reject("--freeze and --lora are for a published model, such as hf://microsoft/resnet-50");
  if (augment && !model.starts_with("conv:")) reject("--augment is for a published model of photos, or for conv:");
}

ReferenceModel FineTuningFlags::open(const std::string& model, DataFlags& data, double validation_split) const {
  constexpr std::int64_t kEpochs = 3, kEpochsOfAHead = 10, kPhotosABatch = 16;
  const bool is_table = data.table.applies_to(data.data);
  if (!is_table && !ImageFlags::applies_to(data.data))
    reject("a published model learns from a table of text or a folder of photos, and {} is neither", data.data);
  if (data.scale.is_given()) reject("{} scales its inputs itself, so leave out --scale", model);
  data.model_scales_inputs = true;
  const Model features = load_pretrained(model, {.output = PretrainedOutput::Features, .augment = augment});
  const std::optional<TableEncoding> reads = table_encoding(features);
  if (reads.has_value() != is_table)
    reject("{} reads {}, but {} is not that", model, reads ? "a table of text" : "a folder of photos", data.data);
  const std::int64_t epochs = options.freeze ? kEpochsOfAHead : kEpochs;
  if (!reads)
    return {.model = with_head(features, std::max<std::int64_t>(data.images.count_classes(data.data), 2), options),
            .batch_size = kPhotosABatch,
            .epochs = epochs,
            .validates = true};
  const auto [encoding, examples] = data.table.learn_for_new_model(data.data, reads->tokens);
  const auto rows =
      std::max<std::int64_t>(1, std::floor(static_cast<double>(examples.y.rows()) * (1 - validation_split)));
  return {.model = with_head(features, encoding, examples.y.slice(0, rows), options), .epochs = epochs};
}

std::optional<Dataset> text_batches(const Model& model, const Batch& rows, std::int64_t batch_size, bool shuffle) {
  const std::optional<TableEncoding> encoding = table_encoding(model);
  if (!encoding || !encoding->tokens || rows.x[0].dtype() != DType::Int32) return std::nullopt;
  return batches_by_length(rows, encoding->tokens->pad_id, batch_size, shuffle);
}

}  // namespace kerata::cli
