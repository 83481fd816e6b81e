#pragma once

#include <filesystem>

#include "kerata/error.h"
#include "train/backup/checkpoint.h"

// A `.ckpt` file, as docs/file-formats.md describes it.
namespace kerata::formats {

// The file is not as it was written. Other errors, such as a newer version or too little memory, are not its fault.
class DamagedCheckpoint : public InputError {
 public:
  using InputError::InputError;
};

// Atomically, and synced to the disk.
void write_checkpoint(const std::filesystem::path& path, const train::Checkpoint& checkpoint);
// Checks all of it. Each array is read again when it is fetched.
train::Checkpoint read_checkpoint(const std::filesystem::path& path);
// Without its arrays, which is quick.
train::Checkpoint read_checkpoint_values(const std::filesystem::path& path);

bool starts_like_checkpoint(const std::filesystem::path& path);

}  // namespace kerata::formats
