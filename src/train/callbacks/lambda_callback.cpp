#include "kerata/callbacks.h"

namespace kerata {

LambdaCallback::LambdaCallback(LambdaCallbackOptions hooks) : hooks_(std::move(hooks)) {
  if (!hooks_.on_train_batch_end) set_batch_interval(0);
}

void LambdaCallback::on_train_begin(Progress& progress) {
  if (hooks_.on_train_begin) hooks_.on_train_begin(progress);
}

void LambdaCallback::on_epoch_begin(Progress& progress) {
  if (hooks_.on_epoch_begin) hooks_.on_epoch_begin(progress);
}

void LambdaCallback::on_train_batch_end(Progress& progress) {
  if (hooks_.on_train_batch_end) hooks_.on_train_batch_end(progress);
}

void LambdaCallback::on_epoch_end(Progress& progress, Logs& logs) {
  if (hooks_.on_epoch_end) hooks_.on_epoch_end(progress, logs);
}

void LambdaCallback::on_train_end(Progress& progress) {
  if (hooks_.on_train_end) hooks_.on_train_end(progress);
}

}  // namespace kerata
