#include "cli/training_data.h"
#include <cmath>
#include "cli/fine_tuning.h"
#include "cli/output.h"
#include "cli/streams.h"
#include "kerata/data_check.h"

namespace kerata::cli {
namespace {

std::optional<Batch> as_batch(const datasets::Examples& part) {
  return part.x.defined() ? std::optional(Batch{part.x, part.y, part.sample_weight}) : std::nullopt;
}

Batch rows_between(Batch rows, std::int64_t first, std::int64_t last) {
  for (Arrays* arrays : {&rows.x, &rows.y}) {
    for (Array& array : *arrays) array = array.slice(first, last);
  }
  if (rows.sample_weight.defined()) rows.sample_weight = rows.sample_weight.slice(first, last);
  return rows;
}

History fit_rows(Model& model, const Batch& rows, std::int64_t training_rows, FitOptions options) {
  const std::int64_t batch_size = options.batch_size.value();
  const std::optional<Dataset> text =
      training_rows > 0 ? text_batches(model, rows_between(rows, 0, training_rows), batch_size, options.shuffle)
                        : std::nullopt;
  if (!text) {
    options.sample_weight = rows.sample_weight;
    return model.fit(rows.x, rows.y, options);
  }
  if (training_rows < rows.rows())
    options.validation_data =
        text_batches(model, rows_between(rows, training_rows, rows.rows()), batch_size, true).value();
  options.validation_split = 0;
  options.batch_size.reset();
  return model.fit(*text, options);
}

TrainingData training_arrays(const NamedParts& parts, Model& model, double validation_split) {
  if (!parts.train) reject("the data has no training part");
  const auto held_out = [&](const std::optional<Batch>& part) {
    return part ? ValidationData(part->x, part->y, part->sample_weight) : ValidationData();
  };
  const Batch& train = *parts.train;
  const auto rows = static_cast<std::int64_t>(std::floor(static_cast<double>(train.rows()) * (1 - validation_split)));
  return {[&model, train, rows](const FitOptions& options) { return fit_rows(model, train, rows, options); },
          held_out(parts.validation), held_out(parts.test), parts.test ? parts.test->rows() : 0,
          train.y.size() == 1 && train.y[0].rows() == train.rows() ? train.y[0].slice(0, rows) : Array()};
}

TrainingData open_training_streams(DataFlags& data, Model& model, const FitOptions& batching) {
  const Streams streams = streams_for_training(data, model, batching);
  const auto held_out = [](const std::optional<Dataset>& part) {
    return part ? ValidationData(*part) : ValidationData();
  };
  return {[&model, streams](FitOptions options) {
            options.validation_split = 0;
            if (streams.split_off) options.validation_data = *streams.split_off;
            return model.fit(*streams.train, options);
          },
          held_out(streams.validation), held_out(streams.test), streams.test_rows};
}

}  // namespace

TrainingData load_training_data(DataFlags& data, Model& model, const FitOptions& options) {
  if (data.is_stream()) return open_training_streams(data, model, options);
  if (const auto named = data.load_named(model, true)) {
    for (const auto* part : {&named->validation, &named->test}) {
      if (*part)
        check_data(model, (*part)->x, (*part)->y);  // `evaluate` would too, but only when the training is over.
    }
    return training_arrays(*named, model, options.validation_split);
  }
  const datasets::Split found = data.load_for_training(model);
  NamedParts parts;
  parts.train = as_batch(found.train);
  parts.validation = as_batch(found.validation);
  parts.test = as_batch(found.test);
  return training_arrays(parts, model, options.validation_split);
}

}  // namespace kerata::cli
