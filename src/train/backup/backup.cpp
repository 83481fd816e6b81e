#include "train/backup/backup.h"

#include <cmath>

#include "core/format.h"
#include "tensor/parts.h"
#include "train/backup/last_checkpoint.h"
#include "train/backup/version_1.h"
#include "train/identity.h"

namespace kerata::train {
namespace {

std::string place_in_run(const Progress& progress) {
  if (progress.step > 0) return fmt::format("epoch {}, step {}", progress.epoch + 1, progress.step);
  return progress.epoch > 0 ? fmt::format("the end of epoch {}", progress.epoch) : "the start";
}

}  // namespace

Backup::Backup(const BackupAndRestore& callback, const RunState& run, Config identity)
    : folder_(callback.backup_dir_),
      options_(callback.options_),
      run_(run),
      ranks_(run.progress.model.placement()),
      identity_(std::move(identity)) {
  identity_.set("settings", options_.settings);
  ranks_.on_first("opening its checkpoints", [&] { read_latest(callback); });
  if (ranks_.are_several()) share_latest();
  if (options_.handle_signals) watch_signals();
}

void Backup::watch_signals() {
  // A loop may be about to end. Several ranks cannot save once one has left a step, so they wait longer.
  const double patience = ranks_.are_several() ? 20 : 2;
  overdue_loops_.emplace(
      [&signals = signals_.emplace(), patience] { return signals.seconds_ago() > patience; },
      fmt::format("stopped by a signal in a while_loop, with no checkpoint beyond those in {}", folder_.string()));
}

void Backup::read_latest(const BackupAndRestore& callback) {
  store_ = callback.open_store();
  LastCheckpoint::clear_away(folder_);
  found_ = store_->latest();
  if (!found_) return;
  with_context("cannot resume from " + found_->name, [&] {
    if (found_->checkpoint.version == 1) {
      migrate_version_1(found_->checkpoint, run_.progress.model, identity_, options_.accept_turned_images);
    }
    const Config& values = found_->checkpoint.values;
    if (const auto difference = first_difference(values.at("identity"), identity_)) {
      reject("it is of another run than this one ({}); to start afresh, name another folder or empty this one",
             *difference);
    }
    const std::int64_t begun = values.at("epoch").as_integer() + (values.at("step").as_integer() > 0 ? 1 : 0);
    if (begun > run_.progress.epochs) {
      reject("it has reached epoch {}, but this run ends with epoch {}", begun, run_.progress.epochs);
    }
  });
}

// So the hosts need no file system in common.
void Backup::share_latest() {
  constexpr std::string_view kActivity = "sharing a checkpoint";
  const std::string values = ranks_.broadcast(kActivity, found_ ? found_->checkpoint.values.dump() : std::string());
  if (values.empty()) return;
  if (!found_) found_ = {.checkpoint = {Config::parse(values), {}}, .name = "rank 0's checkpoint"};
  std::vector<SavedArray>& arrays = found_->checkpoint.arrays;
  arrays.resize(ranks_.exchange(kActivity, std::ssize(arrays)).front());
  for (SavedArray& array : arrays) {
    array.fetch = [this, kActivity, own = std::move(array.fetch)] {
      return ranks_.broadcast(kActivity, own ? own() : Array());
    };
  }
}

void Backup::restore() {
  if (!found_) return;
  with_context("cannot resume from " + found_->name, [&] {
    run_.restore(found_->checkpoint);
    first_version_ = found_->checkpoint.first_version();
  });
  log(LogLevel::Info, fmt::format("Resuming from {}: {}", found_->name, place_in_run(run_.progress)));
  found_.reset();
  saved_ = run_.moment();
  since_saved_ = {};
}

void Backup::save_if_due() {
  if (saving_.valid() && saving_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
    warn_if_saving_failed();
  }
  const Progress& progress = run_.progress;
  const bool by_steps = options_.save_freq && progress.step > 0 && progress.total_steps % *options_.save_freq == 0;
  // On a slow disk, a save by time waits for its turn and does not hold up the training.
  const bool by_time = agreed(store_ && !saving_.valid() && since_saved_.seconds() >= options_.save_seconds);
  const bool stops = must_stop();
  if (!(by_steps || by_time || stops) || !loss_is_finite()) return;
  if (stops) stop();
  start_saving();
}

bool Backup::is_sharded() const { return run_.progress.model.placement().sharding() != Sharding::None; }

bool Backup::agreed(bool saves) const { return is_sharded() ? ranks_.any("deciding to save", saves) : saves; }

bool Backup::must_stop() const {
  // A signal reaches the ranks at different steps, or only one of them.
  return ranks_.any("asking about signals", signals_ && signals_->received());
}

void Backup::stop() {
  start_saving();
  const std::string place = place_in_run(run_.progress);
  ranks_.on_first("saving after a signal", [&] {
    if (const std::optional<std::string> error = await_saving()) {
      throw Error(fmt::format("stopped by a signal at {}, with no new checkpoint: {}", place, *error));
    }
  });
  throw Interrupted(fmt::format("stopped by a signal at {}; the run is saved in {}", place, folder_.string()));
}

void Backup::finish() {
  warn_if_saving_failed();
  if (loss_is_finite()) start_saving();
  last_save_error_ = await_saving();
  if (must_stop() && loss_is_finite()) stop();
  overdue_loops_.reset();
  signals_.reset();
}

void Backup::close() {
  if (options_.delete_checkpoint) {
    // The program is about to save the model itself, and must get to do that.
    if (last_save_error_)
      warn("the last checkpoint was not saved, and the earlier ones are kept: {}", *last_save_error_);
    if (store_) LastCheckpoint::hand_to(run_.progress.model, folder_, store_->files());
    return;
  }
  const std::string error = ranks_.broadcast("saving the last checkpoint", last_save_error_.value_or(""));
  if (!error.empty()) throw CheckpointNotSaved("the training is done, but its last checkpoint was not saved: " + error);
}

void Backup::start_saving() {
  warn_if_saving_failed();
  const Moment moment = run_.moment();
  if (!agreed(store_ && saved_ != moment)) return;
  const auto captured = [&] {
    Checkpoint checkpoint = run_.capture();
    checkpoint.values.set("identity", identity_).set("first_version", first_version_);
    return checkpoint;
  };
  if (is_sharded()) {
    // The training waits, since a copy of the state may fit neither the devices nor a host.
    tensor::on_first_rank(run_.progress.model.placement(), run_.variables(), [&] {
      std::packaged_task<void()> save([&] { store_->add(captured(), moment); });
      saving_ = save.get_future();
      save();
    });
  } else {
    saving_ = std::async(std::launch::async, [store = store_.get(), checkpoint = captured(), moment]() mutable {
      const Checkpoint owned = std::move(checkpoint);  // So its memory is free as soon as it is written.
      store->add(owned, moment);
    });
  }
  saved_ = moment;
  since_saved_ = {};
}

std::optional<std::string> Backup::await_saving() {
  try {
    if (saving_.valid()) saving_.get();
    return std::nullopt;
  } catch (const Error& error) {
    saved_.reset();
    return error.what();
  }
}

// The run is worth more than one checkpoint of it, so it goes on.
void Backup::warn_if_saving_failed() {
  if (const auto error = await_saving()) warn("a checkpoint was not saved, and the earlier ones are kept: {}", *error);
}

// If it is not, reading the logs also ends the run.
bool Backup::loss_is_finite() const {
  if (!run_.training.objective().read().invalid_step) return true;
  run_.progress.logs();
  return false;
}

}  // namespace kerata::train
