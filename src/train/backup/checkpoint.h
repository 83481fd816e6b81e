#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <functional>
#include "kerata/array.h"
#include "kerata/config.h"

namespace kerata::train {

// Of the format. version_1.h has what changed.
inline constexpr std::int64_t kCheckpointVersion = 2;

// An array that may be on the devices, in a file or on another rank. A run can be larger than a host's memory.
struct SavedArray {
  static SavedArray of(const Array& array) {
    return {array.dtype(), array.shape(), [array] { return array; }};
  }

  DType dtype;
  Shape shape;
  std::function<Array()> fetch;
};

// All of a run at one moment. run_state.h gives it its meaning.
struct Checkpoint {
  Config values;
  std::vector<SavedArray> arrays;
  std::int64_t version = kCheckpointVersion;

  // The version of the run's first checkpoint.
  std::int64_t first_version() const { return version == 1 ? 1 : values.at("first_version").as_integer(); }
};

// How far a run has come. Two checkpoints of one run at the same moment are the same.
struct Moment {
  std::int64_t steps = 0;
  std::int64_t finished_epochs = 0;

  bool operator==(const Moment&) const = default;
};

// Where one run keeps its checkpoints. No other run can open it meanwhile.
class CheckpointStore {
 public:
  virtual ~CheckpointStore() = default;

  struct Found {
    Checkpoint checkpoint;
    std::string name;
  };
  // The latest that is whole, or nothing if there are none. Throws an InputError if all are damaged.
  virtual std::optional<Found> latest() = 0;
  // Returns once it is safely stored. If this throws, the earlier ones are as they were.
  virtual void add(const Checkpoint& checkpoint, Moment moment) = 0;
  virtual std::vector<std::filesystem::path> files() const = 0;
};

}  // namespace kerata::train
