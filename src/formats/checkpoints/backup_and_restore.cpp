#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "core/file.h"
#include "formats/callbacks/log_file.h"
#include "formats/checkpoints/checkpoint_file.h"
#include "kerata/backup.h"
#include "nn/ranges.h"
#include "tensor/ranks.h"
#include "train/identity.h"

namespace kerata {
namespace formats {
namespace {

// The system lets go of it when the process ends, however it does.
class FolderLock {
 public:
  explicit FolderLock(const std::filesystem::path& folder) {
    const std::filesystem::path file = folder / ".lock";
    make_folders_for(file);
    descriptor_ = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor_ < 0) reject("cannot write in {}: {}", folder.string(), std::generic_category().message(errno));
    if (flock(descriptor_, LOCK_EX | LOCK_NB) == 0) return;
    if (errno == EWOULDBLOCK) {
      close(descriptor_);
      reject("another run is using the checkpoints in {}; wait for it, or name another folder", folder.string());
    }
    warn("cannot lock {} ({}), so see to it that no other run uses it", folder.string(),
         std::generic_category().message(errno));
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

 private:
  int descriptor_ = -1;
};

std::string checkpoint_name(train::Moment moment) {
  return fmt::format("step-{:012}-epoch-{:06}.ckpt", moment.steps, moment.finished_epochs);
}

// The number of epochs may outgrow its six digits.
bool is_checkpoint_name(std::string name) {
  constexpr std::string_view kStem = "step-000000000000-epoch-000000", kSuffix = ".ckpt";
  std::ranges::replace_if(name, [](char letter) { return letter >= '0' && letter <= '9'; }, '0');
  return name.starts_with(kStem) && name.ends_with(kSuffix) &&
         name.find_first_not_of('0', kStem.size()) == name.size() - kSuffix.size();
}

// As AtomicFile gives them. A checkpoint that another program is copying here may end in ".partial" too.
bool is_temporary_name(const std::string& name) { return name.starts_with(".kerata-") && name.ends_with(".partial"); }

// In the order of their names.
std::vector<std::filesystem::path> files_named(const std::filesystem::path& folder,
                                               const std::function<bool(const std::string&)>& fits) {
  std::vector<std::filesystem::path> files;
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
    if (fits(entry.path().filename())) files.push_back(entry.path());
  }
  if (error) reject("cannot read the folder {}: {}", folder.string(), error.message());
  std::ranges::sort(files);
  return files;
}

// The identity and the first version, from the latest checkpoint that shows them. Null if there is none.
Config saved_origin(const std::filesystem::path& folder) {
  if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) return {};
  for (auto files = files_named(folder, is_checkpoint_name); !files.empty(); files.pop_back()) {
    try {
      const train::Checkpoint saved = read_checkpoint_values(files.back());
      return Config::Object{{"identity", saved.values.at("identity")}, {"first_version", saved.first_version()}};
    } catch (const DamagedCheckpoint&) {
      continue;  // Resuming says so.
    } catch (const InputError& error) {
      reject("cannot resume from {}: {}", files.back().string(), error.what());
    }
  }
  return {};
}

class CheckpointFolder final : public train::CheckpointStore {
 public:
  explicit CheckpointFolder(std::filesystem::path folder) : folder_(std::move(folder)), lock_(folder_) {
    // A run that was killed while it saved has left one of these.
    for (const std::filesystem::path& file : files_named(folder_, is_temporary_name)) {
      if (starts_like_checkpoint(file)) discard(file);
    }
    const AtomicFile trial(folder_ / checkpoint_name({}));  // Better to hear now that nothing can be written.
  }

  std::optional<Found> latest() override {
    std::vector<std::pair<std::filesystem::path, std::string>> damaged;
    for (auto files = this->files(); !files.empty(); files.pop_back()) {
      try {
        Found found{read_checkpoint(files.back()), files.back().string()};
        for (const auto& [file, fault] : damaged) set_aside(file, fault);
        return found;
      } catch (const DamagedCheckpoint& error) {
        damaged.emplace_back(files.back(), error.what());
      } catch (const InputError& error) {
        reject("cannot resume from {}: {}", files.back().string(), error.what());
      }
    }
    if (damaged.empty()) return std::nullopt;
    reject("{} is damaged ({}), and no earlier checkpoint is whole; to start afresh, empty the folder",
           damaged.front().first.string(), damaged.front().second);
  }

  void add(const train::Checkpoint& checkpoint, train::Moment moment) override {
    write_checkpoint(folder_ / checkpoint_name(moment), checkpoint);
    constexpr std::size_t kKept = 2;
    const std::vector<std::filesystem::path> all = files();
    for (std::size_t i = 0; i + kKept < all.size(); ++i) discard(all[i]);
  }

  std::vector<std::filesystem::path> files() const override { return files_named(folder_, is_checkpoint_name); }

 private:
  static void discard(const std::filesystem::path& file) {
    std::error_code ignored;
    std::filesystem::remove(file, ignored);
  }

  // Under its own name it would count as one of the last two, and push out a whole one.
  void set_aside(const std::filesystem::path& file, const std::string& fault) const {
    warn("{} is damaged ({}); going back to the checkpoint before it", file.string(), fault);
    std::error_code ignored;
    std::filesystem::rename(file, folder_ / (".damaged-" + file.filename().string()), ignored);
  }

  std::filesystem::path folder_;
  FolderLock lock_;
};

}  // namespace
}  // namespace formats

BackupAndRestore::BackupAndRestore(std::filesystem::path backup_dir, BackupAndRestoreOptions options)
    : backup_dir_(std::move(backup_dir)), options_(std::move(options)) {
  if (backup_dir_.empty()) reject("BackupAndRestore needs a folder, but the name is empty");
  if (options_.save_freq) expect_at_least("save_freq", *options_.save_freq, 1);
  if (!(options_.save_seconds > 0)) reject("save_seconds must be above 0, found {}", options_.save_seconds);
  set_batch_interval(0);
}

std::optional<SavedRun> BackupAndRestore::saved_run(const Placement& placement) const {
  constexpr std::string_view kActivity = "looking for a checkpoint";
  const tensor::Ranks ranks(placement);
  Config origin;
  ranks.on_first(kActivity, [&] { origin = formats::saved_origin(backup_dir_); });
  origin = Config::parse(ranks.broadcast(kActivity, origin.dump()));
  if (origin.is_null()) return std::nullopt;
  const Config& identity = origin.at("identity");
  return SavedRun{.settings = identity.at("settings"),
                  .byte_divisor = train::byte_divisor_in(identity.at("data")),
                  .validates = !identity.at("validation_data").is_null(),
                  .first_version = origin.at("first_version").as_integer()};
}

std::unique_ptr<train::CheckpointStore> BackupAndRestore::open_store() const {
  return std::make_unique<formats::CheckpointFolder>(backup_dir_);
}

}  // namespace kerata
