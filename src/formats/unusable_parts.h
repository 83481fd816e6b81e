#pragma once

#include <optional>
#include <string>

#include "kerata/loss.h"
#include "kerata/optimizer.h"

// Stand-ins for a loss or an optimizer that a file could not give. Making one warns, and using one throws an
// InputError.
namespace kerata::formats {

Loss unusable_loss(const std::string& reason);
Optimizer unusable_optimizer(const std::string& reason);

// The reason, if `part` is one of those.
std::optional<std::string> why_unusable(const Component& part);

}  // namespace kerata::formats
