#pragma once

#include <atomic>
#include <exception>
#include <filesystem>
#include <memory>

#include "kerata/model.h"

namespace kerata::train {

// What a finished run leaves on the disk until its model is safe. The model owns it.
class LastCheckpoint {
 public:
  // Has `model` look after these files of `folder`.
  static void hand_to(const Model& model, const std::filesystem::path& folder,
                      std::vector<std::filesystem::path> files);
  // For a new run in the folder, which must not take this process's finished run for its own, unless
  // that run's model could not be saved.
  static void clear_away(const std::filesystem::path& folder);

  LastCheckpoint(const std::filesystem::path& folder, std::vector<std::filesystem::path> files);
  LastCheckpoint(const LastCheckpoint&) = delete;
  LastCheckpoint& operator=(const LastCheckpoint&) = delete;
  // Removes the files if the program has let go of the model of its own accord.
  ~LastCheckpoint();

 private:
  friend class SavingModel;

  void remove();

  std::filesystem::path folder_;
  std::vector<std::filesystem::path> files_;
  int exceptions_ = std::uncaught_exceptions();
  std::atomic<bool> saving_failed_ = false, removed_ = false;
};

// Lives while a model is written to a file. Its last checkpoints go if that succeeds, and stay if it throws.
class SavingModel {
 public:
  explicit SavingModel(const Model& model);
  SavingModel(const SavingModel&) = delete;
  SavingModel& operator=(const SavingModel&) = delete;
  ~SavingModel();

 private:
  std::vector<std::shared_ptr<LastCheckpoint>> checkpoints_;
  int exceptions_ = std::uncaught_exceptions();
};

}  // namespace kerata::train
