#pragma once

#include <optional>
#include <string_view>

namespace kerata::tensor {

struct ParsedName {
  std::optional<int> task;  // Of a worker.
  bool names_job = false;
  std::string_view type;
  int index = 0;
};

// Reads "/TPU:0", "/job:worker/task:0/device:TPU:0" and the forms between them. The result points into `name`.
ParsedName parse_device_name(std::string_view name);

// Throws an InputError that lists the devices there are.
[[noreturn]] void reject_device(std::string_view wanted, std::string_view reason);

}  // namespace kerata::tensor
