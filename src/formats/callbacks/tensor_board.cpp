#include "formats/callbacks/event_file.h"
#include "kerata/callbacks.h"
#include "kerata/model.h"
#include "nn/ranges.h"

namespace kerata {

TensorBoard::TensorBoard(std::filesystem::path log_dir, const TensorBoardOptions& options)
    : log_dir_(std::move(log_dir)) {
  if (options.update_freq) expect_at_least("update_freq", *options.update_freq, 1);
  set_batch_interval(options.update_freq.value_or(0));
}

void TensorBoard::on_train_begin(Progress& progress) {
  if (progress.model.placement().rank() != 0) return;
  train_events_ = formats::start_event_file(log_dir_ / "train");
  validation_events_.clear();
}

// The optimizer's count goes on from one `fit` to the next, and so do the curves.
void TensorBoard::on_train_batch_end(Progress& progress) {
  if (progress.model.placement().rank() != 0) return;
  Logs scalars;
  for (const auto& [name, value] : progress.logs()) scalars.set("batch_" + name, value);
  const double step = progress.model.optimizer().iterations().to_array().item();
  formats::append_scalars(train_events_, static_cast<std::int64_t>(step), scalars);
}

void TensorBoard::on_epoch_end(Progress& progress, Logs& logs) {
  if (progress.model.placement().rank() != 0) return;
  constexpr std::string_view kValidation = "val_";
  Logs training, validation;
  training.set("epoch_learning_rate", progress.model.optimizer().learning_rate());
  for (const auto& [name, value] : logs) {
    if (name.starts_with(kValidation)) {
      validation.set("epoch_" + name.substr(kValidation.size()), value);
    } else {
      training.set("epoch_" + name, value);
    }
  }
  formats::append_scalars(train_events_, progress.epoch, training);
  if (validation.names().empty()) return;
  if (validation_events_.empty()) validation_events_ = formats::start_event_file(log_dir_ / "validation");
  formats::append_scalars(validation_events_, progress.epoch, validation);
}

}  // namespace kerata
