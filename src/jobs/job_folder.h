#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "jobs/descriptor.h"

namespace kerata::jobs {

// Commands and logs may hold secrets. Throws an InputError if the path is there and cannot be closed to others.
void make_private(const std::filesystem::path& path);
// One that is there already is left as it is.
void create_private_folder(const std::filesystem::path& path);

// A job's files on the runner's side. They are removed when it is closed.
class JobFolder {
 public:
  JobFolder(const std::filesystem::path& registry, const std::string& token) : path_(registry / token) {}

  const std::filesystem::path& path() const { return path_; }

  // What each machine is given, as it was at submitting.
  std::filesystem::path archive() const { return path_ / "kerata.tar"; }
  std::filesystem::path inputs() const { return path_ / "inputs.tar"; }
  std::filesystem::path setup() const { return path_ / "setup"; }

  // The copy of what the command has written, and the machine's list of that.
  std::filesystem::path mirror() const { return path_ / "mirror"; }
  std::filesystem::path mirror_list() const { return path_ / "mirror.list"; }
  // Files on their way to or from the mirror.
  std::filesystem::path parcel() const { return path_ / "parcel.tar"; }
  std::filesystem::path incoming() const { return path_ / "incoming"; }

  // Whether a runner, and not a command, has made this entry of the folder.
  bool is_own(const std::filesystem::path& entry) const;

  std::filesystem::path lock() const { return path_ / "lock"; }
  // Whoever holds the result is the job's only runner. The system takes it from a process that dies.
  std::optional<Descriptor> try_to_lock() const;
  bool is_locked() const;

 private:
  std::filesystem::path path_;
};

}  // namespace kerata::jobs
