#include "train/backup/last_checkpoint.h"

#include <mutex>

#include "train/model_impl.h"

namespace kerata::train {
namespace {

struct LastCheckpoints {
  std::mutex mutex;
  std::vector<std::weak_ptr<LastCheckpoint>> all;
};

LastCheckpoints& last_checkpoints_of_process() {
  static LastCheckpoints checkpoints;
  return checkpoints;
}

}  // namespace

void LastCheckpoint::hand_to(const Model& model, const std::filesystem::path& folder,
                             std::vector<std::filesystem::path> files) {
  auto& owned = ModelImpl::of(model).last_checkpoints;
  std::erase_if(owned, [](const auto& checkpoint) { return checkpoint->removed_.load(); });
  owned.push_back(std::make_shared<LastCheckpoint>(folder, std::move(files)));
  auto& [mutex, all] = last_checkpoints_of_process();
  const std::scoped_lock lock(mutex);
  std::erase_if(all, [](const auto& checkpoint) { return checkpoint.expired(); });
  all.emplace_back(owned.back());
}

void LastCheckpoint::clear_away(const std::filesystem::path& folder) {
  auto& [mutex, all] = last_checkpoints_of_process();
  const std::scoped_lock lock(mutex);
  for (const auto& known : all) {
    const std::shared_ptr<LastCheckpoint> checkpoint = known.lock();
    if (!checkpoint || checkpoint->saving_failed_) continue;
    if (std::error_code ignored; std::filesystem::equivalent(checkpoint->folder_, folder, ignored))
      checkpoint->remove();
  }
}

LastCheckpoint::LastCheckpoint(const std::filesystem::path& folder, std::vector<std::filesystem::path> files)
    : folder_(std::filesystem::absolute(folder)), files_(std::move(files)) {
  for (std::filesystem::path& file : files_) file = std::filesystem::absolute(file);
}

LastCheckpoint::~LastCheckpoint() {
  if (!saving_failed_ && std::uncaught_exceptions() <= exceptions_) remove();
}

// Only once: a later run may write files of the same names.
void LastCheckpoint::remove() {
  if (removed_.exchange(true)) return;
  std::error_code ignored;
  for (const std::filesystem::path& file : files_) std::filesystem::remove(file, ignored);
}

SavingModel::SavingModel(const Model& model) : checkpoints_(ModelImpl::of(model).last_checkpoints) {}

SavingModel::~SavingModel() {
  for (const auto& checkpoint : checkpoints_) {
    checkpoint->saving_failed_ = std::uncaught_exceptions() > exceptions_;
    if (!checkpoint->saving_failed_) checkpoint->remove();
  }
}

}  // namespace kerata::train
