#include "train/callbacks/expect_logs.h"

#include <typeinfo>

#include "kerata/callbacks.h"

namespace kerata::train {
namespace {

// Null also for a derived class, which may do anything.
template <class BuiltIn>
const BuiltIn* exactly(const Callback& callback) {
  return typeid(callback) == typeid(BuiltIn) ? static_cast<const BuiltIn*>(&callback) : nullptr;
}

}  // namespace

void expect_logs(const Callbacks& callbacks, const Progress& progress, const Logs& of_training,
                 const Logs& of_validation) {
  Logs of_epoch = of_training;
  for (const auto& [name, value] : of_validation) of_epoch.set("val_" + name, value);
  for (const CallbackRef& reference : callbacks) {
    const Callback& callback = *reference;
    if (const auto* stopping = exactly<EarlyStopping>(callback)) {
      stopping->monitor().check(progress.model, of_epoch);
    } else if (const auto* reducing = exactly<ReduceLROnPlateau>(callback)) {
      of_epoch.set("learning_rate", 0);
      reducing->monitor().check(progress.model, of_epoch);
    } else if (const auto* saving = exactly<ModelCheckpoint>(callback)) {
      saving->check(progress, saving->batch_interval() > 0 ? of_training : of_epoch);
    } else if (exactly<LearningRateScheduler>(callback) != nullptr) {
      of_epoch.set("learning_rate", 0);
    } else if (exactly<BackupAndRestore>(callback) == nullptr && exactly<CSVLogger>(callback) == nullptr &&
               exactly<TensorBoard>(callback) == nullptr && exactly<TerminateOnNaN>(callback) == nullptr) {
      return;
    }
  }
}

}  // namespace kerata::train
