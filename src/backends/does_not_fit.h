#pragma once

#include <cstdint>
#include <string>
#include "kerata/error.h"

namespace kerata::backends {

// A program needs more memory than a device has. Both figures are the compiler's, and for one replica.
class DoesNotFit : public InputError {
 public:
  DoesNotFit(const std::string& message, std::uint64_t needed, std::uint64_t available)
      : InputError(message), needed(needed), available(available) {}

  std::uint64_t needed, available;
};

}  // namespace kerata::backends
