#include "cli/streams.h"

#include <cmath>

#include "cli/output.h"

namespace kerata::cli {
namespace {

constexpr std::int64_t kBatchesAhead = 8;

std::int64_t count_rows(const Dataset& rows) { return rows.iterate(0, 0).skip(INT64_MAX); }

Dataset model_batches(DataFlags& data, const Model& model, const Dataset& rows, std::int64_t size,
                      std::string_view part) {
  const Dataset batches = rows.batch(size);
  return batches.prefetch(kBatchesAhead).map(data.batch_adapter(model, batches, part), {.row_wise = true});
}

}  // namespace

Streams streams_for_training(DataFlags& data, const Model& model, const FitOptions& options) {
  auto [train, test, validation] = data.records.read(model, data.data, data.images, true);
  if (!train) reject("{} has test files but no training files", data.data);
  const std::int64_t size = *options.batch_size;
  std::optional<Dataset> split_off;
  if (options.validation_split > 0) {
    const std::int64_t rows = count_rows(*train);
    const auto kept = static_cast<std::int64_t>(std::floor(static_cast<double>(rows) * (1 - options.validation_split)));
    if (kept == 0 || kept == rows)
      reject("{} rows are too few for a --validation-split of {}", rows, options.validation_split);
    split_off = train->skip(kept);
    train = train->take(kept);
  }
  Streams streams{.train =
                      model_batches(data, model, options.shuffle ? train->shuffle() : *train, size, kTrainingPart)};
  if (split_off) streams.split_off = model_batches(data, model, *split_off, size, "validation");
  if (validation) streams.validation = model_batches(data, model, *validation, size, "validation");
  if (test) {
    streams.test = model_batches(data, model, *test, size, "test");
    for (const Batch& batch : streams.test->iterate(0, 0)) streams.test_rows += batch.rows();
  }
  return streams;
}

Streams stream_for_evaluation(DataFlags& data, const Model& model, std::int64_t batch_size) {
  const RecordFlags::Parts parts = data.records.read(model, data.data, data.images, true);
  const Dataset& rows = parts.test ? *parts.test : *parts.train;
  return {.test = model_batches(data, model, rows, batch_size, parts.test ? "test" : "only"),
          .test_rows = count_rows(rows)};
}

Dataset stream_inputs(DataFlags& data, const Model& model, std::int64_t batch_size) {
  const RecordFlags::Parts parts = data.records.read(model, data.data, data.images, false);
  return model_batches(data, model, parts.test ? *parts.test : *parts.train, batch_size, parts.test ? "test" : "only");
}

}  // namespace kerata::cli
