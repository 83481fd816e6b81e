#include <cmath>

#include "core/format.h"
#include "train/data_check.h"
#include "train/epoch.h"
#include "train/fit_loop.h"

namespace kerata {
namespace {

Batch rows_between(Batch batch, std::int64_t first, std::int64_t last) {
  for (Array& column : batch.x) column = column.slice(first, last);
  for (Array& column : batch.y) column = column.slice(first, last);
  if (batch.sample_weight.defined()) batch.sample_weight = batch.sample_weight.slice(first, last);
  return batch;
}

std::int64_t training_rows(std::int64_t rows, double validation_split) {
  if (!(validation_split >= 0 && validation_split < 1)) {
    reject("validation_split must be at least 0 and below 1, found {}", validation_split);
  }
  const auto kept = static_cast<std::int64_t>(std::floor(static_cast<double>(rows) * (1 - validation_split)));
  if (validation_split > 0 && (kept == 0 || kept == rows)) {
    reject("{} rows are too few for a validation_split of {}", rows, validation_split);
  }
  return kept;
}

}  // namespace

History Model::fit(const Arrays& x, const Arrays& y, const FitOptions& options) {
  const Batch all = *Dataset::from_arrays(x, y, options.sample_weight).source();
  // As in Keras, validation_data wins over validation_split.
  const std::int64_t kept = training_rows(all.rows(), options.validation_data.dataset ? 0 : options.validation_split);
  const Batch training = rows_between(all, 0, kept);
  const Batch held_out = rows_between(all, kept, all.rows());
  FitOptions split = options;
  if (kept < all.rows()) split.validation_data = {held_out.x, held_out.y, held_out.sample_weight};

  const Dataset rows = Dataset::from_arrays(training.x, training.y, training.sample_weight);
  train::FitLoop loop(*this, train::in_batches(options.shuffle ? rows.shuffle() : rows, options.batch_size), split,
                      kept < all.rows() ? kept : 0);
  for (std::size_t i = 0; kept < all.rows() && i < loop.objective().target_rules().size(); ++i) {
    train::warn_of_missing_classes(loop.objective().target_rules().at(i), training.y[i], held_out.y[i]);
  }
  return loop.run();
}

History Model::fit(const Dataset& batches, const FitOptions& options) {
  if (options.validation_split != 0 || options.sample_weight.defined()) {
    reject(
        "validation_split and sample_weight are for arrays; with a Dataset, use validation_data and its own weights");
  }
  if (!batches.batch_size())
    return train::FitLoop(*this, train::in_batches(batches, options.batch_size), options).run();
  if (options.batch_size && options.batch_size != batches.batch_size()) {
    reject("batch_size is {}, but the Dataset has batches of {}", *options.batch_size, *batches.batch_size());
  }
  return train::FitLoop(*this, batches, options).run();
}

}  // namespace kerata
